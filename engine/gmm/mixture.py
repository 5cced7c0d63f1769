"""A mixture of diagonal Gaussians (equations 5.1 to 5.3), and the statistics of frames under it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.compute import gaussians
from engine.compute.device import Device, once_per_device
from engine.core.arrays import Array, DeviceArray
from engine.core.stored import stored


@dataclass(frozen=True, eq=False)
class Statistics:
    """Sums over frames, weighted by each component's posterior. They can be added together."""

    counts: Array
    """(components,) Σγ."""
    first: Array
    """(components, D) Σγx."""
    second: Array | None
    """(components, D) Σγx², where it was asked for."""
    log_likelihood: float

    def __add__(self, other: "Statistics") -> "Statistics":
        second = None if self.second is None or other.second is None else self.second + other.second
        return Statistics(
            np.add(self.counts, other.counts, dtype=np.float64),
            np.add(self.first, other.first, dtype=np.float64),
            second,
            self.log_likelihood + other.log_likelihood,
        )

    @property
    def nbytes(self) -> int:
        return self.counts.nbytes + self.first.nbytes * (1 if self.second is None else 2)


@stored("gmm")
@dataclass(frozen=True, eq=False)
class Gmm:
    weights: Array
    """(components,)"""
    means: Array
    """(components, D)"""
    variances: Array
    """(components, D)"""

    def __post_init__(self) -> None:
        for name in ("weights", "means", "variances"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), np.float32))

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def deviations(self) -> Array:
        return np.asarray(np.sqrt(self.variances))

    @property
    def log_constants(self) -> Array:
        """(components,) the log of each weight over its Gaussian's normaliser."""
        volumes = np.log(2 * np.pi * self.variances.astype(np.float64)).sum(axis=1)
        return np.asarray(np.log(np.maximum(self.weights, 1e-30)) - volumes / 2)

    @property
    def matrix(self) -> Array:
        """(1 + 2D, components), such that [1, x, x²] times it is log(weight × density)."""
        precisions = 1 / self.variances.astype(np.float64)
        linear = self.means * precisions
        constants = self.log_constants - np.einsum("ij,ij->i", linear, self.means) / 2
        return np.column_stack([constants, linear, precisions / -2]).T

    def projection(self, device: Device) -> gaussians.Projection:
        return once_per_device(self, device, lambda: gaussians.Projection.of(self.matrix, device))

    def statistics(self, frames: DeviceArray, device: Device, *, order: int = 2) -> Statistics:
        return self.total_statistics([frames], device, order=order)

    def total_statistics(
        self, pieces: Iterable[DeviceArray], device: Device, *, order: int = 2
    ) -> Statistics:
        return self._named(
            *gaussians.accumulate(pieces, self.projection(device), device, order=order)
        )

    def statistics_of_each(
        self, recordings: Sequence[Array], device: Device, *, order: int
    ) -> list[Statistics]:
        """In float32, for keeping one for every recording."""
        results = gaussians.accumulate_each(
            recordings, self.projection(device), device, order=order
        )
        return [self._named(*result) for result in results]

    def _named(self, sums: Array, log_likelihood: float) -> Statistics:
        split = 1 + self.means.shape[1]
        second = sums[:, split:] if sums.shape[1] > split else None
        return Statistics(sums[:, 0], sums[:, 1:split], second, log_likelihood)

    def log_likelihoods(self, frames: DeviceArray, device: Device) -> Array:
        return gaussians.log_likelihoods(frames, self.projection(device), device)

    def posteriors(self, frames: DeviceArray, device: Device) -> Array:
        """(frames, components), for a small mixture."""
        identity = np.eye(len(self))[None]
        return gaussians.expect([frames], self.projection(device), identity, device)[0]

    def best(self, frames: DeviceArray, count: int, device: Device) -> Array:
        """(frames, count): each frame's likeliest components, best first."""
        return gaussians.best(frames, self.projection(device), count, device)

    def offsets(self, statistics: Statistics) -> Array:
        """(components, D) Σγ(x − μ)/σ: the centred and whitened first-order statistics."""
        centred = statistics.first - statistics.counts[:, None] * self.means
        return np.asarray(centred / self.deviations, np.float32)


def concatenate(mixtures: Sequence[Gmm]) -> Gmm:
    """The Multi-Language Model (5.31): all the components, with equal weight for each mixture."""
    return Gmm(
        np.concatenate([gmm.weights for gmm in mixtures]) / len(mixtures),
        np.concatenate([gmm.means for gmm in mixtures]),
        np.concatenate([gmm.variances for gmm in mixtures]),
    )
