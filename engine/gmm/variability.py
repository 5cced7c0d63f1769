"""The total-variability model, whose factors are i-vectors (Dehak et al. 2011)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.compute.block_matrix import Rows
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.adaptation import mean_shift
from engine.gmm.factors import Posterior, principal_loadings
from engine.gmm.mixture import Gmm, Statistics

_BATCH = 64
_START_RELEVANCE = 4.0
_START_RECORDINGS = 1000


@stored("total-variability")
@dataclass(frozen=True, eq=False)
class TotalVariability:
    ubm: Gmm
    loadings: Array
    """(components, D, rank): T, in the background's deviations."""

    @classmethod
    def fit(
        cls, ubm: Gmm, statistics: Sequence[Statistics], rank: int, iterations: int, device: Device
    ) -> "TotalVariability":
        """Start from the supervectors' principal components, and refine them by EM."""
        sample = statistics[:: -(-len(statistics) // _START_RECORDINGS)]

        def shifts(part: slice) -> Array:
            each = [mean_shift(ubm, one, relevance=_START_RELEVANCE) for one in sample[part]]
            return np.stack(each).reshape(len(each), -1)

        rows = Rows(shifts, len(sample), ubm.means.size)
        model = cls(ubm, principal_loadings(rows, rank, device).reshape(*ubm.means.shape, -1))
        for _ in range(iterations):
            model = model._improved(statistics, device)
        return model

    def ivectors(self, statistics: Sequence[Statistics], device: Device) -> Array:
        """(recordings, rank)."""
        posterior = Posterior(self.loadings, device)
        batches = device.map(lambda batch: posterior.means(*batch), self._batches(statistics))
        return np.concatenate(list(batches))

    def _improved(self, statistics: Sequence[Statistics], device: Device) -> "TotalVariability":
        xp, posterior = device.xp, Posterior(self.loadings, device)
        components, dimensions, rank = self.loadings.shape
        second = xp.zeros((components, rank * rank), np.float32)
        cross = xp.zeros((components * dimensions, rank), np.float32)
        prior, parts = xp.zeros((rank, rank)), posterior.parts(rank * rank)
        for counts, offsets in self._batches(statistics):
            covariances = xp.linalg.inv(posterior.precisions(counts))
            means = covariances @ posterior.pulls(offsets)[:, :, None]
            moments = covariances + means @ means.transpose(0, 2, 1)
            prior += moments.sum(axis=0)
            single, n = moments.reshape(len(counts), -1).astype(np.float32), device.put(counts).T
            for part in parts:
                second[part] += n[part] @ single
            flat = device.put(offsets).reshape(len(counts), -1)
            cross += flat.T @ means[:, :, 0].astype(np.float32)
        # Minimum divergence: rescale so that the factors' prior is again standard normal.
        rescaling = xp.linalg.cholesky(prior / len(statistics)).astype(np.float32)
        loadings = cross.reshape(components, dimensions, rank)
        for part in parts:
            # The ridge keeps a component that hardly any frame reached from blowing up.
            systems = second[part].reshape(-1, rank, rank) + xp.eye(rank, dtype=np.float32)
            solved = xp.linalg.solve(systems, loadings[part].transpose(0, 2, 1))
            loadings[part] = solved.transpose(0, 2, 1) @ rescaling
        return TotalVariability(self.ubm, device.get(loadings))

    def _batches(self, statistics: Sequence[Statistics]) -> Iterator[tuple[Array, Array]]:
        for start in range(0, len(statistics), _BATCH):
            batch = statistics[start : start + _BATCH]
            counts = np.stack([one.counts for one in batch]).astype(np.float32)
            yield counts, np.stack([self.ubm.offsets(one) for one in batch])
