"""One-against-the-rest linear SVMs (§5.5), trained in the dual, since the vectors are very long.

In this package, `labels` is the number of labels and `truth` is each row's label as an index.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.corpus.recording import Recording

MOST_RECORDINGS = 15_000
SHORTEST = 1e-12
"""The floor on a vector's length when it is normalised, to avoid dividing by zero."""
_BLOCK_ROWS = 256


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
        vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), SHORTEST)
    )


def check_count(recordings: Sequence[Recording]) -> None:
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
    """Train an SVM for each label on dense or sparse float32 rows."""
    if sparse.issparse(vectors):
        kernel, columns = np.empty((len(truth), len(truth))), vectors.T.tocsr()
        for rows in gen_batches(len(truth), _BLOCK_ROWS):
            kernel[rows] = (vectors[rows] @ columns).toarray()
    else:
        kernel = BlockMatrix.of(vectors).products(device)
    duals, offsets = svm_duals(kernel, truth, labels, cost)
    return Linear(np.asarray(vectors.T @ duals.astype(np.float32)), offsets)
