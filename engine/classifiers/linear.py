"""Linear classifiers: SVMs (§5.5), class-balanced ridge regression, and Gaussian back ends.

The first two take very long vectors, so they can be trained in the dual, from a kernel matrix.
The last takes short ones, and models each label as a Gaussian with a shared covariance.
In this package, `labels` is the number of labels and `truth` is each row's label as an index.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack
from sklearn.covariance import oas
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.corpus.recording import Recording

MOST_RECORDINGS = 15_000
MIN_LENGTH = 1e-12
"""The floor on a vector's length when it is normalised, to avoid dividing by zero."""
_BLOCK_ROWS = 256
_SHRINKAGE = 0.5


@stored("linear")
@dataclass(frozen=True, eq=False)
class Linear:
    weights: Array
    """(dimensions, labels)."""
    offsets: Array

    def score(self, vectors: Any) -> Array:
        """(rows, labels) from dense or sparse rows."""
        return np.asarray(vectors @ self.weights + self.offsets)


def unit_length(vectors: Array) -> Array:
    return np.asarray(
        vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), MIN_LENGTH)
    )


def column_moments(rows: Array) -> tuple[Array, Array]:
    """Each column's mean and deviation over the rows that have it; NaN where none has."""
    present = np.isfinite(rows)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(rows, axis=0) / present.sum(axis=0)
        return mean, np.sqrt(np.nansum((rows - mean) ** 2, axis=0) / present.sum(axis=0))


def principal_directions(vectors: Array, count: int) -> Array:
    """(count, width): the directions in which the rows have most energy."""
    width = vectors.shape[1]
    _, axes = linalg.eigh(vectors.T @ vectors, subset_by_index=[width - count, width - 1])
    return np.asarray(axes.T)


def whitening(residuals: Array) -> Array:
    """A (width, width) matrix that shrinks the directions in which these rows vary most.

    This is within-class covariance normalisation, with the correlations shrunk towards zero.
    """
    covariance = residuals.T @ residuals / len(residuals)
    spread = np.sqrt(covariance.diagonal())[:, None] + 1e-6
    identity = np.eye(len(spread), dtype=covariance.dtype)
    root = linalg.cholesky(covariance / spread / spread.T + _SHRINKAGE * identity)
    return np.asarray(linalg.solve_triangular(root, identity) / spread, np.float32)


def check_kernel_size(recordings: Sequence[Recording]) -> None:
    """Refuse a corpus whose kernel matrix, of every pair of recordings, would be too large."""
    count = sum(recording.split in (None, "train") for recording in recordings)
    if count > MOST_RECORDINGS:
        raise IsoglossError(
            f"It compares every pair of recordings, so it takes at most {MOST_RECORDINGS:,}, and "
            f"this corpus has {count:,}. Use fewer, or the recipe quick, which has no such limit."
        )


def svm_duals(kernel: Array, truth: Array, labels: int, cost: float) -> tuple[Array, Array]:
    """(rows, labels) αy and (labels,) offsets of equation 5.17, from the rows' inner products.

    The two classes of each SVM have equal total weight. `cost` is C for vectors whose mean squared
    distance from their centre is 1, so one value suits any kind of vector. This overwrites
    `kernel`, which may be most of the memory in use.
    """
    means = kernel.mean(axis=0)
    kernel -= means
    kernel -= (means - means.mean())[:, None]
    kernel /= (scale := max(float(kernel.trace()) / len(kernel), 1e-12))
    duals, offsets = np.zeros((len(truth), labels)), np.zeros(labels)
    for label in range(labels):
        svm = SVC(kernel="precomputed", C=cost, class_weight="balanced", tol=1e-4, cache_size=20)
        svm.fit(kernel, truth == label)
        duals[svm.support_, label] = svm.dual_coef_[0] / scale
        offsets[label] = svm.intercept_[0]
    return duals, offsets - means @ duals


def fit_svms(vectors: Any, truth: Array, labels: int, *, cost: float, device: Device) -> Linear:
    """Train an SVM for each label against the rest, on dense or sparse float32 rows."""
    if sparse.issparse(vectors):
        kernel, columns = np.empty((len(truth), len(truth))), vectors.T.tocsr()
        for rows in gen_batches(len(truth), _BLOCK_ROWS):
            kernel[rows] = (vectors[rows] @ columns).toarray()
    else:
        kernel = BlockMatrix.of(vectors).products(device)
    duals, offsets = svm_duals(kernel, truth, labels, cost)
    return Linear(np.asarray(vectors.T @ duals.astype(np.float32)), offsets)


