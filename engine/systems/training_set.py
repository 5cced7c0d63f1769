"""What a system is fitted on, and the two ways in which systems share what they fit.

An `Unsupervised` fit is given the outer fold's `Pool`, which has no labels, and is kept there, so
the inner folds reuse it. A `Supervised` fit is given one `TrainingSet`, and is kept there, so no
other fold can see it. Both are frozen dataclasses of settings, and equal ones are fitted once.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.analysis.value_store import ValueStore
from engine.core.arrays import Array
from engine.systems.checkpoints import Checkpoints

T = TypeVar("T")


class Unsupervised(ABC, Generic[T]):
    @abstractmethod
    def fit(self, pool: "Pool") -> T: ...


class Supervised(ABC, Generic[T]):
    @abstractmethod
    def fit(self, training: "TrainingSet") -> T: ...


class Pool:
    """An outer fold's training speech, without labels, because inner folds hold some of it out."""

    def __init__(
        self,
        speech: Sequence[Speech],
        scheduler: Scheduler,
        seed: int = 0,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        self.speech = [item.unlabelled() for item in speech]
        self.scheduler, self.seed = scheduler, seed
        self.checkpoints, self._fitted = checkpoints or Checkpoints(), ValueStore()

    def learn(self, step: Unsupervised[T]) -> T:
        return self._fitted.get(step, lambda: step.fit(self))


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingSet:
    """Labelled speech to fit on: an outer fold's training speakers, or an inner fold's."""

    speech: Sequence[Speech]
    labels: tuple[str, ...]
    """Each has at least one speaker here."""
    pool: Pool
    cuts: Mapping[Speech, Sequence[Speech]] = field(default_factory=dict)
    """Short cuts of each speech, for a system that would otherwise fail on short audio."""
    _fitted: ValueStore = field(default_factory=ValueStore, init=False, repr=False)

    @property
    def scheduler(self) -> Scheduler:
        return self.pool.scheduler

    @property
    def truth(self) -> Array:
        """The index of each speech's label."""
        index = {label: number for number, label in enumerate(self.labels)}
        return np.array([index[item.recording.label] for item in self.speech])

    def learn(self, step: Supervised[T]) -> T:
        return self._fitted.get(step, lambda: step.fit(self))

    def by_label(self) -> list[list[Speech]]:
        return [[s for s in self.speech if s.recording.label == label] for label in self.labels]

    def lacks_a_label(self, rows: Array | list[int]) -> bool:
        """Whether some label has no speech among these rows."""
        return len(np.unique(self.truth[rows])) < len(self.labels)

    def subset(self, speech: Sequence[Speech]) -> "TrainingSet":
        """The same object for the same speech, so that systems share what they fit on it."""
        return self.learn(_Subset(tuple(speech)))


@dataclass(frozen=True)
class _Subset(Supervised[TrainingSet]):
    speech: tuple[Speech, ...]

    def fit(self, training: TrainingSet) -> TrainingSet:
        return replace(training, speech=self.speech)
