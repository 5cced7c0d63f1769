"""What a system must do. A new one is a subclass of each class here, and a line in `registry`.

A `System` is a frozen dataclass of settings, which are also its keys in a recipe. Fitting it
gives a `Scorer`: a dataclass marked `@stored`, which goes into model files as it is. Only `family`,
`fit` and `score` are required. Both methods get what they read from the scheduler, as typed inputs.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self, TypeAlias, get_args, get_type_hints

import numpy as np
from pydantic import Field

from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.systems.training_set import TrainingSet

UNUSABLE = "cannot be used"
Strength: TypeAlias = Annotated[float, Field(gt=0, le=1e4)]
"""A setting that weighs data against a prior: a cost, a penalty or a relevance factor."""


@dataclass(frozen=True)
class SettingProblem:
    """A recipe's setting that cannot work on a corpus, together with a value that can."""

    setting: str
    value: int | str
    remedy: int | str
    reason: str
    """It also says what the setting is for, since a built-in recipe's user has never seen it."""
    verdict: str = "is too high"
    certain: bool = True
    """False if only the analysis can tell. Nothing is then refused, but advice allows for it."""

    def describe(self, key: str) -> str:
        return f"{key} = {json.dumps(self.value)} {self.verdict}: {self.reason}."

    def advice(self, key: str) -> str:
        return f"{self.describe(key)} Set it to {json.dumps(self.remedy)}."


class SettingError(IsoglossError):
    def __init__(self, problem: SettingProblem) -> None:
        super().__init__(problem)
        self.problem = problem

    def __str__(self) -> str:
        return self.problem.advice(self.problem.setting)


class Need(Enum):
    """What a scorer may lack when it gives no score, from the easiest to supply to the hardest."""

    SPEECH = "more, or clearer, speech"
    TRANSCRIPT = "a transcript that matches it, and enough of the words that they learned from"
    PHONE_FILES = "phone strings from files, which only `isogloss evaluate --recipe` reads"


class NgramSpace(NamedTuple):
    """The vectors that a phonotactic scorer classifies."""

    tokeniser: str
    order: int
    dimensions: int
    """The n-grams that occurred in training (tables 8.1, 10.1 and 11.1)."""


class LabelEvidence(ABC):
    """What one fold's scorer shows about how the labels differ."""

    heading: ClassVar[str]
    """Its key in each label's explanation."""

    @property
    def priority(self) -> int:
        """Of several systems' evidence under one heading, the first with the highest is used."""
        return 0

    @abstractmethod
    def merged(self, later: Self) -> Self:
        """Combine it with a later fold's."""

    @abstractmethod
    def by_label(self, speech: Sequence[Speech], scheduler: Scheduler) -> dict[str, list[Any]]:
        """Each label's findings, ready for JSON. `speech` is the test speech of all the folds."""


class Scorer(ABC):
    @abstractmethod
    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """(speech, labels), higher for likelier, on any scale. A row is NaN where it cannot say."""

    def inputs(self) -> Sequence[Input[Any]]:
        """What it reads from the audio. A model computes all its scorers' inputs together."""
        return ()

    @property
    def need(self) -> Need:
        return Need.SPEECH

    @property
    def ngram_space(self) -> NgramSpace | None:
        return None

    def novelty(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """(speech,): how unlike the training speech each is, or NaN where it cannot tell."""
        return np.full(len(speech), np.nan)

    def text_problem(self, speech: Speech, scheduler: Scheduler) -> str | None:
        """Why it could not use the transcript that came with the speech."""
        return None

    def explain(self, speech: Speech, scheduler: Scheduler) -> dict[str, Any]:
        """What the speech's scores rest on, ready for JSON. Empty where it cannot say."""
        return {}

    def evidence(self, speech: Sequence[Speech], scheduler: Scheduler) -> LabelEvidence | None:
        """What its scores of a fold's test speech show about the labels."""
        return None


@dataclass(frozen=True, eq=False)
class System(ABC):
    """Its methods are called in the order in which they are written here.

    An `IsoglossError` from any before `fit` says why the system cannot run on this corpus or
    installation. An optional system is then left out.
    """

    family: ClassVar[str]
    """Two or more `acoustic`, or `phonotactic`, systems are also fused as a family."""
    custom: ClassVar[bool] = False
    """Whether it runs a user's own code, which no model file can hold."""

    @property
    def pretrained(self) -> bool:
        """Whether it uses a neural encoder, whose training speakers are unknown."""
        return False

    @property
    def text(self) -> bool:
        """Whether it reads the transcript where there is one."""
        return False

    def outside_sources(self) -> list[str]:
        """The files, folders and models that its settings name, other than the default ones.

        The app refuses these. Any setting that takes free text counts, so that none is overlooked.
        """
        return list(_changed_text(self))

    def require(self, recordings: Sequence[Recording]) -> None:
        """Raise if it cannot run here, whatever its sizes. This reads no audio."""
        return

    def quick_inputs(self) -> Sequence[Input[Any]]:
        """What it reads from the front end. These are computed before sizes are checked."""
        return ()

    def setting_problems(
        self, training: TrainingSet, *, measured: bool
    ) -> Iterable[SettingProblem]:
        """The settings that this fold is too small for. If `measured`, it may read quick inputs."""
        return ()

    def widened(self, high_hz: float) -> Self:
        """The system for a corpus that is wideband up to here, or `self` if it keeps its band."""
        return self

    def slow_inputs(self, speech: Sequence[Speech], scheduler: Scheduler) -> Sequence[Input[Any]]:
        """What else it reads, such as alignments or an encoding, given the corpus's recordings."""
        return ()

    def check(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[str]:
        """Raise if too few recordings' inputs are usable. Return any notes for the results."""
        return []

    @abstractmethod
    def fit(self, training: TrainingSet) -> Scorer: ...


@stored("abstainer")
@dataclass(frozen=True)
class Abstainer(Scorer):
    """Gives no scores. `fit` returns it in a fold where some label has nothing to learn from."""

    labels: int

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        return np.full((len(speech), self.labels), np.nan)


def _takes_free_text(annotation: object) -> bool:
    return annotation in (str, Path, Any) or any(map(_takes_free_text, get_args(annotation)))


def _changed_text(settings: Any) -> Iterator[str]:
    hints = get_type_hints(type(settings))
    defaults = [field.default for field in fields(settings)]
    for field in fields(settings):
        if is_dataclass(value := getattr(settings, field.name)):
            yield from _changed_text(value)
        elif _takes_free_text(hints[field.name]) and value and value not in defaults:
            yield str(value)