def fit_ridge(
    vectors: Array | BlockMatrix,
    truth: Array,
    labels: int,
    *,
    penalty: float,
    device: Device,
    kernel: Array | None = None,
) -> Linear:
    """Minimise Σ wᵢ‖yᵢ − Wxᵢ − b‖² + λ‖W‖², with one-hot y and equal total weight for each label.

    λ is `penalty` times the rows' mean squared length. `kernel` is their Gram matrix, if it is
    already known, and is overwritten.
    """
    count = len(truth)
    weights = count / labels / np.bincount(truth, minlength=labels)[truth]
    roots, shares = np.sqrt(weights)[:, None], weights / count
    targets = (np.eye(labels)[truth] - 1 / labels) * roots
    if isinstance(vectors, np.ndarray) and vectors.shape[1] < count:
        centre = shares.astype(vectors.dtype) @ vectors
        strength = penalty * np.einsum("ij,ij->i", vectors, vectors).mean(dtype=float)
        design = (vectors - centre) * roots
        solution = _solve(design.T @ design, strength, design.T @ targets)
    else:
        rows = vectors if isinstance(vectors, BlockMatrix) else BlockMatrix.of(vectors)
        kernel = rows.products(device) if kernel is None else kernel
        duals = _ridge_duals(kernel, shares, roots, targets, penalty)
        sums = rows.combine(np.column_stack([shares, duals]))
        centre = sums[0]
        solution = sums[1:].T - np.outer(centre, duals.sum(axis=0))
    return Linear(np.ascontiguousarray(solution, np.float32), -centre @ solution)


def _ridge_duals(
    kernel: Array, shares: Array, roots: Array, targets: Array, penalty: float
) -> Array:
    """Solve in the dual. The kernel is changed in place: it may be most of the memory in use."""
    strength, means = penalty * kernel.diagonal().mean(), kernel @ shares
    kernel -= means
    kernel -= (means - means @ shares)[:, None]
    kernel *= roots
    kernel *= roots.T
    return np.asarray(_solve(kernel, strength, targets) * roots)


def _solve(gram: Array, strength: float, right: Array) -> Array:
    """(gram + λI)⁻¹ right. This overwrites `gram`, which `scipy.linalg.solve` would copy."""
    gram[np.diag_indices_from(gram)] += max(strength, 1e-12)
    size, _ = lapack.dsysv_lwork(len(gram))
    return np.asarray(lapack.dsysv(gram.T, right, lwork=int(size), overwrite_a=True)[2])


def fit_gaussians(vectors: Array, truth: Array, labels: int) -> Linear:
    """The scores are log likelihoods, without the term that all labels share."""
    means, covariance = _moments(vectors, truth, labels)
    weights = linalg.solve(covariance, means.T, assume_a="pos")
    return Linear(weights, -(means.T * weights).sum(axis=0) / 2)


@stored("discriminant")
@dataclass(frozen=True, eq=False)
class Discriminant:
    """Linear discriminant analysis, then the cosine to each label's mean."""

    projection: Linear
    targets: Array
    """(labels, labels − 1): each label's projected mean, at unit length."""

    @classmethod
    def fit(cls, vectors: Array, truth: Array, labels: int) -> "Discriminant":
        means, covariance = _moments(vectors, truth, labels)
        centre = means.mean(axis=0)
        _, directions = linalg.eigh((means - centre).T @ (means - centre), covariance)
        leading = directions[:, ::-1][:, : labels - 1]
        projection = Linear(leading, -centre @ leading)
        return cls(projection, unit_length(projection.score(means)))

    def score(self, vectors: Array) -> Array:
        projected = self.projection.score(vectors)
        if projected.shape[1] > 1:  # Two labels leave one dimension, where a cosine is only a sign.
            projected = unit_length(projected)
        return np.asarray(projected @ self.targets.T)


def _moments(vectors: Array, truth: Array, labels: int) -> tuple[Array, Array]:
    """Each label's mean, and the within-label covariance with oracle approximating shrinkage."""
    vectors = np.asarray(vectors, np.float64)
    centre = vectors.mean(axis=0)
    means = np.tile(centre, (labels, 1))  # A label with no rows keeps the overall mean.
    for label in np.unique(truth):
        means[label] = vectors[truth == label].mean(axis=0)
    covariance, _ = oas(vectors - means[truth], assume_centered=True)
    floor = 1e-4 * vectors.var(axis=0).mean() + 1e-12
    return means, covariance + floor * np.eye(len(centre))
