"""How like a model's training speech some speech is, as a rank among held-out speakers.

There are two signs of speech from outside the model's labels. It may fall between the labels, so
that no answer is confident. Or it may lie away from all of them, which a system's novelty shows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp

from engine.core.arrays import Array
from engine.core.stored import stored
from engine.scoring.back_end import has_scores
from engine.scoring.calibration import nearness

FLAGGED_SHARE = 0.05
"""Speech whose familiarity is under this is flagged."""
_NOVELTY_ALLOWANCE = 1.0
"""Subtracted from novelty, in deviations, because an unusual microphone raises it too."""
_MIN_SPREAD = 0.5
"""A sign's deviation at any duration is at least this share of its deviation over all."""


@stored("duration-norm")
@dataclass(frozen=True, eq=False)
class DurationNorm:
    """A measure's usual mean and deviation, each a straight line in log duration."""

    limits: Array
    """The least and greatest duration that it was fitted on. The lines are level beyond them."""
    means: Array
    deviations: Array
    """Each at those two durations."""

    @classmethod
    def fit(cls, values: Array, seconds: Array) -> Self:
        logs = np.log(seconds)
        limits, centred = np.array([logs.min(), logs.max()]), logs - logs.mean()

        def line(heights: Array) -> Array:
            slope = centred @ heights / (centred @ centred + 1)  # The 1 is for equal durations.
            return np.asarray(heights.mean() + slope * (limits - logs.mean()))

        means = line(values)
        distances = np.abs(values - np.interp(logs, limits, means)) * np.sqrt(np.pi / 2)
        floor = _MIN_SPREAD * distances.mean() + 1e-9
        return cls(limits, means, np.maximum(line(distances), floor))

    def standardised(self, values: Array, seconds: Array) -> Array:
        mean, deviation = (
            np.interp(np.log(seconds), self.limits, ends) for ends in (self.means, self.deviations)
        )
        return np.asarray((values - mean) / deviation)


@stored("familiarity")
@dataclass(frozen=True, eq=False)
class Familiarity:
    doubt: DurationNorm
    novelty: DurationNorm | None
    strangeness: Array
    seconds: Array
    weights: Array
    """These three describe each held-out speech. Every speaker has the same total weight."""

    @classmethod
    def fit(cls, scores: Array, novelty: Array, seconds: Array, speakers: Array) -> Self | None:
        """From held-out speech's (rows, labels) log probabilities. None if too few have any."""
        if (rows := has_scores(scores) & (seconds > 0)).sum() < 2:
            return None
        scores, novelty, seconds, speakers = (x[rows] for x in (scores, novelty, seconds, speakers))
        measured = np.isfinite(novelty)
        norms = (
            DurationNorm.fit(_doubt(scores), seconds),
            DurationNorm.fit(novelty[measured], seconds[measured]) if measured.sum() > 1 else None,
        )
        strangeness = _strangeness(*norms, scores, novelty, seconds)
        return cls(*norms, strangeness, seconds, 1 / np.bincount(speakers)[speakers])

    def of(self, scores: Array, novelty: Array, seconds: Array) -> Array:
        """(rows,): the share of held-out speakers who were less familiar. NaN with no scores."""
        familiarity, rows = np.full(len(scores), np.nan), has_scores(scores) & (seconds > 0)
        signs = scores[rows], novelty[rows], seconds[rows]
        strangeness = _strangeness(self.doubt, self.novelty, *signs)
        familiarity[rows] = list(map(self._share_stranger, strangeness, seconds[rows]))
        return familiarity

    def _share_stranger(self, strangeness: float, seconds: float) -> float:
        """Held-out speech counts by how near it is in duration."""
        weights = self.weights * nearness(self.seconds, seconds)
        return min(1.0, float(weights[self.strangeness > strangeness].sum() / weights.sum()))


def _doubt(scores: Array) -> Array:
    """The log odds against the likeliest label."""
    ranked = np.sort(scores, axis=1)
    return np.asarray(logsumexp(ranked[:, :-1], axis=1) - ranked[:, -1])


def _strangeness(
    doubt_norm: DurationNorm,
    novelty_norm: DurationNorm | None,
    scores: Array,
    novelty: Array,
    seconds: Array,
) -> Array:
    """A soft maximum of the two signs, each in deviations from what is usual at that duration."""
    doubt = doubt_norm.standardised(_doubt(scores), seconds)
    if novelty_norm is None:
        return doubt
    excess = novelty_norm.standardised(novelty, seconds) - _NOVELTY_ALLOWANCE
    return np.asarray(np.logaddexp(doubt, np.nan_to_num(excess, nan=-np.inf)))
