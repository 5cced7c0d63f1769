"""Fusion (§6.2) of calibrated systems' log probabilities, (rows, systems, labels)."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import log_softmax, softmax

from engine.classifiers.linear import fit_gaussians
from engine.core.arrays import Array
from engine.scoring.calibration import OFFSET_PRIOR, Calibration, Targets, minimise

FusionMethod: TypeAlias = Literal["by-duration", "logistic", "least-squares", "gaussian"]
Fuser: TypeAlias = Callable[[Array], Array]

WEIGHT_PRIOR = 0.3
"""The standard deviation of the prior on a system's weight."""
_LEAD_NATS = 5.0
"""A lead of this much in held-out log likelihood makes a system's expected weight e times more."""
_GAUSSIAN_FOLDS = 5


def fit_fusion(method: FusionMethod, scores: Array, targets: Targets) -> Fuser:
    """Fit a function from such scores to (rows, labels) log probabilities under equal priors."""
    fitters: dict[FusionMethod, Callable[[Array, Targets], Fuser]] = {
        "by-duration": _logistic_from_the_best,
        "logistic": _logistic,
        "least-squares": _least_squares,
        "gaussian": _gaussian,
    }
    fuse = fitters[method](_centred(scores), targets)
    return lambda new: np.asarray(log_softmax(fuse(_centred(new)), axis=1))


def _logistic_from_the_best(scores: Array, targets: Targets) -> Fuser:
    """A prior of equal weights would pull a system that is far ahead towards the others."""
    losses = np.array([targets.cross_entropy(system)[0] for system in scores.swapaxes(0, 1)])
    return _logistic(scores, targets, softmax(-losses / _LEAD_NATS))


def _logistic(scores: Array, targets: Targets, weights: Array | None = None) -> Fuser:
    """Equation 6.1 with an offset for each label. No system's weight may be negative.

    The prior is centred on `weights`, which by default are equal.
    """
    systems = scores.shape[1]
    weights = np.full(systems, 1 / systems) if weights is None else weights
    expected = np.r_[weights, np.zeros(targets.labels)]
    spread = np.r_[np.full(systems, WEIGHT_PRIOR), np.full(targets.labels, OFFSET_PRIOR)]

    def loss(x: Array) -> tuple[float, Array]:
        value, gradient = targets.cross_entropy(x[:systems] @ scores + x[systems:])
        prior = (x - expected) / spread**2
        slopes = np.r_[np.einsum("nsl,nl->s", scores, gradient), gradient.sum(axis=0)]
        return value + prior @ (x - expected) / 2, slopes + prior

    x = minimise(loss, expected, [(0, None)] * systems + [(None, None)] * targets.labels)
    return lambda new: x[:systems] @ new + x[systems:]


def _least_squares(scores: Array, targets: Targets) -> Fuser:
    """Equations 6.2 and 6.3. Its outputs lie near 0 and 1, so they are then calibrated."""
    roots = np.sqrt(targets.weights)[:, None]
    design = (scores * roots[:, None]).transpose(0, 2, 1).reshape(-1, scores.shape[1])
    one_hot = (np.eye(targets.labels)[targets.truth] - 1 / targets.labels) * roots
    weights = np.linalg.pinv(design) @ one_hot.ravel()
    return _calibrated(lambda new: weights @ new, weights @ scores, targets)


def _gaussian(scores: Array, targets: Targets) -> Fuser:
    """A Gaussian for each label over all the scores, calibrated by cross-validation."""
    rows = scores.reshape(len(scores), -1)
    back_end = fit_gaussians(rows, targets.truth, targets.labels)
    held_out = np.zeros((len(rows), targets.labels))
    folds = np.unique(targets.speakers, return_inverse=True)[1] % _GAUSSIAN_FOLDS
    for fold in np.unique(folds):
        if (rest := folds != fold).sum() > 1:
            gaussians = fit_gaussians(rows[rest], targets.truth[rest], targets.labels)
            held_out[~rest] = gaussians.score(rows[~rest])
    return _calibrated(lambda new: back_end.score(new.reshape(len(new), -1)), held_out, targets)


def _calibrated(fuse: Fuser, outputs: Array, targets: Targets) -> Fuser:
    calibration = Calibration.fit(outputs, np.ones(len(outputs)), targets, "none")
    return lambda new: calibration.apply(fuse(new), np.ones(len(new)))


def _centred(scores: Array) -> Array:
    return np.asarray(scores - scores.mean(axis=2, keepdims=True, dtype=np.float64))
