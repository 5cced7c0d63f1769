"""Inter-session compensation (§5.7): estimating and removing a recording's session offset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.compute import gaussians
from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import Device, once_per_device
from engine.core.arrays import Array, DeviceArray
from engine.core.stored import stored
from engine.gmm.factors import FactorPosterior, counts_and_offsets, principal_loadings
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

    def factors(self, statistics: Sequence[Statistics], device: Device) -> Array:
        """(recordings, eigenchannels) the channel factors Xc (equation 5.28)."""
        return self._posterior(device).means(*counts_and_offsets(self.ubm, statistics))

    def shifts(self, factors: Array, device: Device) -> DeviceArray:
        """(recordings, components, D) Ux, which the model domain adds to the means (5.25)."""
        return self._posterior(device).offsets(factors) * device.put(self.ubm.deviations)

    def compensate(
        self, recordings: Sequence[Array], factors: Array, device: Device
    ) -> list[Array]:
        """Compensation in the feature domain (5.30): each frame minus Σᵢ γᵢ Uᵢx."""
        shifts = self.shifts(factors, device)
        expected = gaussians.expect(recordings, self.ubm.projection(device), shifts, device)
        return [frames - offsets for frames, offsets in zip(recordings, expected, strict=True)]
