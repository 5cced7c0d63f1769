"""Means of frames over stretches of time."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from engine.core.arrays import Array
from engine.phonetics.units import Unit


def span_means(frames: Array, starts: Array, ends: Array) -> Array:
    """(spans, width) float32. Frame t lasts from t to t + 1, and counts by its part in the span."""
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


def by_name(units: Sequence[Unit], vectors: Array) -> dict[str, Array]:
    """The mean vector of the units of each name."""
    rows = defaultdict(list)
    for row, unit in enumerate(units):
        rows[unit.name].append(row)
    return {name: vectors[own].mean(axis=0) for name, own in rows.items()}
