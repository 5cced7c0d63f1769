"""What every format of annotation is read into."""

from dataclasses import dataclass

from engine.phones.tiers import Tier


@dataclass(frozen=True)
class NamedTier:
    name: str
    intervals: Tier
    participant: str = ""
    """Who speaks, where the file says so apart from the tier's name."""
    root: str = ""
    """In ELAN, the independent tier that this one depends on."""


@dataclass(frozen=True, eq=False)
class Annotation:
    tiers: tuple[NamedTier, ...]
    length: float | None = None
    """Of the audio that was annotated, in seconds, where the file states it."""

    @property
    def end(self) -> float:
        if self.length is not None:
            return self.length
        return max((one.end for tier in self.tiers for one in tier.intervals), default=0.0)
