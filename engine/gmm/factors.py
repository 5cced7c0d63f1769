"""The linear algebra that session compensation and i-vectors share.

Both say that a recording's means are the background's plus `loadings` times a few factors with
a standard normal prior. Loadings are (components, D, rank), in the background's deviations.
"""

import numpy as np

from engine.compute.block_matrix import Rows
from engine.compute.device import Device
from engine.core.arrays import Array, DeviceArray

_MOST_KEPT = 3 << 26
"""0.8 GB of float32, which holds the thesis's 2,048 components and 400 eigenchannels."""


def principal_loadings(rows: Rows, rank: int, device: Device) -> Array:
    """(columns, ≤ rank): the main directions of centred rows, each scaled by √eigenvalue.

    They come from the rows × rows Gram matrix, since supervectors are far longer than they are
    many. Directions in which the rows do not vary are left out.
    """
    values, vectors = device.xp.linalg.eigh(device.put(rows.products(device)))
    spectrum = device.get(values)
    kept = max(1, min(rank, int(np.sum(spectrum > 1e-5 * spectrum[-1]))))
    leading = device.get(vectors)[:, ::-1][:, :kept]
    return np.ascontiguousarray(rows.combine(leading / np.sqrt(len(rows))).T)


class Posterior:
    """The factors' posterior given statistics: equation 5.28 with its prior.

    x = (I + Σᵢ nᵢ UᵢᵀUᵢ)⁻¹ Σᵢ Uᵢᵀ fᵢ, where fᵢ = Σγ(x − μᵢ)/σᵢ.
    """

    def __init__(self, loadings: Array, device: Device) -> None:
        self._device, self._loadings = device, device.put(loadings)
        components, dimensions, self._rank = loadings.shape
        self._flat = self._loadings.reshape(components * dimensions, self._rank)
        # Keeping half of every UᵢᵀUᵢ makes a recording D times cheaper, where there is room.
        self._products: DeviceArray | None = None
        rows, columns = np.triu_indices(self._rank)
        if components * len(rows) <= _MOST_KEPT:
            place = np.empty((self._rank, self._rank), np.intp)
            place[rows, columns] = place[columns, rows] = np.arange(len(rows))
            self._place, upper = device.put(place), device.put(rows * self._rank + columns)
            self._products = device.xp.empty((components, len(rows)), np.float32)
            for part in self.parts(self._rank**2):
                products = self._loadings[part].transpose(0, 2, 1) @ self._loadings[part]
                self._products[part] = products.reshape(len(products), -1).take(upper, axis=1)

    def precisions(self, counts: Array) -> DeviceArray:
        """(recordings, rank, rank) from (recordings, components) counts."""
        xp, n = self._device.xp, self._device.put(np.asarray(counts, np.float32))
        if self._products is not None:
            return (n @ self._products).take(self._place, axis=1) + xp.eye(self._rank)
        sums = xp.zeros((len(n), self._rank, self._rank))
        for part in self.parts(self._loadings[0].size):
            for index, roots in enumerate(xp.sqrt(n[:, part])):
                weighted = (self._loadings[part] * roots[:, None, None]).reshape(-1, self._rank)
                sums[index] += weighted.T @ weighted
        return sums + xp.eye(self._rank)

    def parts(self, size: int) -> list[slice]:
        """Runs of components that fill a few tiles, at `size` values each."""
        step = max(1, 4 * self._device.tile // size)
        return [slice(first, first + step) for first in range(0, len(self._loadings), step)]

    def pulls(self, offsets: Array) -> DeviceArray:
        """(recordings, rank) from (recordings, components, D) offsets."""
        flat = self._device.put(offsets).reshape(len(offsets), -1)
        return (flat @ self._flat).astype(np.float64)

    def means(self, counts: Array, offsets: Array) -> Array:
        solved = self._device.xp.linalg.solve(
            self.precisions(counts), self.pulls(offsets)[:, :, None]
        )
        return self._device.get(solved[:, :, 0]).astype(np.float32)
