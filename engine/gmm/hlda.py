"""Heteroscedastic linear discriminant analysis (§12.2): Kumar's model, by Gales's row updates.

After a square transform, each class is a diagonal Gaussian. The classes differ in the first
dimensions, which are kept, and are all alike in the rest. The transform maximises the likelihood.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from engine.core.arrays import Array
from engine.core.stored import stored

_RIDGE = 1e-5
"""Added to every variance, as a share of their mean, since some features may repeat others."""


@dataclass(frozen=True, eq=False)
class ClassCovariances:
    shares: Array
    """(classes,) each class's share of the frames."""
    within: Array
    """(classes, D, D)"""
    total: Array
    """(D, D)"""

    @classmethod
    def of(cls, moments: Array, smoothing: float) -> "ClassCovariances":
        """From `class_moments`. Each class gains `smoothing` frames of the classes' average."""
        moments = moments[moments[:, 0, 0] > 0]
        counts, scatters = moments[:, 0, 0], _scatter(moments)
        average = scatters.sum(axis=0) / counts.sum()
        within = (scatters + smoothing * average) / (counts + smoothing)[:, None, None]
        total = _scatter(moments.sum(axis=0)) / counts.sum()
        ridge = _RIDGE * max(total.diagonal().mean(), 1e-6) * np.eye(len(total))
        return cls(counts / counts.sum(), within + ridge, total + ridge)

    def variances(self, rows: Array) -> tuple[Array, Array]:
        """Along each row: (classes, rows) within the classes, and (rows,) in all."""
        within, total = (((rows @ c) * rows).sum(axis=-1) for c in (self.within, self.total))
        return within, total

    def log_likelihood(self, transform: Array, kept: int) -> float:
        """HLDA's objective: the log likelihood of a frame, without its constant."""
        within, total = self.variances(transform)
        spread = (self.shares @ np.log(within[:, :kept])).sum() + np.log(total[kept:]).sum()
        return float(np.linalg.slogdet(transform)[1] - spread / 2)


@stored("hlda")
@dataclass(frozen=True, eq=False)
class Hlda:
    projection: Array
    """(D, kept) float32. Each kept dimension has unit variance in the training frames."""

    @classmethod
    def fit(cls, classes: ClassCovariances, kept: int, iterations: int) -> "Hlda":
        rows = next(islice(transforms(classes, kept), iterations, None))[:kept]
        return cls((rows.T / np.sqrt(classes.variances(rows)[1])).astype(np.float32))

    def project(self, frames: Array) -> Array:
        return np.asarray(frames @ self.projection)


def class_moments(frames: Array, members: Array, classes: int) -> Array:
    """(classes, 1 + D, 1 + D): Σ [1, x]ᵀ[1, x] over each class's frames. They can be added."""
    moments = np.zeros((classes, 1 + frames.shape[1], 1 + frames.shape[1]))
    for index in np.unique(members):
        extended = np.insert(frames[members == index].astype(np.float64), 0, 1, axis=1)
        moments[index] = extended.T @ extended
    return moments


def transforms(classes: ClassCovariances, kept: int) -> Iterator[Array]:
    """Yield (D, D) transforms without end. None is less likely than the one before."""
    transform, total_inverse = _initial(classes), np.linalg.inv(classes.total)
    while True:
        yield transform.copy()
        # A row's variances depend on no other row, so one pass's can be taken together.
        weights = classes.shares[:, None] / classes.variances(transform[:kept])[0]
        inverses = np.linalg.inv(np.tensordot(weights.T, classes.within, axes=1))
        for row, unit in enumerate(np.eye(len(transform))):
            cofactors = np.linalg.solve(transform, unit)
            direction = (inverses[row] if row < kept else total_inverse) @ cofactors
            transform[row] = direction / np.sqrt(direction @ cofactors)


def _initial(classes: ClassCovariances) -> Array:
    """Directions in order of the classes' mean log variance, once all frames are whitened.

    Starting from LDA's would leave to chance the directions in which only variances differ.
    """
    whitening = np.linalg.inv(np.linalg.cholesky(classes.total))
    values, vectors = np.linalg.eigh(whitening @ classes.within @ whitening.T)
    logarithms = (vectors * np.log(values)[:, None]) @ vectors.transpose(0, 2, 1)
    _, directions = np.linalg.eigh(np.tensordot(classes.shares, logarithms, axes=1))
    return np.asarray(directions.T @ whitening)


def _scatter(moments: Array) -> Array:
    """(…, D, D) Σ (x − mean)ᵀ(x − mean)."""
    outer = moments[..., 1:, :1] * moments[..., :1, 1:]
    return np.asarray(moments[..., 1:, 1:] - outer / moments[..., :1, :1])
