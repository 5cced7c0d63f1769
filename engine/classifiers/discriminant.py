"""Classifiers for short vectors, which model each label as a Gaussian with a shared covariance."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.covariance import oas

from engine.classifiers.linear import Linear, unit_length
from engine.core.arrays import Array
from engine.core.stored import stored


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
