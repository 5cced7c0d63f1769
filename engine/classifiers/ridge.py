"""Class-balanced ridge regression onto the labels: a linear back end with a closed form."""

import numpy as np
from scipy.linalg import lapack

from engine.classifiers.linear import Linear
from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import Device
from engine.core.arrays import Array


def fit_ridge(
    vectors: Array | BlockMatrix, truth: Array, labels: int, *, penalty: float, device: Device
) -> Linear:
    """Minimise Σ wᵢ‖yᵢ − Wxᵢ − b‖² + λ‖W‖², with one-hot y and each label weighing the same.

    λ is `penalty` times the rows' mean squared length.
    """
    count = len(truth)
    weights = count / labels / np.bincount(truth, minlength=labels)[truth]
    roots, shares = np.sqrt(weights)[:, None], weights / count
    wanted = (np.eye(labels)[truth] - 1 / labels) * roots
    if isinstance(vectors, np.ndarray) and vectors.shape[1] < count:
        centre = shares.astype(vectors.dtype) @ vectors
        strength = penalty * np.einsum("ij,ij->i", vectors, vectors).mean(dtype=float)
        design = (vectors - centre) * roots
        solution = _solve(design.T @ design, strength, design.T @ wanted)
    else:
        rows = vectors if isinstance(vectors, BlockMatrix) else BlockMatrix.of(vectors)
        duals = _duals(rows.products(device), shares, roots, wanted, penalty)
        sums = rows.combine(np.column_stack([shares, duals]))
        centre = sums[0]
        solution = sums[1:].T - np.outer(centre, duals.sum(axis=0))
    return Linear(np.ascontiguousarray(solution, np.float32), -centre @ solution)


def _duals(kernel: Array, shares: Array, roots: Array, wanted: Array, penalty: float) -> Array:
    """The kernel is centred and weighted in place, since it may be most of the memory in use."""
    strength, means = penalty * kernel.diagonal().mean(), kernel @ shares
    kernel -= means
    kernel -= (means - means @ shares)[:, None]
    kernel *= roots
    kernel *= roots.T
    return np.asarray(_solve(kernel, strength, wanted) * roots)


def _solve(products: Array, strength: float, right: Array) -> Array:
    """(products + λI)⁻¹ right, overwriting `products`, which `scipy.linalg.solve` would copy."""
    products[np.diag_indices_from(products)] += max(strength, 1e-12)
    size, _ = lapack.dsysv_lwork(len(products))
    return np.asarray(lapack.dsysv(products.T, right, lwork=int(size), overwrite_a=True)[2])
