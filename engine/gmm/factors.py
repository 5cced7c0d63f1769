"""Factor analysis (equations 5.28 and 5.29), shared by session compensation and i-vectors.

Both model a recording's means as the UBM's plus `loadings` times a few factors with a standard
normal prior. Loadings are (components, D, rank), in the UBM's standard deviations.
"""

from collections.abc import Sequence

import numpy as np

from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import Device
from engine.core.arrays import Array, DeviceArray
from engine.gmm.mixture import Gmm, Statistics

_MOST_PRECOMPUTED = 3 << 26
"""0.8 GB of float32, which holds the thesis's 2,048 components and 400 eigenchannels."""


def principal_loadings(rows: BlockMatrix, rank: int, device: Device) -> Array:
    """(columns, ≤ rank): the principal components of centred rows, each scaled by √eigenvalue.

    They come from the rows × rows Gram matrix, which is far smaller than the supervectors'
    covariance. Directions in which the rows do not vary are left out.
    """
    values, vectors = device.xp.linalg.eigh(device.put(rows.products(device)))
    spectrum = device.get(values)
    kept = max(1, min(rank, int(np.sum(spectrum > 1e-5 * spectrum[-1]))))
    leading = device.get(vectors)[:, ::-1][:, :kept]
    return np.ascontiguousarray(rows.combine(leading / np.sqrt(len(rows))).T)


def counts_and_offsets(ubm: Gmm, statistics: Sequence[Statistics]) -> tuple[Array, Array]:
    """What `FactorPosterior` reads: (recordings, components) and (recordings, components, D)."""
    counts = np.stack([sums.counts for sums in statistics]).astype(np.float32)
    return counts, np.stack([ubm.offsets(sums) for sums in statistics])


class FactorPosterior:
    """Estimates a recording's factors from its statistics, with a standard normal prior.

    Equation 5.28, in `means`:      Xc = A⁻¹ Σᵢ Uᵢᵀ fᵢ, where fᵢ = Σₜ γᵢ(t) (xₜ − μᵢ) / σᵢ
    Equation 5.29, in `precisions`:  A = I + Σᵢ nᵢ UᵢᵀUᵢ, where nᵢ = Σₜ γᵢ(t)
    """

    def __init__(self, loadings: Array, device: Device) -> None:
        self._device, self._loadings = device, device.put(loadings)
        components, dimensions, self._rank = loadings.shape
        self._flat = self._loadings.reshape(components * dimensions, self._rank)
        # Precomputing each UᵢᵀUᵢ's upper triangle makes `precisions` D times faster.
        self._products: DeviceArray | None = None
        rows, columns = np.triu_indices(self._rank)
        values = components * len(rows)
        # On a GPU, training needs twice as much again for its own sums.
        if values <= _MOST_PRECOMPUTED or device.has_room(3 * 4 * values):
            triangle_index = np.empty((self._rank, self._rank), np.intp)
            triangle_index[rows, columns] = triangle_index[columns, rows] = np.arange(len(rows))
            self._triangle_index, upper = (
                device.put(triangle_index),
                device.put(rows * self._rank + columns),
            )
            self._products = device.xp.empty((components, len(rows)), np.float32)
            for part in self.component_blocks(self._rank**2):
                products = self._loadings[part].transpose(0, 2, 1) @ self._loadings[part]
                self._products[part] = products.reshape(len(products), -1).take(upper, axis=1)

    def precisions(self, counts: DeviceArray) -> DeviceArray:
        """A of equation 5.29, (recordings, rank, rank), from (recordings, components) counts."""
        xp, n = self._device.xp, self._device.put(counts).astype(np.float32, copy=False)
        if self._products is not None:
            return (n @ self._products).take(self._triangle_index, axis=1) + xp.eye(self._rank)
        sums = xp.zeros((len(n), self._rank, self._rank))
        for part in self.component_blocks(self._loadings[0].size):
            for index, roots in enumerate(xp.sqrt(n[:, part])):
                weighted = (self._loadings[part] * roots[:, None, None]).reshape(-1, self._rank)
                sums[index] += weighted.T @ weighted
        return sums + xp.eye(self._rank)

    def component_blocks(self, size: int) -> list[slice]:
        """Blocks of components that fill a few tiles, at `size` values each."""
        return self._device.runs(len(self._loadings), -(-size // 4))

    def projected_offsets(self, offsets: DeviceArray) -> DeviceArray:
        """Σᵢ Uᵢᵀ fᵢ, (recordings, rank), from (recordings, components, D) offsets."""
        flat = self._device.put(offsets).reshape(len(offsets), -1)
        return (flat @ self._flat).astype(np.float64)

    def means(self, counts: Array, offsets: Array) -> Array:
        """Xc of equation 5.28, (recordings, rank)."""
        xp, b = self._device.xp, self.projected_offsets(offsets)[:, :, None]
        # A CPU's tile is sized to its cache, but reading the products once a run costs more.
        runs = [slice(None)] if self._device.is_cpu else self._device.runs(len(b), self._rank**2)
        x = xp.concatenate([xp.linalg.solve(self.precisions(counts[run]), b[run]) for run in runs])
        return self._device.get(x[:, :, 0]).astype(np.float32)

    def offsets(self, factors: Array) -> DeviceArray:
        """Ux, (recordings, components, D), from (recordings, rank) factors."""
        flat = self._device.put(np.asarray(factors, np.float32)) @ self._flat.T
        return flat.reshape(len(factors), *self._loadings.shape[:2])
