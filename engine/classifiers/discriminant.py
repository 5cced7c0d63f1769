"""Back ends for short vectors, which take each label as a Gaussian with one shared covariance."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.covariance import oas

from engine.classifiers.linear import Linear, unit_length
from engine.core.arrays import Array
from engine.core.stored import stored


def fit_gaussians(vectors: Array, truth: Array, labels: int) -> Linear:
    """Log likelihoods, less what is the same for every label."""
    means, covariance = _moments(vectors, truth, labels)
    weights = linalg.solve(covariance, means.T, assume_a="pos")
    return Linear(weights, -(means.T * weights).sum(axis=0) / 2)


@stored("discriminant")
@dataclass(frozen=True, eq=False)
class Discriminant:
    """Linear discriminant analysis, then the cosine to each label's mean."""

    projection: Linear
    targets: Array

    @classmethod
    def fit(cls, vectors: Array, truth: Array, labels: int) -> "Discriminant":
        means, covariance = _moments(vectors, truth, labels)
        centre = means.mean(axis=0)
        _, directions = linalg.eigh((means - centre).T @ (means - centre), covariance)
        kept = directions[:, ::-1][:, : labels - 1]
        projection = Linear(kept, -centre @ kept)
        return cls(projection, unit_length(projection.score(means)))

    def score(self, vectors: Array) -> Array:
        projected = self.projection.score(vectors)
        # Two labels leave one dimension, in which a cosine would be only a sign.
        return np.asarray(
            (unit_length(projected) if projected.shape[1] > 1 else projected) @ self.targets.T
        )


def _moments(vectors: Array, truth: Array, labels: int) -> tuple[Array, Array]:
    """Each label's mean, and the covariance within labels, shrunk as far as the data call for."""
    vectors = np.asarray(vectors, np.float64)
    centre = vectors.mean(axis=0)
    means = np.stack(
        [
            vectors[truth == label].mean(axis=0) if label in truth else centre
            for label in range(labels)
        ]
    )
    covariance, _ = oas(vectors - means[truth], assume_centered=True)
    floor = 1e-4 * vectors.var(axis=0).mean() + 1e-12
    return means, covariance + floor * np.eye(len(centre))
