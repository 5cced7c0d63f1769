"""Score normalisation (§5.9). The other labels' models serve as the impostor cohort."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import logsumexp

from engine.core.arrays import Array
from engine.core.stored import stored

NormalisationMethod: TypeAlias = Literal["none", "z", "t", "zt", "llr", "max"]


@stored("normaliser")
@dataclass(frozen=True, eq=False)
class Normaliser:
    method: NormalisationMethod
    means: Array
    """The mean of each label's scores on held-out recordings of the other labels."""
    deviations: Array

    @classmethod
    def fit(cls, method: NormalisationMethod, scores: Array, truth: Array) -> "Normaliser":
        impostors = [scores[truth != label, label] for label in range(scores.shape[1])]
        means = np.array([column.mean() if len(column) else 0.0 for column in impostors])
        deviations = np.array([column.std() if len(column) else 0.0 for column in impostors])
        return cls(method, means, np.where(deviations > 1e-12, deviations, 1.0))

    def apply(self, scores: Array) -> Array:
        """(recordings, labels) in and out."""
        if self.method in ("z", "zt"):
            scores = (scores - self.means) / self.deviations  # 5.32
        if self.method in ("none", "z"):
            return scores
        labels = scores.shape[1]
        cohort = scores[:, [np.delete(np.arange(labels), label) for label in range(labels)]]
        if self.method == "llr":  # 5.33
            return np.asarray(scores - logsumexp(cohort, axis=2) + np.log(labels - 1))
        if self.method == "max":  # 5.34
            return np.asarray(scores - cohort.max(axis=2))
        # T-norm. With a cohort of one or two, the deviation is too often near zero to divide by.
        spread = np.maximum(cohort.std(axis=2), 1e-12) if labels > 3 else 1.0
        return np.asarray((scores - cohort.mean(axis=2)) / spread)
