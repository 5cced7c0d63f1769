"""One long vector for each training recording, with their inner products shared in a fold."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.speech import Speech
from engine.compute.block_matrix import BlockMatrix
from engine.compute.shelf import Shelf
from engine.core.arrays import Array
from engine.systems.acoustic.background_model import Acoustics
from engine.systems.protocol import Training


@dataclass(frozen=True, eq=False)
class Supervectors:
    make: Callable[[Sequence[Speech]], Array]
    width: int
    kind: Hashable
    """All that the vectors depend on besides the acoustics."""
    acoustics: Acoustics
    training: Training

    def rows(self, speech: Sequence[Speech] | None = None) -> BlockMatrix:
        chosen = self.training.speech if speech is None else speech
        return BlockMatrix(lambda part: self.make(chosen[part]), len(chosen), self.width)

    def products(self) -> Array:
        """A new (speech, speech) matrix. Inner folds take theirs from the outer fold's."""
        speech, pool, work = self.training.speech, self.training.pool, self.training.work
        # Compensated vectors differ from one inner fold to the next, and a gender has few.
        if self.acoustics.session or 3 * len(speech) < 2 * len(pool):
            return self.rows().products(work.device)
        whole = work.of(self.acoustics.ubm).once(("products", self.kind), self._pool_products)
        position = {one: index for index, one in enumerate(pool)}
        chosen = np.array([position[one] for one in speech])
        products = np.empty((len(speech), len(speech)))
        for row, one in zip(products, speech, strict=True):
            row[:] = whole[one][chosen]
        return products

    def _pool_products(self) -> Shelf[Array]:
        """Each speech's row, in the float32 that it was computed in."""
        pool, device = self.training.pool, self.training.work.device
        shelf: Shelf[Array] = Shelf(pool[0].cache)
        for one, row in zip(pool, self.rows(pool).products(device), strict=True):
            shelf.keep(one, row.astype(np.float32))
        return shelf
