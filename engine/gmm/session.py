"""Inter-session compensation (§5.7): estimating and removing a recording's session offset."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.compute import gaussians
from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import Device, once_per_device
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.factors import FactorPosterior, principal_loadings
from engine.gmm.mixture import Gmm, Statistics


@stored("session-subspace")
@dataclass(frozen=True, eq=False)
class SessionSubspace:
    ubm: Gmm
    loadings: Array
    """(components, D, eigenchannels): U, in the UBM's standard deviations."""

    @classmethod
    def fit(
        cls,
        ubm: Gmm,
        shifts: Callable[[slice], Array],
        truth: Array,
        eigenchannels: int,
        device: Device,
    ) -> "SessionSubspace":
        """`shifts` gives any slice of the (recordings, components, D) mean shifts."""
        shape = len(truth), ubm.means.size
        _, label, counts = np.unique(truth, return_inverse=True, return_counts=True)

        def flat(part: slice) -> Array:
            return shifts(part).reshape(-1, ubm.means.size)

        means = BlockMatrix(flat, *shape).combine(np.eye(len(counts))[label] / counts)  # 5.26
        sessions = BlockMatrix(lambda part: flat(part) - means[label[part]], *shape)
        loadings = principal_loadings(sessions, eigenchannels, device)
        return cls(ubm, loadings.reshape(*ubm.means.shape, -1))

    def _posterior(self, device: Device) -> FactorPosterior:
        return once_per_device(self, device, lambda: FactorPosterior(self.loadings, device))

    def factors(self, statistics: Statistics, device: Device) -> Array:
        """(eigenchannels,) the channel factors Xc, from `FactorPosterior` (equation 5.28)."""
        offsets = self.ubm.offsets(statistics)
        return np.asarray(self._posterior(device).means(statistics.counts[None], offsets[None])[0])

    def shift(self, factors: Array) -> Array:
        """(components, D) Ux, which the model domain adds to every model's means (5.25)."""
        flat = self.loadings.reshape(-1, len(factors)) @ factors
        return np.asarray(flat.reshape(self.ubm.means.shape) * self.ubm.deviations)

    def compensate(self, frames: Array, factors: Array, device: Device) -> Array:
        """Compensation in the feature domain (5.30): each frame minus Σᵢ γᵢ Uᵢx."""
        projection = self.ubm.projection(device)
        return np.asarray(
            frames - gaussians.expect(frames, projection, self.shift(factors), device)
        )
