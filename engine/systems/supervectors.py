"""One long vector for each recording, with a Gram matrix that systems and inner folds share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.block_matrix import BlockMatrix
from engine.compute.spill import SpillCache
from engine.core.arrays import Array
from engine.systems.training_set import Pool, TrainingSet, shared


class Supervectors(ABC):
    """Subclasses are frozen dataclasses."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def same_in_inner_folds(self) -> bool:
        return True

    @abstractmethod
    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """(speech, width) float32."""

    def rows(self, speech: Sequence[Speech], scheduler: Scheduler) -> BlockMatrix:
        return BlockMatrix(lambda part: self.of(speech[part], scheduler), len(speech), self.width)

    def gram(self, training: TrainingSet) -> Array:
        """A new (speech, speech) matrix of inner products, cut from the pool's where that pays."""
        speech, pool, scheduler = training.speech, training.pool, training.scheduler
        small_share = 3 * len(speech) < 2 * len(pool.speech)  # As one gender's is.
        if small_share or not self.same_in_inner_folds:
            return self.rows(speech, scheduler).products(scheduler.device)
        pool_rows = _gram_rows(pool, self)
        position = {item: index for index, item in enumerate(pool.speech)}
        columns = np.array([position[item] for item in speech])
        gram = np.empty((len(speech), len(speech)))
        for row, item in zip(gram, speech, strict=True):
            row[:] = pool_rows[item][columns]
        return gram


@shared
def _gram_rows(pool: Pool, vectors: Supervectors) -> SpillCache[Array]:
    """Each speech's row of the pool's Gram matrix, in the float32 that it was computed in."""
    rows: SpillCache[Array] = SpillCache(pool.scheduler.runtime.cache)
    gram = vectors.rows(pool.speech, pool.scheduler).products(pool.scheduler.device)
    for item, row in zip(pool.speech, gram, strict=True):
        rows[item] = row.astype(np.float32)
    return rows
