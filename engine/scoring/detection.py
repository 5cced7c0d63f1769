"""Measures of detection (§2.2): is it this label, or one of the others?

Every recording is a target trial for its own label and a non-target trial for each other label.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import logsumexp, ndtri, xlogy

from engine.core.arrays import Array

_DET_POINTS = 150


def log_likelihood_ratios(log_probabilities: Array) -> Array:
    """(recordings, labels): each label's likelihood against the mean of the others'."""
    count = log_probabilities.shape[1]
    others = [logsumexp(np.delete(log_probabilities, i, axis=1), axis=1) for i in range(count)]
    # Rounding lets ratios that are equal in truth tie, whatever the order of their sums.
    return np.asarray(log_probabilities - np.column_stack(others) + np.log(count - 1)).round(12)


@dataclass(frozen=True)
class Roc:
    """The weight of target and of non-target trials at each step of rising score."""

    targets: Array
    others: Array

    def hull(self) -> "Roc":
        """The convex hull: steps pooled until the share of targets only rises (PAV)."""
        total = self.targets + self.others
        starts = isotonic_regression(self.targets / total, weights=total).blocks[:-1]
        return Roc(np.add.reduceat(self.targets, starts), np.add.reduceat(self.others, starts))

    def errors(self) -> tuple[Array, Array]:
        """Miss and false-alarm rates as the threshold rises past each step, from (0, 1)."""
        missed, rejected = (np.append(0.0, np.cumsum(w)) for w in (self.targets, self.others))
        return missed / missed[-1], 1 - rejected / rejected[-1]

    def eer(self) -> float:
        """The equal error rate, read from the convex hull."""
        misses, alarms = self.hull().errors()
        return float(np.interp(0.0, misses - alarms, misses))

    def min_cllr(self) -> float:
        """Cllr after the best monotonic recalibration of the same trials."""
        hull = self.hull()
        p, q = hull.targets / hull.targets.sum(), hull.others / hull.others.sum()
        return abs(float(np.sum(xlogy(p, p / (p + q)) + xlogy(q, q / (p + q))) / np.log(4)))

    def det(self) -> dict[str, list[float]]:
        """The DET curve, thinned to points that are evenly spaced along it on probit axes."""
        misses, alarms = self.errors()
        along = ndtri(misses.clip(1e-4, 1 - 1e-4)) - ndtri(alarms.clip(1e-4, 1 - 1e-4))
        if len(along) > _DET_POINTS:
            marks = np.searchsorted(along, np.linspace(along[0], along[-1], _DET_POINTS - 1))
            kept = np.unique(np.append(marks, len(along) - 1))
            misses, alarms = misses[kept], alarms[kept]
        return {"miss": misses.round(6).tolist(), "false_alarm": alarms.round(6).tolist()}


class DetectionTrials:
    """Log likelihood ratios and whether each is a target trial, both (recordings, trials).

    They are sorted once. The measures take a weight for each recording, so that a bootstrap
    resample needs no new sort.
    """

    def __init__(self, ratios: Array, is_target: Array) -> None:
        distinct, rank = np.unique(ratios.ravel(), return_inverse=True)
        targets = is_target.ravel()
        self._rows = np.repeat(np.arange(len(ratios)), ratios.shape[1])
        # Neighbouring scores that are all targets, or all not, make one straight step.
        kind = np.zeros(len(distinct), int)  # 1: targets only, 2: non-targets only, 3: both.
        kind[rank[targets]] += 1
        kind[rank[~targets]] += 2
        step = np.append(0, np.cumsum((kind[1:] != kind[:-1]) | (kind[1:] == 3)))
        self._cells = 2 * step[rank] + targets
        self._size = 2 * (int(step[-1]) + 1)
        losses = np.logaddexp(0, np.where(is_target, -ratios, ratios)) / np.log(2)
        sides = (is_target, ~is_target)
        self._losses = np.array([(losses * side).sum(axis=1) for side in sides])
        self._counts = np.array([side.sum(axis=1) for side in sides], float)

    def roc(self, weights: Array | None = None) -> Roc | None:
        """None unless there are trials of both kinds."""
        trial_weights = None if weights is None else weights[self._rows]
        steps = np.bincount(self._cells, trial_weights, self._size).reshape(-1, 2)
        others, targets = steps[steps[:, 0] + steps[:, 1] > 0].T
        return Roc(targets, others) if targets.any() and others.any() else None

    def eer(self, weights: Array | None = None) -> float | None:
        roc = self.roc(weights)
        return roc.eer() if roc else None

    def cllr(self, weights: Array | None = None) -> float | None:
        """The log-likelihood-ratio cost in bits, which is 1 if every log ratio is 0."""
        if weights is None:
            weights = np.ones(self._counts.shape[1])
        counts = self._counts @ weights
        return float(np.mean(self._losses @ weights / counts)) if counts.all() else None


def pooled_trials(ratios: Array, truth: Array) -> DetectionTrials:
    """All the trials under one threshold."""
    return DetectionTrials(ratios, truth[:, None] == np.arange(ratios.shape[1]))


def label_eers(ratios: Array, truth: Array) -> list[float | None]:
    """Each label's EER under a threshold of its own."""
    labels = range(ratios.shape[1])
    return [DetectionTrials(ratios[:, [i]], truth[:, None] == i).eer() for i in labels]


def average_cost(ratios: Array, truth: Array) -> float | None:
    """NIST's closed-set Cavg: equal costs, a target prior of ½, and so a threshold of 0."""
    present = np.unique(truth)
    count = len(present)
    if count < 2:
        return None
    accepted = np.array([(ratios[truth == label][:, present] > 0).mean(0) for label in present])
    misses = 1 - accepted.trace() / count
    alarms = (accepted.sum() - accepted.trace()) / (count * (count - 1))
    return float(misses + alarms) / 2
