"""What calibration and fusion aim at: the true labels of held-out speech, all weighing alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from engine.core.arrays import Array
from engine.core.stored import stored


@stored("targets")
@dataclass(frozen=True, eq=False)
class Targets:
    truth: Array
    speakers: Array
    """Each row's speaker, as a number."""
    labels: int

    def __getitem__(self, rows: Array) -> "Targets":
        return Targets(self.truth[rows], self.speakers[rows], self.labels)

    @cached_property
    def weights(self) -> Array:
        """Equal for each label, and summing to the number of independent cases.

        Those are the speakers, but fewer where a label's whole weight rests on a few.
        """
        present = np.unique(self.truth)
        each = [len(np.unique(self.speakers[self.truth == label])) for label in present]
        cases = min(len(present) ** 2 / np.sum(1 / np.array(each)), len(np.unique(self.speakers)))
        return np.asarray(cases / len(present) / np.bincount(self.truth)[self.truth])

    @cached_property
    def wanted(self) -> Array:
        """(rows, labels): just short of certain, after Platt, since few cases prove little."""
        doubt = 1 / (self.weights.sum() + 2)
        return np.asarray(np.eye(self.labels)[self.truth] * (1 - doubt) + doubt / self.labels)

    def cross_entropy(self, logits: Array) -> tuple[float, Array]:
        """The weighted loss of (rows, labels) logits, and its gradient."""
        logs, weights = log_softmax(logits, axis=1), self.weights[:, None]
        return -float((weights * self.wanted * logs).sum()), weights * (np.exp(logs) - self.wanted)
