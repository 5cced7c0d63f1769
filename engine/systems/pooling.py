"""Pooling frames over words or phones, and choosing the units that recordings share."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from engine.core.arrays import Array
from engine.core.grouping import group_pairs
from engine.phonetics.units import Unit, commonest

_MIN_SHARE = 0.1
"""The share of the recordings in which a unit must occur to be used."""


def span_means(frames: Array, starts: Array, ends: Array) -> Array:
    """(spans, width) float32. Frame t lasts from t to t + 1, and is weighted by its overlap."""
    starts = np.clip(starts, 0, len(frames) - 1e-3)
    ends = np.clip(ends, starts + 1e-3, len(frames))
    first = np.floor(starts).astype(int)
    counts = np.ceil(ends).astype(int) - first
    bounds = np.r_[0, np.cumsum(counts)]
    span = np.repeat(np.arange(len(starts)), counts)
    frame = first[span] + np.arange(bounds[-1]) - bounds[span]
    overlap = np.minimum(ends[span], frame + 1) - np.maximum(starts[span], frame)
    weights = (overlap / (ends - starts)[span]).astype(np.float32)
    matrix = sparse.csr_array((weights, frame, bounds), (len(starts), len(frames)))
    return np.asarray(matrix @ frames.astype(np.float32, copy=False))


def means_by_name(units: Sequence[Unit], vectors: Array) -> dict[str, Array]:
    """The mean vector of the units of each name."""
    rows = group_pairs((unit.name, row) for row, unit in enumerate(units))
    return {name: vectors[indices].mean(axis=0) for name, indices in rows.items()}


def common_units(recordings: Sequence[Collection[str]], count: int) -> tuple[str, ...]:
    """At most `count` of the commonest units, given the names of those in each recording."""
    return commonest(recordings, count, max(2, round(_MIN_SHARE * sum(map(bool, recordings)))))
