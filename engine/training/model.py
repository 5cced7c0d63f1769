"""A trained recogniser: its systems, their back end, and the settings that they need."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import softmax

import engine.systems.registry  # noqa: F401 (importing a system lets model files hold it)
from engine.analysis.bandwidth import WIDE_BANDS_HZ, Bandwidth
from engine.analysis.features import SpokenSeconds, spoken_seconds
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import one_blas_thread
from engine.compute.runtime import Runtime
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.formats import model_file
from engine.frontend.features import NoSpeechError
from engine.scoring.back_end import FUSED, BackEnd, has_scores
from engine.scoring.familiarity import FLAGGED_SHARE, Familiarity
from engine.systems.protocol import Need, Scorer
from engine.training.model_map import ModelMap, Placement

MIN_SECONDS = 0.2
"""Less speech than this, not counting pauses, is refused."""
SHORT_SECONDS = 2.0
"""Less speech than this is flagged."""
VERY_SHORT, UNFAMILIAR = "very short", "unfamiliar speech"
MISMATCH, NARROW = "transcript does not match", "narrow band"


@dataclass(frozen=True, kw_only=True)
class ModelAnswer:
    """Which of a corpus's labels some speech resembles, with equal prior probabilities."""

    label: str
    probabilities: dict[str, float]
    flags: list[str]
    familiarity: float | None
    """The share of held-out training speakers whose speech was less familiar to the model."""
    model_name: str = field(compare=False)
    held_out_accuracy: float | None
    """The model's accuracy on held-out speakers. It and `familiarity` are None in format 1."""
    systems: dict[str, dict[str, float]]
    """The probabilities of each system and fusion that could answer."""
    synthetic: bool = False
    """Whether the model was trained on synthetic speech."""
    explanation: dict[str, Any] = field(default_factory=dict)
    map: Placement | None = None
    """None if the model has no map."""

    def named(self, names: Mapping[str, str]) -> Self:
        """With the names of its nearest speakers, from `speaker_names`."""
        return replace(self, map=self.map and self.map.named(names))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


_NOT_IN_FORMAT_1 = dict.fromkeys(["familiarity", "novelty_system", "held_out_accuracy", "map"])


