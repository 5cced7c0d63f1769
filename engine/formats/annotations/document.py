"""An annotation's tiers, in the one form that every file format is read into."""

from dataclasses import dataclass

from engine.core.errors import IsoglossError
from engine.phonetics.alphabets import Alphabet
from engine.phonetics.tiers import Tier

MAX_TIERS = 500
_ROUNDING_SECONDS = 0.05
"""Aligners round times, so an interval may end this long before it starts."""


@dataclass(frozen=True)
class NamedTier:
    name: str
    intervals: Tier
    participant: str = ""
    """The speaker, if the file gives one separately from the tier's name."""
    root: str = ""
    """In ELAN, the independent tier that this one depends on."""


@dataclass(frozen=True, eq=False)
class Annotation:
    tiers: tuple[NamedTier, ...]
    length: float | None = None
    """The annotated audio's length in seconds, if the file states it."""
    alphabet: Alphabet | None = None
    """The phonetic alphabet, if the file states it."""
    notes: tuple[str, ...] = ()
    """What was assumed about its encoding."""

    def __post_init__(self) -> None:
        check_tier_count(len(self.tiers))
        for tier in self.tiers:
            for start, end, _ in tier.intervals:
                if end < start - _ROUNDING_SECONDS:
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
