"""MAP adaptation of a background model (equations 5.8 to 5.11), and scoring with the result."""

from collections.abc import Collection, Sequence
from typing import Literal, TypeAlias

import numpy as np

from engine.compute import gaussians
from engine.compute.device import Device
from engine.core.arrays import Array, DeviceArray
from engine.gmm.mixture import Gmm, Statistics

Parameter: TypeAlias = Literal["means", "weights", "variances"]


def adapt(
    ubm: Gmm, statistics: Statistics, *, relevance: float, parameters: Collection[Parameter]
) -> Gmm:
    """Move each component towards its frames by α = n / (n + relevance)."""
    counts = statistics.counts.astype(np.float64)
    alpha = counts / (counts + relevance)
    total = counts[:, None] + relevance
    # α·E[x] + (1 − α)·μ, in a form that needs no division by a count of zero.
    first = (statistics.first + relevance * ubm.means) / total
    weights, variances = ubm.weights, ubm.variances
    means = first if "means" in parameters else ubm.means
    if "weights" in parameters and counts.sum():
        weights = alpha * counts / counts.sum() + (1 - alpha) * ubm.weights
        weights = weights / weights.sum()
    if "variances" in parameters:
        assert statistics.second is not None
        second = (statistics.second + relevance * (ubm.variances + ubm.means**2)) / total
        variances = np.maximum(second - 2 * means * first + means**2, ubm.variances / 100)
    return Gmm(weights, means, variances)


def mean_shift(ubm: Gmm, statistics: Statistics, *, relevance: float) -> Array:
    """(components, D) float32: the adapted means minus the UBM's, in standard deviations."""
    shift = ubm.offsets(statistics) / (statistics.counts[:, None] + relevance)
    return np.asarray(shift, np.float32)


class AdaptedModels:
    """Mixtures adapted from one background, laid out for top-N scoring (§5.4)."""

    def __init__(self, models: Sequence[Gmm], device: Device) -> None:
        self._device = device
        self._no_shift = device.xp.zeros((1, *models[0].means.shape), np.float32)
        self._arrays = (
            device.put(np.stack([gmm.means for gmm in models], axis=1)),
            device.put(np.stack([0.5 / gmm.variances for gmm in models], axis=1)),
            device.put(np.stack([gmm.log_constants for gmm in models], axis=1).astype(np.float32)),
        )

    def mean_log_likelihoods(
        self,
        recordings: Sequence[Array],
        shortlists: Sequence[Array],
        shifts: DeviceArray | None = None,
    ) -> Array:
        """(recordings, models) mean log likelihood per frame, over the UBM's best components.

        A recording's row of `shifts` is added to every model's means, to match its session.
        """
        shifts = self._no_shift if shifts is None else shifts
        sums = gaussians.shortlisted(recordings, shortlists, shifts, self._arrays, self._device)
        return np.asarray(sums / [[len(frames)] for frames in recordings])
