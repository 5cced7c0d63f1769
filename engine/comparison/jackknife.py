"""95% intervals from the two-way cluster jackknife, which resamples speakers and listeners.

Each speaker is left out in turn, then each listener, then each speaker-listener pair. The first two
variances both include the noise of single judgements, so the third is subtracted once:

    V = V(speakers) + V(listeners) − V(pairs)

A bootstrap of both would count that noise three times, and give intervals that are too wide.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias, TypedDict

import numpy as np
from scipy.special import ndtri, stdtrit

from engine.core.arrays import Array
from engine.scoring.intervals import MIN_SPEAKERS, Interval, wilson

MIN_LISTENERS = 3

Shifts: TypeAlias = Callable[[Array], Array]
"""Given each row's group, returns the change in the statistic when each group is left out."""


class EstimateDict(TypedDict):
    value: float | None
    interval: Interval


def undefined() -> EstimateDict:
    return {"value": None, "interval": None}


@dataclass(frozen=True)
class Clusters:
    """The speaker of each row and, if people gave the answers, its listener."""

    speaker: Array
    listener: Array | None = None
    partner: Array | None = None
    """The second speaker of a pair. Leaving out either speaker leaves out the row."""

    def where(self, chosen: Array) -> "Clusters":
        listener, partner = (x if x is None else x[chosen] for x in (self.listener, self.partner))
        return Clusters(self.speaker[chosen], listener, partner)

    @cached_property
    def groupings(self) -> list[Array]:
        """Each row's index by speaker and, if there are listeners, by listener and by pair.

        With partners, the groupings that involve speakers run through the rows twice.
        """
        speaker = self.speaker if self.partner is None else np.r_[self.speaker, self.partner]
        keys = [speaker]
        if self.listener is not None:
            listener = np.resize(self.listener, len(speaker))
            keys += [self.listener, listener * (speaker.max(initial=0) + 1) + speaker]
        return [np.unique(key, return_inverse=True)[1] for key in keys]

    @cached_property
    def counts(self) -> list[int]:
        """The number of speakers and, if there are any, of listeners."""
        return [int(groups.max(initial=-1)) + 1 for groups in self.groupings[:2]]

    @property
    def enough(self) -> bool:
        """Whether there are enough speakers and listeners for an interval."""
        least = MIN_SPEAKERS, MIN_LISTENERS
        return all(count >= needed for count, needed in zip(self.counts, least, strict=False))


@dataclass(frozen=True)
class Statistic:
    value: float
    clusters: Clusters
    shifts: Shifts

    def half_width(self, *, even: bool = False) -> float | None:
        """Half the interval's width, from Student's t with Satterthwaite's degrees of freedom.

        With `even`, every speaker counts as a degree of freedom, however few affect the result.
        """
        if not self.clusters.enough:
            return None
        with np.errstate(all="ignore"):
            estimates = [_variance(self.shifts(groups)) for groups in self.clusters.groupings]
        if even:
            estimates = [(estimates[0][0], self.clusters.counts[0] - 1)]
        variances = [variance for variance, _ in estimates]
        if not np.isfinite(variances).all():
            return None
        total = max(*variances[:2], sum(variances[:2]) - sum(variances[2:]))
        if total < 1e-20:
            return 0.0
        freedom = total**2 / sum(variance**2 / freedom for variance, freedom in estimates[:2])
        least = min(freedom for _, freedom in estimates[:2])
        return float(stdtrit(max(freedom, least), 0.975) * total**0.5)

    def estimate(self, lowest: float = -np.inf, highest: float = np.inf) -> EstimateDict:
        """The value with a symmetric interval, or with none if resampling changes nothing."""
        if not np.isfinite(self.value):
            return undefined()
        if not (half_width := self.half_width()):
            return {"value": self.value, "interval": None}
        ends = [max(lowest, self.value - half_width), min(highest, self.value + half_width)]
        return {"value": self.value, "interval": ends}

    def proportion(self, trials_per_row: int = 1) -> EstimateDict:
        """The value with Wilson's interval, for the effective number of independent trials."""
        if not np.isfinite(self.value):
            return undefined()
        # With few errors a system's accuracy is skewed, which Wilson's interval already allows for.
        value, half_width = (
            min(1.0, max(0.0, self.value)),
            self.half_width(even=self.clusters.listener is None),
        )
        if half_width is None:
            return {"value": value, "interval": None}
        trials = min(self.clusters.counts)
        if half_width:
            effective = value * (1 - value) * (ndtri(0.975) / half_width) ** 2
            trials = max(1, min(round(effective), trials_per_row * len(self.clusters.speaker)))
        return {"value": value, "interval": wilson(value, trials)}


def from_sums(
    formula: Callable[..., Array],
    parts: list[Array],
    clusters: Clusters,
    alone: list[Array] | None = None,
) -> Statistic:
    """A statistic that is a formula of sums over rows. Each of `parts` holds one sum's terms.

    Where the rows of a clip depend on each other, `alone` holds what each sum loses when just that
    row is left out, which is what leaving out a listener does.
    """
    totals = [np.float64(part.sum()) for part in parts]
    with np.errstate(all="ignore"):
        value = float(formula(*totals))

    def shifts(groups: Array) -> Array:
        lost = parts if alone is None or groups is clusters.groupings[0] else alone
        if len(groups) > len(lost[0]):
            lost = [np.tile(part, 2) for part in lost]
        rest = (total - np.bincount(groups, part) for total, part in zip(totals, lost, strict=True))
        return formula(*rest) - value

    return Statistic(value, clusters, shifts)


def mean(values: Array, clusters: Clusters, weights: Array | None = None) -> Statistic:
    weights = np.ones(len(values)) if weights is None else weights
    return from_sums(np.divide, [values * weights, weights], clusters)


def balanced_mean(values: Array, strata: Array, clusters: Clusters) -> Statistic:
    """The mean of the strata's means, such as the unweighted average of recalls."""
    _, strata = np.unique(strata, return_inverse=True)
    sums, sizes = np.bincount(strata, values), np.bincount(strata)
    means, count = sums / sizes, len(sizes)

    def shifts(groups: Array) -> Array:
        pairs, pair = np.unique(groups * count + strata, return_inverse=True)
        group, stratum = np.divmod(pairs, count)
        rest = (sums[stratum] - np.bincount(pair, values)) / (sizes[stratum] - np.bincount(pair))
        return np.bincount(group, rest - means[stratum]) / count

    return Statistic(float(means.mean()) if count else np.nan, clusters, shifts)


def _variance(shifts: Array) -> tuple[float, float]:
    """The jackknife variance and its degrees of freedom, which are few if few groups dominate."""
    count, squares = len(shifts), (shifts - shifts.mean()) ** 2
    effective = 3 * squares.sum() ** 2 / (squares**2).sum() if squares.any() else count
    return float(squares.sum() * (count - 1) / count), float(min(count, effective) - 1)
