"""Class-balanced ridge regression onto the labels: a linear classifier with a closed form."""

import numpy as np
from scipy.linalg import lapack

from engine.classifiers.linear import Linear
from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import Device
from engine.core.arrays import Array


def fit_ridge(
    vectors: Array | BlockMatrix, truth: Array, labels: int, *, penalty: float, device: Device
) -> Linear:
    """Minimise Σ wᵢ‖yᵢ − Wxᵢ − b‖² + λ‖W‖², with one-hot y and equal total weight for each label.

    λ is `penalty` times the rows' mean squared length.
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
        duals = _duals(rows.products(device), shares, roots, targets, penalty)
        sums = rows.combine(np.column_stack([shares, duals]))
        centre = sums[0]
        solution = sums[1:].T - np.outer(centre, duals.sum(axis=0))
    return Linear(np.ascontiguousarray(solution, np.float32), -centre @ solution)


def _duals(kernel: Array, shares: Array, roots: Array, targets: Array, penalty: float) -> Array:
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
