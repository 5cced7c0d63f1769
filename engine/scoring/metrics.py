"""Measures of identification: which one of the labels is it?

Throughout, `log_probabilities` is (recordings, labels) under equal priors, and `truth` holds each
recording's label as a column index. A measure that is undefined is None, never NaN.
"""

from typing import Any

import numpy as np
from scipy.special import log_softmax

from engine.core.arrays import Array

_LEAST_LOG_PROBABILITY = -700.0  # About the smallest float64; keeps the cost of a zero finite.
_CALIBRATION_BINS = 10


def normalised(log_probabilities: Array) -> Array:
    """Finite float64 rows whose probabilities sum to one."""
    scores = np.asarray(log_probabilities, np.float64)
    if not np.isfinite(scores.max(axis=1)).all():
        raise ValueError("log probabilities hold NaN or +inf, or a row is all -inf")
    return np.asarray(np.maximum(log_softmax(scores, axis=1), _LEAST_LOG_PROBABILITY))


def confusion(truth: Array, answers: Array, labels: int, weights: Array | None = None) -> Array:
    """Counts, with a row for each true label and a column for each answer."""
    return np.bincount(truth * labels + answers, weights, labels**2).reshape(labels, labels)


def accuracy(matrix: Array) -> float | None:
    return float(matrix.trace() / matrix.sum()) if matrix.sum() else None


def recalls(matrix: Array) -> list[float | None]:
    return [float(row[i] / row.sum()) if row.sum() else None for i, row in enumerate(matrix)]


def unweighted_average_recall(matrix: Array) -> float | None:
    """The mean recall of the labels that have recordings."""
    totals = matrix.sum(axis=1)
    present = totals > 0
    return float(np.mean(matrix.diagonal()[present] / totals[present])) if present.any() else None


def cross_entropy(log_probabilities: Array, truth: Array) -> float:
    """In bits, with equal total weight for each label. Guessing costs log₂(labels)."""
    losses = -log_probabilities[np.arange(len(truth)), truth] / np.log(2)
    return float(np.average(losses, weights=_label_weights(truth)))


def calibration(log_probabilities: Array, truth: Array) -> list[dict[str, Any]]:
    """A reliability table: accuracy in each bin of the chosen label's probability.

    The probabilities assume equal priors, so each label carries the same total weight here.
    """
    confidence = np.exp(log_probabilities.max(axis=1))
    right = log_probabilities.argmax(axis=1) == truth
    weights = _label_weights(truth)
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return [
        {
            "low": index / _CALIBRATION_BINS,
            "high": (index + 1) / _CALIBRATION_BINS,
            "recordings": int(np.sum(inside := bins == index)),
            "confidence": float(np.average(confidence[inside], weights=weights[inside])),
            "accuracy": float(np.average(right[inside], weights=weights[inside])),
        }
        for index in np.unique(bins).tolist()
    ]


def _label_weights(truth: Array) -> Array:
    return np.asarray(1 / np.bincount(truth)[truth])
