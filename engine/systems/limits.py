"""What a system can say about a corpus before the slow analysis."""

from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

from engine.corpus.recording import Recording
from engine.systems.misfit import Misfit
from engine.systems.protocol import Training


@runtime_checkable
class HasRequirements(Protocol):
    def require(self, recordings: Sequence[Recording]) -> None:
        """Raise an `IsoglossError` if it cannot run here at any size. This reads no audio."""


@runtime_checkable
class Sized(Protocol):
    def misfits(self, training: Training, *, measured: bool) -> Iterator[Misfit]:
        """The settings that this fold is too small for. Only if `measured` may it read features."""
