"""The words or phones that speakers share, joined into one long vector for each recording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.systems.neural.unit_vectors import NamedVectors, Segmenter, UnitKind, UnitVectors
from engine.systems.pooling import common_units
from engine.systems.training_set import Pool

MIN_UNITS = 3
"""A recording with fewer of the shared units is not scored."""


@stored("unit-space")
@dataclass(frozen=True, eq=False)
class UnitSpace:
    """The units that training speakers share, and each unit's mean and deviation."""

    reader: Segmenter
    kind: UnitKind
    names: tuple[str, ...]
    centre: Array
    spread: Array
    """Both are (units, width)."""

    @classmethod
    def fit(cls, segmenter: Segmenter, kind: UnitKind, count: int, pool: Pool) -> "UnitSpace":
        segmentations = pool.scheduler.map(segmenter, pool.speech)
        names = common_units([[unit.name for unit in s.units(kind)] for s in segmentations], count)
        recordings = pool.scheduler.map(UnitVectors(segmenter, kind), pool.speech)
        width = next((vectors.shape[1] for _, _, vectors in _shared(names, recordings)), 0)
        sums, squares = np.zeros((2, len(names), width), np.float32)
        counts = np.full((len(names), 1), 1e-9, np.float32)
        for _, units, vectors in _shared(names, recordings):
            sums[units] += vectors
            counts[units] += 1
        centre = sums / counts
        for _, units, vectors in _shared(names, recordings):
            squares[units] += _residuals(vectors, centre[units]) ** 2
        return cls(segmenter, kind, names, centre, np.sqrt(squares / counts) + 1e-4)

    def unit_vectors(
        self, speech: Sequence[Speech], scheduler: Scheduler
    ) -> Sequence[NamedVectors]:
        return scheduler.map(UnitVectors(self.reader, self.kind), speech)

    def usable_rows(self, recordings: Sequence[NamedVectors]) -> list[int]:
        return [row for row, _, _ in _shared(self.names, recordings)]

    def joined(self, recordings: Sequence[NamedVectors]) -> Array:
        """(recordings, units × width), standardised. A missing unit is 0, which is its mean."""
        joined = np.zeros((len(recordings), *self.centre.shape), np.float32)
        for row, units, vectors in _shared(self.names, recordings):
            joined[row, units] = _residuals(vectors, self.centre[units]) / self.spread[units]
        return joined.reshape(len(recordings), self.centre.size)


def _shared(
    names: Sequence[str], recordings: Sequence[NamedVectors]
) -> Iterator[tuple[int, list[int], Array]]:
    """For each recording with enough of these units: its row, their indices and their vectors."""
    index_of = {name: index for index, name in enumerate(names)}
    for row, recording in enumerate(recordings):
        kept = [k for k, name in enumerate(recording.names) if name in index_of]
        if len(kept) >= MIN_UNITS:
            yield row, [index_of[recording.names[k]] for k in kept], recording.vectors[kept]


def _residuals(vectors: Array, means: Array) -> Array:
    """Subtract each unit's training mean, then the recording's mean residual."""
    residuals = vectors - means
    return np.asarray(residuals - residuals.mean(axis=0))
