"""Arithmetic on spans of time."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TypeAlias

Span: TypeAlias = tuple[float, float]
"""A start and an end, in seconds."""

_TOUCHING = 0.002
"""Seconds. Annotation tools round times to a millisecond."""


def merged(spans: Iterable[Span], longest_gap: float = 0.0) -> list[Span]:
    """In order, joining those that overlap or lie at most `longest_gap` apart."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start - result[-1][1] <= longest_gap + _TOUCHING:
            result[-1] = result[-1][0], max(end, result[-1][1])
        elif start < end:
            result.append((start, end))
    return result


def without(spans: Sequence[Span], removed: Sequence[Span]) -> list[Span]:
    """The parts of `spans` outside `removed`. Each argument is in order, with no overlaps."""
    ends = [end for _, end in removed]
    result = []
    for start, end in spans:
        index = bisect_right(ends, start)
        while index < len(removed) and removed[index][0] < end:
            if start < removed[index][0]:
                result.append((start, removed[index][0]))
            start, index = removed[index][1], index + 1
        if start < end:
            result.append((start, end))
    return result


def total_seconds(spans: Iterable[Span]) -> float:
    return math.fsum(end - start for start, end in spans)


class Timeline:
    """Converts between times in a file and in the recording that joins some spans of it."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self._starts = [start for start, _ in spans]
        self._joins = [0.0, *accumulate(end - start for start, end in spans[:-1])]

    def in_recording(self, file_time: float) -> float:
        """A time between two spans becomes that of their join."""
        index = max(bisect_right(self._starts, file_time) - 1, 0)
        start, end = self._spans[index]
        return self._joins[index] + min(max(file_time, start), end) - start

    def in_file(self, start: float, end: float) -> Span:
        """An interval of the recording, kept within the span that holds its middle."""
        index = max(bisect_right(self._joins, (start + end) / 2) - 1, 0)
        first, last = self._spans[index]
        shift = first - self._joins[index]
        return max(start + shift, first), min(end + shift, last)
