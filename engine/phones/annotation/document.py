"""What every format of annotation is read into."""

from dataclasses import dataclass

from engine.errors import IsoglossError
from engine.phones.alphabets import Alphabet
from engine.phones.tiers import Tier

MAX_TIERS = 500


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

    @property
    def end(self) -> float:
        if self.length is not None:
            return self.length
        return max((one.end for tier in self.tiers for one in tier.intervals), default=0.0)


def check_tier_count(count: int) -> None:
    if count > MAX_TIERS:
        raise IsoglossError(f"it has {count:,} tiers or speakers, and the limit is {MAX_TIERS}")
