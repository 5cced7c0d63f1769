"""One system's scores as log probabilities under equal priors, given how much speech it heard."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from engine.core.arrays import Array
from engine.core.stored import stored
from engine.scoring.normalisation import Method, Normaliser
from engine.scoring.targets import Targets

OFFSET_PRIOR = 0.3
"""The standard deviation, in nats, expected of a label's offset."""
_GROWTH_PRIOR = 0.5
_ROUNDING = 1e-10
_LEAST_SCALE, _MOST_SCALE = 0.01, 100.0


@stored("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """logits = scale · e^(growth · u) · (scores − centre(u)) + offsets, for log duration u.

    Duration changes how far the scores are trusted. It is no evidence for any label.
    """

    normaliser: Normaliser
    durations: Array
    """The least, mean and greatest log seconds that it was fitted on."""
    centre: Array
    """(2, labels): the mean score at the mean duration, and its slope."""
    scale: float
    growth: float
    offsets: Array

    @classmethod
    def fit(cls, scores: Array, seconds: Array, targets: Targets, method: Method) -> "Calibration":
        normaliser = Normaliser.fit(method, scores, targets.truth)
        logs = _log(seconds)
        durations = np.array([logs.min(), np.average(logs, weights=targets.weights), logs.max()])
        u = logs - durations[1]
        rounding = _ROUNDING * np.abs(scores := normaliser.apply(scores)).max()
        scores = _relative(scores)
        # The 1 is a ridge on the slope, for when durations hardly differ.
        slope = (targets.weights * u) @ scores / (targets.weights @ u**2 + 1)
        centre = np.stack([np.average(scores, axis=0, weights=targets.weights), slope])
        scores = scores - centre[0] - u[:, None] * slope
        # Scores that never varied give no measure of how far to trust one that does.
        spread = float(scores.std()) if scores.std() > rounding else np.inf

        def loss(x: Array) -> tuple[float, Array]:
            scaled = np.exp(x[0] + x[1] * u)[:, None] * scores / spread
            value, gradient = targets.cross_entropy(scaled + x[2:])
            along = (gradient * scaled).sum(axis=1)
            prior = np.r_[0, x[1] / _GROWTH_PRIOR**2, x[2:] / OFFSET_PRIOR**2]
            return value + prior @ x / 2, np.r_[along.sum(), along @ u, gradient.sum(0)] + prior

        bounds = [np.log([_LEAST_SCALE, _MOST_SCALE]), (-2, 2), *[(None, None)] * targets.labels]
        x = minimise(loss, np.zeros(2 + targets.labels), bounds)
        return cls(normaliser, durations, centre, float(np.exp(x[0]) / spread), float(x[1]), x[2:])

    def apply(self, scores: Array, seconds: Array) -> Array:
        logs, (least, mean, most) = _log(seconds), self.durations
        u = np.clip(logs, least, most)[:, None] - mean
        # Below any duration that it has seen, the evidence fades with the speech.
        trust = np.exp(self.growth * u + np.minimum(logs - least, 0)[:, None])
        scores = _relative(self.normaliser.apply(scores)) - self.centre[0] - u * self.centre[1]
        return np.asarray(log_softmax(self.scale * trust * scores + self.offsets, axis=1))


def minimise(loss: object, start: Array, bounds: object) -> Array:
    """Closely enough that rounding in the scores does not show in the result."""
    options = {"ftol": 1e-13, "gtol": 1e-7, "maxiter": 500}
    found = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options=options)
    return np.asarray(found.x)


def _log(seconds: Array) -> Array:
    return np.asarray(np.log(np.maximum(seconds, 0.1)))


def _relative(scores: Array) -> Array:
    return np.asarray(scores - scores.mean(axis=1, keepdims=True))
