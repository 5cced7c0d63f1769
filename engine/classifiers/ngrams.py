"""Token sequences as weighted n-gram vectors, and SVMs on them (§4.2, §5.8)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from engine.classifiers.linear import Linear, fit_svms
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.stored import stored

WEIGHT_LIMITS = (0.26, 1.28)
"""Times √vocabulary: the thesis's T2 = 40 and T1 = 200 at its 24,576 tokens."""


@dataclass(frozen=True, eq=False)
class Ngrams:
    """One recording's distinct n-grams, coded as integers, and their relative frequencies."""

    codes: Array
    shares: Array


def count_ngrams(tokens: Array, *, order: int, size: int, positions: Array | None = None) -> Ngrams:
    """Count the n-grams of (T,) tokens below `size`, or of (T, n) n-best tokens.

    An n-gram is counted only where its `positions` are consecutive, so none spans a pause.
    """
    windows = len(tokens) - order + 1
    if windows < 1:
        return Ngrams(np.empty(0, np.int64), np.empty(0, np.float32))
    choices = tokens.reshape(len(tokens), -1).astype(np.int64)
    codes = choices[:windows]
    for step in range(1, order):
        codes = (codes[:, :, None] * size + choices[step : step + windows, None]).reshape(
            windows, -1
        )
    if positions is not None:
        codes = codes[positions[order - 1 :] - positions[:windows] == order - 1]
    distinct, counts = np.unique(codes, return_counts=True)
    return Ngrams(distinct, (counts / max(codes.size, 1)).astype(np.float32))  # 4.1


@stored("ngram-svms")
@dataclass(frozen=True, eq=False)
class NgramSvms:
    vocabulary: Array
    """The sorted codes seen in training. Any other n-gram is dropped."""
    weights: Array
    """Equation 4.2."""
    power: float
    svms: Linear

    @classmethod
    def fit(
        cls,
        counts: Sequence[Ngrams],
        truth: Array,
        labels: int,
        *,
        cost: float,
        device: Device,
        power: float = 1.0,
    ) -> "NgramSvms":
        """A `power` under 1 compresses the weighted frequencies, then scales to unit length."""
        vocabulary, column = np.unique(
            np.concatenate([ngrams.codes for ngrams in counts]), return_inverse=True
        )
        shares = np.concatenate([ngrams.shares for ngrams in counts])
        overall = np.bincount(column, shares) / len(counts)
        limits = np.sqrt(len(vocabulary)) * np.array(WEIGHT_LIMITS)
        weights = np.clip(1 / np.sqrt(overall), *limits).astype(np.float32)  # 4.2
        vectors = _vectors(counts, vocabulary, weights, power)
        if vectors.nnz > 0.1 * np.prod(vectors.shape):
            vectors = vectors.toarray()
        svms = fit_svms(vectors, truth, labels, cost=cost, device=device)
        return cls(vocabulary, weights, power, svms)

    def score(self, counts: Sequence[Ngrams]) -> Array:
        """(recordings, labels), with NaN for a recording that has no n-gram."""
        scores = self.svms.score(_vectors(counts, self.vocabulary, self.weights, self.power))
        scores[[not len(ngrams.codes) for ngrams in counts]] = np.nan
        return scores


def _vectors(
    counts: Sequence[Ngrams], vocabulary: Array, weights: Array, power: float
) -> sparse.csr_array:
    columns, values = [], []
    for ngrams in counts:
        column = np.minimum(np.searchsorted(vocabulary, ngrams.codes), len(vocabulary) - 1)
        known = vocabulary[column] == ngrams.codes
        value = (ngrams.shares[known] * weights[column[known]]) ** np.float32(power)
        columns.append(column[known])
        values.append(value if power == 1 else value / np.linalg.norm(value))
    starts = np.cumsum([0, *map(len, columns)])
    return sparse.csr_array(
        (np.concatenate(values), np.concatenate(columns), starts), (len(counts), len(vocabulary))
    )
