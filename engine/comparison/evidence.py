"""The data of a comparison: clips, listeners' judgements of them, and systems' scores."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

from engine.conditions.condition import Condition
from engine.corpus import cells

MARK_NAMES = ("outside", "custom", "pretrained", "text", "matched", "mismatched")
CLEAR_SUFFIX = "-clear"
"""Ends the name of a system that was trained on clear speech, beside its matched twin."""
SAME, DIFFERENT = "same", "different"


def clip_name(recording: str, condition: str) -> str:
    return f"{recording} [{condition}]" if condition else recording


@dataclass(frozen=True)
class Level:
    """A condition, as far as the statistics and reports need to know it."""

    name: str
    description: str = ""
    series: str = ""
    varied: str = ""
    value: float | None = None

    @classmethod
    def of(cls, condition: Condition) -> Self:
        place = condition.series, condition.varied, condition.level
        return cls(condition.name, condition.description, *place)


def descriptions(levels: Sequence[Level]) -> str:
    """A sentence that says what was done to the speech in each condition."""
    known = [f"in “{level.name}”, {level.description}" for level in levels if level.description]
    return f"The speech was: {'; '.join(known)}." if known else ""


@dataclass(frozen=True)
class ClipQuestion:
    """A scale or a choice that was asked about each clip."""

    key: str
    text: str
    kind: str
    """`scale`, `choice` or `multiple`."""
    options: Mapping[str, str]
    """What each option or point is called."""


@dataclass(frozen=True, slots=True)
class Clip:
    speaker: str
    label: str
    sex: str | None = None
    age: float | None = None
    condition: str = ""
    """What was done to its sound. Empty unless the evidence has conditions."""

    def recording(self, name: str) -> str:
        """Its recording, given its own name."""
        return name.removesuffix(clip_name("", self.condition))


@dataclass(frozen=True, slots=True)
class Judgement:
    """One listener's answer for one clip. A field is None if its question was not asked."""

    listener: str
    recording: str
    """The clip's name, which is its recording's unless it has a condition."""
    answer: str
    confidence: float | None = None
    """On any scale where a higher number is more confident."""
    excluded: bool = False
    condition: str = ""
    """A condition that left the sound as it was, such as having had practice."""
    position: float | None = None
    """The clip's place in the order in which the listener heard the clips."""
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The listener's replies, by question. `lived_in` and `familiar` hold labels."""
    cues: Sequence[str] | None = None
    guessed_sex: str | None = None
    guessed_age: float | None = None
    second: str = ""
    """The other clip of a pair."""
    replies: Mapping[str, Any] = field(default_factory=dict)
    """To the evidence's `questions`, by key."""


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
    matched: bool = False
    """Whether it was trained under each clip's condition."""
    mismatched: bool = False
    """Whether it was trained on clear speech, although clips were altered."""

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
    levels: Sequence[Level] = ()
    """The clips' conditions."""
    questions: Sequence[ClipQuestion] = ()
    reference: str | None = None
    """The label from which a system's distance is set beside ratings."""

    @cached_property
    def recordings(self) -> dict[str, Clip]:
        """One clip of each recording."""
        return {clip.recording(name): clip for name, clip in self.clips.items()}


def same_or_different(first: Sequence[float], second: Sequence[float]) -> str:
    """A system's answer for a pair, from its probabilities of each clip's label.

    Their dot product is the chance that the labels match if they were drawn independently, which
    is 1 / labels beforehand. A study plays as many pairs of each kind, so the evidence decides.
    """
    return SAME if sum(map(operator.mul, first, second)) * len(first) > 1 else DIFFERENT


def default_machine(systems: Mapping[str, SystemScores]) -> str | None:
    """The system to compare with listeners when nobody has chosen one.

    Ours come before outside ones, then matched ones, fusions, and those that scored the most clips.
    Accuracy plays no part, since that would be a choice made on the test clips.
    """

    def rank(name: str) -> tuple[object, ...]:
        system, fusion = systems[name], (name != "fused", "fused" not in name)
        return system.outside, system.mismatched, fusion, -len(system.scores), name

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
