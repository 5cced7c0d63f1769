"""The true labels of held-out speech, as the targets that calibration and fusion are fitted to."""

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
    """Each row's label, as an index."""
    speakers: Array
    """Each row's speaker, as a number."""
    labels: int

    def __getitem__(self, rows: Array) -> "Targets":
        return Targets(self.truth[rows], self.speakers[rows], self.labels)

    @cached_property
    def weights(self) -> Array:
        """Each row's weight. Labels have equal totals, which sum to the effective sample size.

        That is the number of speakers, or less where some label has few speakers.
        """
        present = np.unique(self.truth)
        counts = [len(np.unique(self.speakers[self.truth == label])) for label in present]
        size = min(len(present) ** 2 / np.sum(1 / np.array(counts)), len(np.unique(self.speakers)))
        return np.asarray(size / len(present) / np.bincount(self.truth)[self.truth])

    @cached_property
    def smoothed(self) -> Array:
        """(rows, labels): one-hot with Platt's smoothing, which is larger for few speakers."""
        mass = 1 / (self.weights.sum() + 2)
        return np.asarray(np.eye(self.labels)[self.truth] * (1 - mass) + mass / self.labels)

    def cross_entropy(self, logits: Array) -> tuple[float, Array]:
        """The weighted loss of (rows, labels) logits, and its gradient."""
        logs, weights, target = log_softmax(logits, axis=1), self.weights[:, None], self.smoothed
        return -float((weights * target * logs).sum()), weights * (np.exp(logs) - target)
