"""95% intervals that resample both speakers and listeners.

Each speaker is left out in turn, then each listener, then each pairing of the two. The first two
variances both hold the noise of single judgements, so the third is taken off once:

    V = V(speakers) + V(listeners) − V(pairings)

This is the two-way cluster jackknife. Drawing both at random with replacement would count that
noise three times, and give intervals that are too wide.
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
"""From each row's group to how far the statistic moves when each group is left out."""


class EstimateDict(TypedDict):
    value: float | None
    interval: Interval


def unknown() -> EstimateDict:
    return {"value": None, "interval": None}


@dataclass(frozen=True)
class Units:
    """Whose speech each row is of and, where a person answered, who."""

    speaker: Array
    listener: Array | None = None

    def where(self, chosen: Array) -> "Units":
        return Units(self.speaker[chosen], None if self.listener is None else self.listener[chosen])

    @cached_property
    def groupings(self) -> list[Array]:
        """Rows numbered from 0 by speaker and, if there are listeners, by listener and by both."""
        keys = [self.speaker]
        if self.listener is not None:
            keys += [
                self.listener,
                self.listener * (self.speaker.max(initial=0) + 1) + self.speaker,
            ]
        return [np.unique(key, return_inverse=True)[1] for key in keys]

    @cached_property
    def counts(self) -> list[int]:
        """Of speakers and, if there are any, listeners."""
        return [int(groups.max(initial=-1)) + 1 for groups in self.groupings[:2]]

    @property
    def enough(self) -> bool:
        least = MIN_SPEAKERS, MIN_LISTENERS
        return all(count >= needed for count, needed in zip(self.counts, least, strict=False))


@dataclass(frozen=True)
class Statistic:
    value: float
    units: Units
    shifts: Shifts

    def reach(self, *, even: bool = False) -> float | None:
        """Half the interval's width: Student's t, with Satterthwaite's degrees of freedom.

        With `even`, every speaker gives a degree of freedom, however few of them sway the result.
        """
        if not self.units.enough:
            return None
        with np.errstate(all="ignore"):
            spreads = [_spread(self.shifts(groups)) for groups in self.units.groupings]
        if even:
            spreads = [(spreads[0][0], self.units.counts[0] - 1)]
        variances = [variance for variance, _ in spreads]
        if not np.isfinite(variances).all():
            return None
        total = max(*variances[:2], sum(variances[:2]) - sum(variances[2:]))
        if total < 1e-20:
            return 0.0
        freedom = total**2 / sum(variance**2 / freedom for variance, freedom in spreads[:2])
        least = min(freedom for _, freedom in spreads[:2])
        return float(stdtrit(max(freedom, least), 0.975) * total**0.5)

    def estimate(self, lowest: float = -np.inf, highest: float = np.inf) -> EstimateDict:
        """No interval is given where resampling moves nothing, since it would have no width."""
        if not np.isfinite(self.value):
            return unknown()
        if not (reach := self.reach()):
            return {"value": self.value, "interval": None}
        ends = [max(lowest, self.value - reach), min(highest, self.value + reach)]
        return {"value": self.value, "interval": ends}

    def share(self, trials_a_row: int = 1) -> EstimateDict:
        """Wilson's interval for as many independent trials as would be equally uncertain."""
        if not np.isfinite(self.value):
            return unknown()
        # A system's few errors make its share skewed, which Wilson's form already allows for.
        value, reach = min(1.0, max(0.0, self.value)), self.reach(even=self.units.listener is None)
        if reach is None:
            return {"value": value, "interval": None}
        trials = min(self.units.counts)
        if reach:
            equal = value * (1 - value) * (ndtri(0.975) / reach) ** 2
            trials = max(1, min(round(equal), trials_a_row * len(self.units.speaker)))
        return {"value": value, "interval": wilson(value, trials)}


def of_sums(
    formula: Callable[..., Array],
    parts: list[Array],
    units: Units,
    alone: list[Array] | None = None,
) -> Statistic:
    """A formula of sums over the rows. Each of `parts` holds the rows' terms of one sum.

    Where rows of one clip depend on each other, `alone` holds what each sum loses when that row
    alone is left out, as happens when a listener is.
    """
    totals = [np.float64(part.sum()) for part in parts]
    with np.errstate(all="ignore"):
        value = float(formula(*totals))

    def shifts(groups: Array) -> Array:
        lost = parts if alone is None or groups is units.groupings[0] else alone
        rest = (total - np.bincount(groups, part) for total, part in zip(totals, lost, strict=True))
        return formula(*rest) - value

    return Statistic(value, units, shifts)


def mean(values: Array, units: Units, weights: Array | None = None) -> Statistic:
    weights = np.ones(len(values)) if weights is None else weights
    return of_sums(np.divide, [values * weights, weights], units)


def balanced_mean(values: Array, strata: Array, units: Units) -> Statistic:
    """The mean of the strata's means, such as the unweighted average of recalls."""
    _, strata = np.unique(strata, return_inverse=True)
    sums, sizes = np.bincount(strata, values), np.bincount(strata)
    means, count = sums / sizes, len(sizes)

    def shifts(groups: Array) -> Array:
        pairs, pair = np.unique(groups * count + strata, return_inverse=True)
        group, own = np.divmod(pairs, count)
        rest = (sums[own] - np.bincount(pair, values)) / (sizes[own] - np.bincount(pair))
        return np.bincount(group, rest - means[own]) / count

    return Statistic(float(means.mean()) if count else np.nan, units, shifts)


def _spread(shifts: Array) -> tuple[float, float]:
    """The jackknife's variance, and its degrees of freedom, which are few if few groups sway it."""
    count, squares = len(shifts), (shifts - shifts.mean()) ** 2
    swaying = 3 * squares.sum() ** 2 / (squares**2).sum() if squares.any() else count
    return float(squares.sum() * (count - 1) / count), float(min(count, swaying) - 1)