@stored("model", {2: lambda old: old | _NOT_IN_FORMAT_1})
@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    labels: tuple[str, ...]
    scorers: dict[str, Scorer]
    back_end: BackEnd
    familiarity: Familiarity | None = None
    novelty_system: str | None = None
    """The system whose novelty goes into `familiarity`."""
    novelty_limits: dict[str, float] = field(default_factory=dict)
    """How a model of format 1 flags speech: where some system's novelty is above its limit."""
    held_out_accuracy: float | None = None
    """On the whole recordings that calibrated it, by systems that had not heard their speakers."""
    map: ModelMap | None = None
    """Of the speakers who calibrated it. A fold's model has none."""
    synthetic: bool
    heard_audio: Array
    heard_speakers: Array
    """Fingerprints of what it was trained and calibrated on, so that no test reuses that."""
    about: dict[str, Any]
    """The recipe, seed, versions, and each system's traits."""

    @classmethod
    def load(cls, path: Path) -> "Model":
        model = model_file.read(path)
        if not isinstance(model, cls):
            raise IsoglossError(f"{path.name} is not an Isogloss model.")
        return model

    def save(self, path: Path) -> None:
        if custom := [name for name, marks in self.about["traits"].items() if marks.get("custom")]:
            raise IsoglossError(
                f"This model cannot be saved, because it runs your own code ({', '.join(custom)}) "
                "and a model file holds only data. It can classify until Python exits."
            )
        model_file.write(path, self)

    @property
    def best(self) -> str:
        """The system or fusion that it answers with."""
        return FUSED if len(self.scorers) > 1 else next(iter(self.scorers))

    def columns(self, labels: Sequence[str]) -> list[int]:
        """The columns of the scores that belong to some of the model's labels."""
        if unknown := [label for label in labels if label not in self.labels]:
            known = ", ".join(self.labels)
            raise IsoglossError(f"The model has no label {unknown[0]!r}. Its labels are {known}.")
        if len(set(labels)) < 2:
            raise IsoglossError("Choose at least two of the model's labels.")
        return [index for index, label in enumerate(self.labels) if label in labels]

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> dict[str, Array]:
        """Each system's and fusion's (speech, labels) log probabilities, NaN where it has none."""
        inputs = [wanted for scorer in self.scorers.values() for wanted in scorer.inputs()]
        scheduler.precompute([*inputs, SpokenSeconds()], speech)
        raw = raw_scores(self.scorers, speech, scheduler)
        return self.back_end.apply(raw, spoken_seconds(speech, scheduler))

    def probabilities(
        self, speech: Sequence[Speech], labels: Sequence[str], scheduler: Scheduler
    ) -> list[dict[str, dict[str, float]]]:
        """For each speech, each system's and fusion's probabilities among some of the labels."""
        columns = self.columns(labels)
        scores = self.score(speech, scheduler) if speech else {}
        return [self._among(columns, scores, row) for row in range(len(speech))]

    def familiarity_of(
        self, speech: Sequence[Speech], scores: Mapping[str, Array], scheduler: Scheduler
    ) -> Array:
        """(speech,) from what `score` gave. NaN where it cannot be measured."""
        novelty = np.full(len(speech), np.nan)
        if self.familiarity is None:
            return novelty
        if self.novelty_system:
            novelty = self.scorers[self.novelty_system].novelty(speech, scheduler)
        return self.familiarity.of(scores[self.best], novelty, spoken_seconds(speech, scheduler))

    def classify(
        self,
        audio: Audio,
        *,
        runtime: Runtime,
        transcript: str | None = None,
        labels: Sequence[str] | None = None,
        explain: bool = True,
        name: str | None = None,
    ) -> ModelAnswer:
        """Nothing of the audio is kept. `labels` narrows the choice to some of the model's.

        The answer calls the model `name`, or by default its recipe's name.
        """
        columns = self.columns(labels or self.labels)
        speech = Speech.of_audio(audio, (transcript or "").strip() or None)
        scheduler = Scheduler(runtime)
        with one_blas_thread():
            if (seconds := scheduler.get(SpokenSeconds(), speech)) < MIN_SECONDS:
                raise NoSpeechError(
                    f"No speech was found in {audio.seconds:.2f} s of audio: it is silent, too "
                    "short, or holds only steady noise or a tone."
                )
            scores = self.score([speech], scheduler)
            if self.best not in (systems := self._among(columns, scores, 0)):
                need = min((scorer.need for scorer in self.scorers.values()), key=list(Need).index)
                raise IsoglossError(
                    f"None of the model's systems ({', '.join(self.scorers)}) could score this "
                    f"speech. They need {need.value}."
                )
            familiarity = float(self.familiarity_of([speech], scores, scheduler)[0])
            reasons = {
                key: _reason(s, speech, scheduler, explain) for key, s in self.scorers.items()
            }
            flags = {
                VERY_SHORT: seconds < SHORT_SECONDS,
                UNFAMILIAR: familiarity < FLAGGED_SHARE or self._exceeds_limit(speech, scheduler),
                NARROW: self._lacks_band(speech, scheduler),
                MISMATCH: any("problem" in reason for reason in reasons.values()),
            }
            place = None
            if self.map:
                place = self.map.place(speech, scores[self.best][0], self.labels, scheduler)
        probabilities = systems[self.best]
        label = max(probabilities, key=probabilities.__getitem__)
        return ModelAnswer(
            label=label,
            probabilities=probabilities,
            flags=[flag for flag, raised in flags.items() if raised],
            familiarity=None if np.isnan(familiarity) else familiarity,
            model_name=name or self.about["recipe"]["name"],
            held_out_accuracy=self.held_out_accuracy,
            systems=systems,
            synthetic=self.synthetic,
            map=place,
            # A system explains its own first choice, which `labels` may have ruled out.
            explanation={
                system: reason
                for system, reason in reasons.items()
                if explain and reason and reason.get("resembles", label) in probabilities
            },
        )

    def _among(
        self, columns: list[int], scores: Mapping[str, Array], row: int
    ) -> dict[str, dict[str, float]]:
        offered = [self.labels[column] for column in columns]
        return {
            name: dict(zip(offered, softmax(values[row, columns]).tolist(), strict=True))
            for name, values in scores.items()
            if has_scores(values[row])
        }

    def _lacks_band(self, speech: Speech, scheduler: Scheduler) -> bool:
        """Whether a model that learned from wideband speech is given much narrower speech."""
        wideband = self.about.get("wideband", False)
        return bool(wideband and scheduler.get(Bandwidth(), speech) < WIDE_BANDS_HZ[-1])

    def _exceeds_limit(self, speech: Speech, scheduler: Scheduler) -> bool:
        return any(
            self.scorers[name].novelty([speech], scheduler)[0] > limit
            for name, limit in self.novelty_limits.items()
            if name in self.scorers
        )


def _reason(scorer: Scorer, speech: Speech, scheduler: Scheduler, explain: bool) -> dict[str, Any]:
    problem = scorer.text_problem(speech, scheduler)
    explanation = scorer.explain(speech, scheduler) if explain else {}
    return {"problem": problem, **explanation} if problem else explanation


def raw_scores(
    scorers: Mapping[str, Scorer], speech: Sequence[Speech], scheduler: Scheduler
) -> dict[str, Array]:
    """Each system's (speech, labels) scores, before calibration."""
    return {name: scorer.score(speech, scheduler) for name, scorer in scorers.items()}
