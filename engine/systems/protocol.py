"""What a system is given, and what it must do.

A system is a frozen dataclass of settings, which are also its keys in a recipe. Fitting it gives
a scorer: a dataclass marked `@stored`, which goes into model files as it is.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol, TypeVar, cast, runtime_checkable
from weakref import WeakKeyDictionary

import numpy as np

from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.compute.shelf import Shelf, Shelved
from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.systems.checkpoints import Checkpoints

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Workspace:
    """The device, and a memory through which systems share what they compute."""

    device: Device
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = make()
        return cast(T, self._memory[key])

    def each(self, key: Hashable, speech: Sequence[Speech], make: Callable[[Speech], T]) -> list[T]:
        """`make` of each speech, computed on all cores and only once."""
        known: dict[Speech, T] = self.once(key, dict)
        new = [one for one in speech if one not in known]
        known.update(zip(new, self.device.map(make, new), strict=True))
        return [known[one] for one in speech]

    def shelved(
        self, key: Hashable, speech: Sequence[Speech], make: Callable[[list[Speech]], Iterable[T]]
    ) -> Sequence[T]:
        """Like `each`, for large values that go to disk when memory is full. `make` takes many."""
        if not speech:
            return []
        shelf: Shelf[T] = self.once(key, lambda: Shelf(speech[0].cache))
        if new := [one for one in speech if one not in shelf]:
            for one, value in zip(new, make(new), strict=True):
                shelf.keep(one, value)
        return Shelved(shelf, speech)

    def of(self, owner: object) -> "Workspace":
        """A memory that goes when `owner` does, so its keys and values must not hold `owner`."""
        owned: WeakKeyDictionary[object, Workspace] = self.once("owned", WeakKeyDictionary)
        return owned.setdefault(owner, Workspace(self.device))


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """Labelled speech to fit on: an outer fold's training speakers, or an inner fold's."""

    speech: Sequence[Speech]
    labels: tuple[str, ...]
    """Each has at least one speaker here."""
    pool: Sequence[Speech]
    """All the outer fold's training speech. Only what uses no label may be learned from it."""
    seed: int
    work: Workspace
    """Lasts for the outer fold."""
    cuts: Mapping[Speech, Sequence[Speech]] = field(default_factory=dict)
    """The short cuts of each of `speech`, for a system that would be lost on short audio."""
    checkpoints: Checkpoints = field(default_factory=Checkpoints)

    @property
    def truth(self) -> Array:
        """Each speech's label, as an index."""
        index = {label: number for number, label in enumerate(self.labels)}
        return np.array([index[one.recording.label] for one in self.speech])

    @property
    def learned(self) -> Workspace:
        """Where systems share what they learn from these labels, which no other fold may see."""
        return self.work.of(self)

    def by_label(self) -> list[list[Speech]]:
        return [[s for s in self.speech if s.recording.label == label] for label in self.labels]

    def only(self, speech: Sequence[Speech]) -> "Training":
        """The same object for the same speech, so that systems share what they learn from it."""
        return self.learned.once(("only", tuple(speech)), lambda: replace(self, speech=speech))


class Scorer(Protocol):
    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        """(speech, labels), higher for likelier, on any scale. A row is NaN where it cannot say."""


class System(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def family(self) -> str:
        """Two or more systems of the family `acoustic` or `phonotactic` are fused as such too."""

    @property
    def pretrained(self) -> bool:
        """Whether it uses a neural encoder, whose training speakers are unknown."""

    @property
    def text(self) -> bool:
        """Whether it reads the transcript where there is one."""

    def prepare(self, speech: Sequence[Speech], work: Workspace, progress: Progress) -> list[str]:
        """Fill the cache, learning nothing, and return any notes for the results.

        This sees the whole corpus and its cuts, once. An `IsoglossError` says why the system
        cannot run on this corpus or installation; where the system is optional, it is left out.
        """

    def fit(self, training: Training) -> Scorer: ...


@runtime_checkable
class NoticesNovelty(Protocol):
    """A scorer that can tell when speech is unlike all that it was fitted on."""

    def novelty(self, speech: Sequence[Speech], work: Workspace) -> Array:
        """(speech,), higher for stranger, or NaN. Held-out speech sets the level to flag."""


@runtime_checkable
class Explains(Protocol):
    def explain(self, speech: Sequence[Speech], work: Workspace) -> list[dict[str, Any] | None]:
        """For each speech, what the scores rest on, ready for JSON."""
