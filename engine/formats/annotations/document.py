"""What every format of annotation is read into."""

from dataclasses import dataclass

from engine.core.errors import IsoglossError
from engine.phonetics.alphabets import Alphabet
from engine.phonetics.tiers import Tier

MAX_TIERS = 500
_ROUNDING = 0.05
"""Seconds by which aligners' own files can have an interval backwards."""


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
    alphabet: Alphabet | None = None
    """Of its phones, where the file states it."""
    notes: tuple[str, ...] = ()
    """What was assumed about its encoding."""

    def __post_init__(self) -> None:
        check_tier_count(len(self.tiers))
        for tier in self.tiers:
            for start, end, _ in tier.intervals:
                if end < start - _ROUNDING:
                    raise IsoglossError(
                        f"on tier {tier.name!r}, the interval at {start:g} s ends before it starts"
                    )

    @property
    def end(self) -> float:
        if self.length is not None:
            return self.length
        return max((tier.intervals.end for tier in self.tiers), default=0.0)


def check_tier_count(count: int) -> None:
    if count > MAX_TIERS:
        raise IsoglossError(f"it has {count:,} tiers or speakers, and the limit is {MAX_TIERS}")
