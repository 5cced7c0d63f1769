"""The data of a comparison: clips, listeners' judgements of them, and systems' scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from engine.corpus import cells

MARK_NAMES = ("outside", "custom", "pretrained", "text")


@dataclass(frozen=True, slots=True)
class Clip:
    speaker: str
    label: str
    sex: str | None = None
    age: float | None = None


@dataclass(frozen=True, slots=True)
class Judgement:
    """One listener's answer for one clip. A field is None if its question was not asked."""

    listener: str
    recording: str
    answer: str
    confidence: float | None = None
    """On any scale where a higher number is more confident."""
    excluded: bool = False
    condition: str = ""
    position: float | None = None
    """The clip's place in the order in which the listener heard the clips."""
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The listener's replies, by question. `lived_in` and `familiar` hold labels."""
    cues: Sequence[str] | None = None
    guessed_sex: str | None = None
    guessed_age: float | None = None


@dataclass(frozen=True, slots=True)
class Score:
    answer: str
    probabilities: Sequence[float] | None = None
    """In the order of the labels."""


@dataclass(frozen=True)
class SystemScores:
    scores: Mapping[str, Score]
    """By recording."""
    pretrained: bool = False
    text: bool = False
    outside: bool = False
    """Whether it was trained and run outside Isogloss, so that nothing is known of its training."""
    custom: bool = False
    """Whether it is the researcher's own code, which Isogloss trained and ran in its folds."""

    @property
    def marks(self) -> list[str]:
        return [mark for mark in MARK_NAMES if getattr(self, mark)]


@dataclass(frozen=True)
class Evidence:
    labels: Sequence[str]
    clips: Mapping[str, Clip]
    """By recording."""
    judgements: Sequence[Judgement]
    """At most one of each clip by each listener under each condition."""
    systems: Mapping[str, SystemScores]
    machine: str | None
    """The system that the report compares with the listeners. None if there is no system."""
    synthetic: bool = False
    notes: Sequence[str] = ()
    """What was assumed in reading the tables, and what was left out."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """For each reason, how many rows of a table of judgements are not among `judgements`."""
    skipped_rows: Mapping[str, int] = field(default_factory=dict)
    """For each reason, how many rows of another tool's results were not judgements at all."""
    faults: Sequence[str] = ()
    """Problems in stored tables for which a new upload would be refused."""


def default_machine(systems: Mapping[str, SystemScores]) -> str | None:
    """The system to compare with listeners when nobody has chosen one.

    Ours come before outside ones, then fusions, then those that scored the most clips. Accuracy
    plays no part, since that would be a choice made on the test clips.
    """

    def rank(name: str) -> tuple[bool, bool, bool, int, str]:
        system = systems[name]
        return system.outside, name != "fused", "fused" not in name, -len(system.scores), name

    return min(systems, key=rank, default=None)


def decade(age: float) -> str:
    """The age group of a listener, such as `20–29`."""
    return f"{age // 10 * 10:.0f}–{age // 10 * 10 + 9:.0f}"


@lru_cache(maxsize=64)
def guessed_sex(reply: str) -> str | None:
    """`female` or `male`, or None for a reply such as "Cannot tell"."""
    try:
        return cells.sex(reply)
    except ValueError:
        return None
