"""Calibration: one system's scores as log probabilities under equal priors, given the duration."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from engine.core.arrays import Array
from engine.core.stored import stored
from engine.scoring.normalisation import NormalisationMethod, Normaliser

OFFSET_PRIOR = 0.3
"""The standard deviation, in nats, of the prior on a label's offset."""
_GROWTH_PRIOR = 0.5
_ROUNDING = 1e-10
_LEAST_SCALE, _MOST_SCALE = 0.01, 100.0


@stored("targets")
@dataclass(frozen=True, eq=False)
class Targets:
    """The true labels of held-out speech, which calibration and fusion are fitted to."""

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


@dataclass(frozen=True, eq=False)
class TargetsNear(Targets):
    """Targets in which a row counts by how near it is to one duration. Labels keep their totals."""

    nearness: Array

    @cached_property
    def weights(self) -> Array:
        plain = Targets(self.truth, self.speakers, self.labels).weights
        totals = [np.bincount(self.truth, w)[self.truth] for w in (plain, plain * self.nearness)]
        return np.asarray(plain * self.nearness * totals[0] / totals[1])


def nearness(seconds: Array, wanted: float) -> Array:
    """From 1 where a duration is the wanted one, to 0.6 at twice or half of it, and then less."""
    logs = _log(seconds)
    return np.asarray(np.exp(-((logs - np.clip(np.log(wanted), logs.min(), logs.max())) ** 2)))


@stored("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """logits = scale · e^(growth · u) · (scores − centre(u)) + offsets, for log duration u.

    Duration only scales the scores. It is never used as evidence for a label.
    """

    normaliser: Normaliser
    durations: Array
    """The minimum, mean and maximum log duration of the speech that it was fitted on."""
    centre: Array
    """(2, labels): the mean score at the mean duration, and its slope."""
    scale: float
    growth: float
    offsets: Array

    @classmethod
    def fit(
        cls, scores: Array, seconds: Array, targets: Targets, method: NormalisationMethod
    ) -> Self:
        normaliser = Normaliser.fit(method, scores, targets.truth)
        logs = _log(seconds)
        durations = np.array([logs.min(), np.average(logs, weights=targets.weights), logs.max()])
        u = logs - durations[1]
        rounding = _ROUNDING * np.abs(scores := normaliser.apply(scores)).max()
        scores = _centred(scores)
        # The 1 is a ridge on the slope, for when durations hardly differ.
        slope = (targets.weights * u) @ scores / (targets.weights @ u**2 + 1)
        centre = np.stack([np.average(scores, axis=0, weights=targets.weights), slope])
        scores = scores - centre[0] - u[:, None] * slope
        # If the held-out scores never varied, the scale becomes 0 and later scores are ignored.
        spread = float(scores.std()) if scores.std() > rounding else np.inf

        def loss(x: Array) -> tuple[float, Array]:
            scaled = np.exp(x[0] + x[1] * u)[:, None] * scores / spread
            value, gradient = targets.cross_entropy(scaled + x[2:])
            by_row = (gradient * scaled).sum(axis=1)
            prior = np.r_[0, x[1] / _GROWTH_PRIOR**2, x[2:] / OFFSET_PRIOR**2]
            return value + prior @ x / 2, np.r_[by_row.sum(), by_row @ u, gradient.sum(0)] + prior

        bounds = [np.log([_LEAST_SCALE, _MOST_SCALE]), (-2, 2), *[(None, None)] * targets.labels]
        x = minimise(loss, np.zeros(2 + targets.labels), bounds)
        return cls(normaliser, durations, centre, float(np.exp(x[0]) / spread), float(x[1]), x[2:])

    def apply(self, scores: Array, seconds: Array) -> Array:
        logs, (least, mean, most) = _log(seconds), self.durations
        u = np.clip(logs, least, most)[:, None] - mean
        # Below the shortest duration in training, the scale shrinks in proportion to the duration.
        factor = np.exp(self.growth * u + np.minimum(logs - least, 0)[:, None])
        scores = _centred(self.normaliser.apply(scores)) - self.centre[0] - u * self.centre[1]
        return np.asarray(log_softmax(self.scale * factor * scores + self.offsets, axis=1))


def minimise(loss: object, start: Array, bounds: object) -> Array:
    """L-BFGS, to a tolerance so tight that rounding in the scores does not show in the result."""
    options = {"ftol": 1e-13, "gtol": 1e-7, "maxiter": 500}
    result = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options=options)
    return np.asarray(result.x)


def _log(seconds: Array) -> Array:
    return np.asarray(np.log(np.maximum(seconds, 0.1)))


def _centred(scores: Array) -> Array:
    return np.asarray(scores - scores.mean(axis=1, keepdims=True))
