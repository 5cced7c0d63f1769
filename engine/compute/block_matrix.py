"""A matrix of supervectors that is too large for memory, and is computed in blocks of rows."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from engine.compute.device import Device
from engine.core.arrays import Array

BLOCK_VALUES = 1 << 25


class BlockMatrix:
    """`make` gives any slice of the (count, width) rows, in float32."""

    def __init__(self, make: Callable[[slice], Array], count: int, width: int) -> None:
        step = max(1, BLOCK_VALUES // max(width, count))
        self._parts = [slice(first, first + step) for first in range(0, count, step)]
        self._count = count
        # Most matrices are one block, which is then made only once.
        self._block = lru_cache(maxsize=1)(lambda first: make(slice(first, first + step)))

    @classmethod
    def of(cls, matrix: Array) -> "BlockMatrix":
        return cls(matrix.__getitem__, *matrix.shape)

    def __len__(self) -> int:
        return self._count

    def products(self, device: Device) -> Array:
        """(count, count) float64: the Gram matrix."""
        products = np.empty((self._count, self._count))
        for index, rows in enumerate(self._parts):
            block = device.put(self._block(rows.start))
            products[rows, rows] = device.get(block @ block.T)
            for others in self._parts[:index]:
                products[rows, others] = device.get(block @ device.put(self._block(others.start)).T)
                products[others, rows] = products[rows, others].T
        return products

    def combine(self, weights: Array) -> Array:
        """(K, width): the rows summed with each column of (count, K) weights."""
        single = weights.astype(np.float32)
        return np.asarray(sum(single[rows].T @ self._block(rows.start) for rows in self._parts))
