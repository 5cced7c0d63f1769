"""One long vector for each recording, and the Gram matrix that systems and inner folds share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.block_matrix import BlockMatrix
from engine.compute.spill import SpillCache
from engine.core.arrays import Array
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.training_set import Pool, TrainingSet, Unsupervised


@dataclass(frozen=True)
class Supervectors(Unsupervised[SpillCache[Array]]):
    """A kind of supervector. What it learns from a pool is the pool's Gram matrix."""

    background: BackgroundModel

    @property
    def width(self) -> int:
        return self.background.ubm.means.size

    @abstractmethod
    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """(speech, width) float32."""

    def rows(self, speech: Sequence[Speech], scheduler: Scheduler) -> BlockMatrix:
        return BlockMatrix(lambda part: self.of(speech[part], scheduler), len(speech), self.width)

    def gram(self, training: TrainingSet) -> Array:
        """A new (speech, speech) matrix of inner products, cut from the pool's where that pays."""
        speech, pool, scheduler = training.speech, training.pool, training.scheduler
        # Compensated vectors differ between inner folds, and one gender is too little of the pool.
        if self.background.session or 3 * len(speech) < 2 * len(pool.speech):
            return self.rows(speech, scheduler).products(scheduler.device)
        pool_rows = pool.learn(self)
        position = {item: index for index, item in enumerate(pool.speech)}
        columns = np.array([position[item] for item in speech])
        gram = np.empty((len(speech), len(speech)))
        for row, item in zip(gram, speech, strict=True):
            row[:] = pool_rows[item][columns]
        return gram

    def fit(self, pool: Pool) -> SpillCache[Array]:
        """Each speech's row of the Gram matrix, in the float32 that it was computed in."""
        rows: SpillCache[Array] = SpillCache(pool.scheduler.runtime.cache)
        gram = self.rows(pool.speech, pool.scheduler).products(pool.scheduler.device)
        for item, row in zip(pool.speech, gram, strict=True):
            rows[item] = row.astype(np.float32)
        return rows
