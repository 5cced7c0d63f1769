"""One judge's accuracy against condition: at each, the cost of each, and a series' threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.comparison.evidence import Level
from engine.comparison.jackknife import Clusters, EstimateDict, from_sums, mean, undefined
from engine.conditions.condition import Condition
from engine.core.arrays import Array
from engine.core.grouping import group_pairs

CLEAR = Condition().description


@dataclass(frozen=True)
class Outcomes:
    """A row for each answer."""

    level: Array
    """The index of its condition."""
    truth: Array
    right: Array
    weight: Array
    """The answers to one clip share a weight of 1."""
    clusters: Clusters

    def sums(self, level: int) -> list[Array]:
        """The terms of the two sums whose ratio is the accuracy under one condition."""
        weight = self.weight * (self.level == level)
        return [weight * self.right, weight]

    def among(self, levels: Sequence[int]) -> "Outcomes":
        kept = np.isin(self.level, levels)
        columns = self.level[kept], self.truth[kept], self.right[kept], self.weight[kept]
        return Outcomes(*columns, self.clusters.where(kept))


def baseline(levels: Sequence[Level]) -> int:
    """The condition that the others are measured against: the clear one, or else the first."""
    return min(
        range(len(levels)),
        key=lambda i: (levels[i].description != CLEAR, levels[i].name != "clear"),
    )


def series_in(levels: Sequence[Level]) -> dict[str, list[int]]:
    """The indices of each series' conditions, in order of their values."""
    return group_pairs((level.series, i) for i, level in enumerate(levels) if level.series)


def curve(outcomes: Outcomes, levels: Sequence[Level]) -> dict[str, Any]:
    base, accuracy, cost = baseline(levels), {}, {}
    for index, level in enumerate(levels):
        here = outcomes.among([index])
        share = mean(here.right, here.clusters, here.weight).proportion()
        accuracy[level.name] = share | {"clips": round(float(here.weight.sum()))}
        if index != base:
            cost[level.name] = _cost(outcomes.among([base, index]), base, index)
    thresholds = {
        name: _threshold(outcomes, levels, members) for name, members in series_in(levels).items()
    }
    return {"accuracy": accuracy, "cost": cost, "thresholds": thresholds}


def _cost(outcomes: Outcomes, base: int, level: int) -> EstimateDict:
    """The accuracy that is lost. A speaker or listener is resampled in both conditions at once."""
    parts = [*outcomes.sums(base), *outcomes.sums(level)]
    return from_sums(lambda a, m, b, n: a / m - b / n, parts, outcomes.clusters).estimate(-1, 1)


def _threshold(outcomes: Outcomes, levels: Sequence[Level], members: list[int]) -> EstimateDict:
    """The value at which accuracy is halfway between guessing and the judge's own ceiling.

    The ceiling is its accuracy in clear speech or, if there is none, at the series' easiest value.
    Accuracy is made monotonic and interpolated linearly: in decibels, or else in the logarithm.
    """
    varied, top = levels[members[0]].varied, baseline(levels)
    rising = members[::-1] if varied == "low_hz" else members
    top = top if levels[top].description == CLEAR else rising[-1]
    outcomes = outcomes.among([*rising, top])
    if not {*rising, top} <= set(outcomes.level.tolist()):
        return undefined()
    values = np.array([levels[index].value for index in rising], float)
    logarithmic = varied != "snr_db" and values.min() > 0
    axis, guessing = np.log(values) if logarithmic else values, 1 / len(np.unique(outcomes.truth))

    def threshold(*sums: Array) -> Array:
        *shares, ceiling = np.array(sums[::2]) / np.array(sums[1::2])
        halfway = np.where(ceiling > guessing, (ceiling + guessing) / 2, np.nan)
        return _crossing(axis, np.array(shares), halfway)

    parts = [part for index in (*rising, top) for part in outcomes.sums(index)]
    estimate = from_sums(threshold, parts, outcomes.clusters).estimate()
    if logarithmic and estimate["value"] is not None:
        ends = estimate["interval"] and np.exp(np.clip(estimate["interval"], -20, 20)).tolist()
        return {"value": float(np.exp(estimate["value"])), "interval": ends}
    return estimate


def _crossing(axis: Array, shares: Array, height: Array) -> Array:
    """Where (levels, ...) shares first reach a height. NaN if that is outside the axis."""
    shares = (np.maximum.accumulate(shares) + np.minimum.accumulate(shares[::-1])[::-1]) / 2
    steps = np.diff(shares, axis=0)
    climbed = np.where(
        steps > 0, np.clip((height - shares[:-1]) / steps, 0, 1), shares[1:] < height
    )
    inside = (shares[0] <= height) & (height <= shares[-1])
    return np.where(inside, axis[0] + np.tensordot(np.diff(axis), climbed, 1), np.nan)
