"""What a system is fitted on, and how systems share what they fit.

A `@shared` function's result is kept in the object that it was fitted on. That is either the outer
fold's `Pool`, which has no labels, so the inner folds may reuse it, or one labelled `TrainingSet`,
which no other fold can see.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from itertools import compress
from typing import TypeVar, TypeVarTuple

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.analysis.value_store import ValueStore
from engine.core.arrays import Array
from engine.corpus.recording import Sex
from engine.systems.checkpoints import Checkpoints

T = TypeVar("T")
Data = TypeVar("Data", "Pool", "TrainingSet")
Settings = TypeVarTuple("Settings")


def shared(fit: Callable[[Data, *Settings], T]) -> Callable[[Data, *Settings], T]:
    """Run `fit` once for each pool or training set that it is given with equal settings."""

    @wraps(fit)
    def fit_once(data: Data, *settings: *Settings) -> T:
        return data._fitted.get([fit, *settings], partial(fit, data, *settings))

    return fit_once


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

    def by_label(self) -> list[list[Speech]]:
        return [[s for s in self.speech if s.recording.label == label] for label in self.labels]

    def lacks_a_label(self, rows: Array | list[int]) -> bool:
        """Whether some label has no speech among these rows."""
        return len(np.unique(self.truth[rows])) < len(self.labels)

    def where(self, kept: Array) -> "TrainingSet":
        """The speech for which `kept` is true."""
        return self if kept.all() else self.subset(list(compress(self.speech, kept)))

    def with_cuts(self) -> "TrainingSet":
        """The speech, and then all its cuts."""
        cuts = [cut for item in self.speech for cut in self.cuts.get(item, ())]
        return self.subset([*self.speech, *cuts])

    def subset(self, speech: Sequence[Speech]) -> "TrainingSet":
        """The same object for the same speech, so that systems share what they fit on it."""
        return self._fitted.get([tuple(speech)], partial(replace, self, speech=speech))


def of_sex(speech: Sequence[Speech], sex: Sex | None) -> list[Speech]:
    """The speech to which the manifest gives that sex. None selects everyone."""
    return [item for item in speech if sex in (None, item.recording.sex)]
