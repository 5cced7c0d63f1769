"""95% intervals that resample speakers, since one speaker's recordings are not independent."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from engine.core.arrays import Array

Interval: TypeAlias = list[float] | None
Measures: TypeAlias = Callable[[Array], Mapping[str, float | None]]
"""Computes named measures from a weight for each recording."""

RESAMPLES = 1000
MIN_SPEAKERS = 5
_LEAST_DEFINED = 0.95
_Z = 1.959963984540054


def bootstrap(measures: Measures, speakers: Sequence[str], *, seed: int) -> dict[str, Interval]:
    """Percentile intervals. `speakers` names each recording's speaker.

    An interval is None where the bootstrap is uninformative: there are too few speakers, every
    resample gives the same value, or more than one in twenty gives none.
    """
    names, speaker_of = np.unique(np.asarray(speakers, object), return_inverse=True)
    count = len(names)
    if count < MIN_SPEAKERS:
        return dict.fromkeys(measures(np.ones(len(speakers))))
    rng = np.random.default_rng(seed % 2**64)
    draws = (np.bincount(rng.integers(count, size=count), None, count) for _ in range(RESAMPLES))
    results = [measures(draw.astype(float)[speaker_of]) for draw in draws]
    return {name: _percentiles([result[name] for result in results]) for name in results[0]}


def accuracy_interval(right: Array, speakers: Sequence[str], resampled: Interval) -> Interval:
    """The union of the bootstrap interval and Wilson's.

    The bootstrap is too narrow near 0 and 1, and gives no interval when all answers are right.
    """
    count = len(set(speakers))
    if count < MIN_SPEAKERS:
        return None
    if resampled is None:
        return wilson(float(right.mean()), count)
    low, high = wilson(float(right.mean()), len(right))
    return [min(low, resampled[0]), max(high, resampled[1])]


def wilson(share: float, count: int) -> list[float]:
    """Wilson's score interval for a share of `count` independent trials."""
    centre = share + _Z**2 / (2 * count)
    margin = _Z * (share * (1 - share) / count + _Z**2 / (4 * count**2)) ** 0.5
    scale = 1 + _Z**2 / count
    return [round((centre - margin) / scale, 12) + 0.0, round((centre + margin) / scale, 12)]


def _percentiles(values: Sequence[float | None]) -> Interval:
    defined = [value for value in values if value is not None]
    if len(defined) < _LEAST_DEFINED * len(values) or max(defined) - min(defined) < 1e-12:
        return None
    return [float(end) for end in np.percentile(defined, [2.5, 97.5])]
