"""The total-variability model, whose factors are i-vectors (Dehak et al. 2011)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import BATCH_ITEMS, Device, once_per_device
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.adaptation import mean_shift
from engine.gmm.factors import FactorPosterior, counts_and_offsets, principal_loadings
from engine.gmm.mixture import Gmm, Statistics

_BATCH = 64
_START_RELEVANCE = 4.0
_START_RECORDINGS = 1000


@stored("total-variability")
@dataclass(frozen=True, eq=False)
class TotalVariability:
    ubm: Gmm
    loadings: Array
    """(components, D, rank): T, in the UBM's standard deviations."""

    @classmethod
    def fit(
        cls, ubm: Gmm, statistics: Sequence[Statistics], rank: int, iterations: int, device: Device
    ) -> "TotalVariability":
        """Start from the supervectors' principal components, and refine them by EM."""
        sample = statistics[:: -(-len(statistics) // _START_RECORDINGS)]

        def shifts(part: slice) -> Array:
            block = [mean_shift(ubm, sums, relevance=_START_RELEVANCE) for sums in sample[part]]
            return np.stack(block).reshape(len(block), -1)

        rows = BlockMatrix(shifts, len(sample), ubm.means.size)
        model = cls(ubm, principal_loadings(rows, rank, device).reshape(*ubm.means.shape, -1))
        for _ in range(iterations):
            model = model._em_step(statistics, device)
        return model

    def ivectors(self, statistics: Sequence[Statistics], device: Device) -> Array:
        """(recordings, rank)."""
        posterior = once_per_device(self, device, lambda: FactorPosterior(self.loadings, device))
        apply = device.map if device.is_cpu else map
        batches = self._batches(statistics, device)
        return np.concatenate(list(apply(lambda batch: posterior.means(*batch), batches)))

    def _em_step(self, statistics: Sequence[Statistics], device: Device) -> "TotalVariability":
        xp, posterior = device.xp, FactorPosterior(self.loadings, device)
        components, dimensions, rank = self.loadings.shape
        second = xp.zeros((components, rank * rank), np.float32)
        cross = xp.zeros((components * dimensions, rank), np.float32)
        prior, component_blocks = xp.zeros((rank, rank)), posterior.component_blocks(rank * rank)
        for batch in self._batches(statistics, device):
            counts, offsets = map(device.put, batch)
            covariances = xp.linalg.inv(posterior.precisions(counts))
            means = covariances @ posterior.projected_offsets(offsets)[:, :, None]
            moments = covariances + means @ means.transpose(0, 2, 1)
            prior += moments.sum(axis=0)
            single, n = moments.reshape(len(counts), -1).astype(np.float32), counts.T
            for part in component_blocks:
                second[part] += n[part] @ single
            flat = offsets.reshape(len(counts), -1)
            cross += flat.T @ means[:, :, 0].astype(np.float32)
        # Minimum divergence: rescale so that the factors' prior is again standard normal.
        rescaling = xp.linalg.cholesky(prior / len(statistics)).astype(np.float32)
        loadings = cross.reshape(components, dimensions, rank)
        for part in component_blocks:
            # The ridge keeps a component that hardly any frame reached from blowing up.
            systems = second[part].reshape(-1, rank, rank) + xp.eye(rank, dtype=np.float32)
            solved = xp.linalg.solve(systems, loadings[part].transpose(0, 2, 1))
            loadings[part] = solved.transpose(0, 2, 1) @ rescaling
        return TotalVariability(self.ubm, device.get(loadings))

    def _batches(
        self, statistics: Sequence[Statistics], device: Device
    ) -> Iterator[tuple[Array, Array]]:
        """Counts and offsets. A GPU takes more recordings at once, where they fit a tile."""
        fitting = min(
            BATCH_ITEMS, device.tile // max(self.loadings.shape[2] ** 2, self.ubm.means.size)
        )
        size = _BATCH if device.is_cpu else max(_BATCH, fitting)
        for start in range(0, len(statistics), size):
            yield counts_and_offsets(self.ubm, statistics[start : start + size])
