"""An experiment's results and scores, as typed objects. `folder.py` reads and writes them."""

from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from engine.core.private_paths import without_folders
from engine.experiments.map_results import SpeakerMap
from engine.experiments.ngram_results import NgramDimensions
from engine.experiments.vowel_results import VowelChart
from engine.scoring.performance import Counts, Difference, Headline, Performance, Record

_NO_PATHS = AfterValidator(without_folders)


class SystemPerformance(Performance):
    pretrained: bool
    """Whether it uses a pretrained encoder. This and the next two cover a fusion's members."""
    text: bool
    custom: bool = False
    """Whether it is a user's own system."""
    members: list[str] = Field(default=[], exclude_if=lambda members: not members)
    """The systems that a fusion combines."""


class FusionGain(Counts):
    """A fusion's measures minus those of its best member."""

    member: str
    accuracy: Difference
    uar: Difference
    eer: Difference
    cllr: Difference


class SweepRun(Record):
    values: Annotated[dict[str, Any], _NO_PATHS]
    best: str
    systems: dict[str, Headline]


class Sweep(Record):
    settings: list[str]
    runs: list[SweepRun]


class VowelPair(Record):
    words: list[str]
    vowels: list[str]
    direction: str
    effect: float
    text: str
    speakers: int | None = None
    other_speakers: int | None = None


class TellingWord(Record):
    word: str
    weight: float
    speakers: int | None = None


class LabelExplanation(Record):
    speakers: int | None = None
    vowel_pairs: list[VowelPair]
    words: list[TellingWord]
    vowel_chart: VowelChart | None = None


class Flagged(Record):
    """Test recordings, and how many of them were flagged as unfamiliar speech."""

    recordings: int
    flagged: int


class LeftOutLabel(Record):
    """A model that was trained without one label, tested on that label and on the others."""

    unknown: Flagged
    known: Flagged
    auc: float
    """The area under the ROC: the chance that a known recording is the more familiar of a pair."""


class FamiliarityResults(Flagged):
    left_out: dict[str, LeftOutLabel] = Field(default={})
    auc: float | None = None
    """The mean over the labels that were left out."""


class ConditionResults(Record):
    description: str
    series: str
    varied: str
    value: float | None
    """Its series' name, the setting that this varies, and its own value of that."""
    systems: dict[str, Performance]
    """Each trained and tested under the condition."""
    trained_on_clear: dict[str, Performance]
    """The experiment's own models, tested under the condition."""
    left_out: list[str]
    """The systems that could not be trained under it."""
    notes: Annotated[list[str], _NO_PATHS]


class Curves(Record):
    """By system, the `accuracy` and `cost` of each condition, and each series' `thresholds`."""

    matched: dict[str, dict[str, Any]]
    trained_on_clear: dict[str, dict[str, Any]]


class CorpusFacts(Record):
    digest: str
    recordings: int
    speakers: int
    seconds: float
    synthetic: bool


class ProtocolFacts(Record):
    name: str
    folds: int
    inner_folds: int | None
    fusion: str
    description: str


class FoldModel(Record):
    fold: int
    file: str = Field(pattern=r"^\w+/[\w-]+\.safetensors$")
    """Relative to the experiment's folder."""
    speakers: list[str]
    """The speakers whom it never heard."""


class Results(Record):
    """The contents of results.json, free of absolute paths and of undefined figures."""

    labels: list[str]
    best: str
    """The system or fusion that the trained model answers with."""
    systems: dict[str, SystemPerformance]
    control: Performance | None = None
    """The silence control."""
    text_control: Performance | None = None
    fusion_gain: dict[str, FusionGain] = Field(default={})
    ngram_dimensions: dict[str, NgramDimensions] = Field(default={})
    cuts: dict[str, dict[str, Performance]] = Field(default={})
    """By length in seconds, then by system."""
    conditions: dict[str, ConditionResults] = Field(default={})
    curves: Curves | None = None
    familiarity: FamiliarityResults | None = None
    sweep: Sweep | None = None
    explanations: dict[str, LabelExplanation] = Field(default={})
    map: SpeakerMap | None = None
    left_out: Annotated[dict[str, str], _NO_PATHS]
    """Each system that did not run, with the reason."""
    notes: Annotated[list[str], _NO_PATHS]
    recipe: Annotated[dict[str, Any], _NO_PATHS]
    seed: int
    versions: dict[str, str]
    corpus: CorpusFacts
    protocol: ProtocolFacts
    models: list[FoldModel] = Field(default=[])
    audio_hashes: dict[str, list[str]] = Field(default={})
    """For each test speaker, fingerprints of their recordings. The first release has none."""
    erasure_mark: str = Field(default="", exclude_if=lambda mark: not mark)
    """What must be said of speakers who were erased after the experiment ran."""

    @model_validator(mode="after")
    def _best_is_a_system(self) -> Self:
        if self.best not in self.systems:
            raise ValueError(f"the best system, {self.best!r}, has no results")
        return self

    @property
    def best_system(self) -> SystemPerformance:
        return self.systems[self.best]

    @property
    def controls(self) -> dict[str, Performance]:
        """Each control that ran, by its name in reports."""
        named = {"silence control": self.control, "text control": self.text_control}
        return {name: control for name, control in named.items() if control}

    @property
    def systems_and_controls(self) -> dict[str, Performance]:
        return {**self.systems, **self.controls}


class ScoreRow(NamedTuple):
    recording: str
    speaker: str
    label: str
    fold: int
    system: str
    answer: str
    probabilities: tuple[float, ...]
    """In the order of the table's labels."""


class ScoreTable(NamedTuple):
    """The contents of scores.csv: a row for each test recording and each system that scored it."""

    labels: list[str]
    rows: list[ScoreRow]

    @property
    def header(self) -> list[str]:
        return [*ScoreRow._fields[:-1], *(f"p_{label}" for label in self.labels)]


class Evaluation(NamedTuple):
    results: Results
    scores: ScoreTable
