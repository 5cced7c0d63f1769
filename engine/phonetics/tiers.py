"""Labelled stretches of time: words, phones, and an alignment of both."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Arrays
from engine.core.spans import Span
from engine.phonetics.alphabets import Alphabet

UNKNOWN = "spn"
"""The one phone of a word with no pronunciation, as the Montreal Forced Aligner writes it."""


class Interval(NamedTuple):
    start: float
    end: float
    label: str

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


@dataclass(frozen=True)
class Tier:
    """Intervals in order of time, in seconds. Pauses are the gaps between them."""

    intervals: tuple[Interval, ...] = ()

    @classmethod
    def of(cls, intervals: Iterable[tuple[float, float, str]]) -> "Tier":
        return cls(tuple(Interval(*interval) for interval in intervals))

    def __len__(self) -> int:
        return len(self.intervals)

    def __iter__(self) -> Iterator[Interval]:
        return iter(self.intervals)

    @property
    def labels(self) -> list[str]:
        return [interval.label for interval in self]

    @property
    def spans(self) -> list[Span]:
        return [(start, end) for start, end, _ in self]

    @property
    def durations(self) -> list[float]:
        return [end - start for start, end, _ in self]

    @property
    def mean_duration(self) -> float:
        return sum(self.durations) / (len(self) or 1)

    @property
    def end(self) -> float:
        return max((interval.end for interval in self), default=0.0)

    def around(self, inner: Interval) -> Interval | None:
        """The last interval to start by another's middle, if the two overlap: a phone's word."""
        nth = bisect_right(self.intervals, inner.middle, key=lambda interval: interval.start) - 1
        return self.intervals[nth] if nth >= 0 and inner.start < self.intervals[nth].end else None

    def cut(self, start: float, end: float) -> "Tier":
        """The intervals whose middles lie between two times, clipped and timed from `start`."""
        return Tier.of(
            (max(interval.start, start) - start, min(interval.end, end) - start, interval.label)
            for interval in self
            if start <= interval.middle < end
        )

    def divided(self, rate: float) -> "Tier":
        """Convert times to seconds, from `rate` units a second."""
        return Tier.of((start / rate, end / rate, label) for start, end, label in self)

    def pack(self, name: str) -> Arrays:
        return {
            f"{name}.times": np.array(self.spans, np.float64).reshape(-1, 2),
            f"{name}.labels": np.frombuffer("\0".join(self.labels).encode(), np.uint8),
        }

    @classmethod
    def unpack(cls, arrays: Arrays, name: str) -> "Tier":
        labels = arrays[f"{name}.labels"].tobytes().decode().split("\0")
        times = arrays[f"{name}.times"].tolist()
        return cls.of((start, end, labels[row]) for row, (start, end) in enumerate(times))


@dataclass(frozen=True)
class Alignment:
    words: Tier = Tier()
    phones: Tier = Tier()
    problem: str | None = None
    """Why words and phones are empty, although there was a transcript or an annotation."""
    utterances: Tier = Tier()
    """Timed text as it was typed, from a file that gives no times for its words."""
    alphabet: Alphabet = "ARPAbet"
    stressed: Tier = field(default=Tier(), compare=False)
    """The phones that a file gave ARPAbet's digit for primary stress, which `phones` drops."""

    def __bool__(self) -> bool:
        return bool(self.words or self.phones or self.utterances)

    def retimed(self, change: Callable[[Tier], Tier]) -> "Alignment":
        """Apply the same change to each tier."""
        return replace(
            self,
            words=change(self.words),
            phones=change(self.phones),
            utterances=change(self.utterances),
            stressed=change(self.stressed),
        )

    def with_stress_digits(self) -> "Alignment":
        """A copy to write to a file, from which `stressed` can be read again."""
        stressed = set(self.stressed.spans)
        phones = ((a, b, f"{name}1" if (a, b) in stressed else name) for a, b, name in self.phones)
        return replace(self, phones=Tier.of(phones))

    def cut(self, start: float, end: float) -> "Alignment":
        return self.retimed(lambda tier: tier.cut(start, end))

    def later(self, seconds: float) -> "Alignment":
        return self.cut(-seconds, np.inf)

    def to_json(self) -> dict[str, object]:
        return {
            "words": [interval._asdict() for interval in self.words],
            "phones": [interval._asdict() for interval in self.phones],
            "problem": self.problem,
        }
