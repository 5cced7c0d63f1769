"""Agreement between listeners, and error consistency between listeners and systems."""

import numpy as np

from engine.comparison.accuracy import paired
from engine.comparison.jackknife import Clusters, EstimateDict, Statistic, from_sums
from engine.comparison.panel import Answers, Panel
from engine.core.arrays import Array


def error_consistency(panel: Panel, machine: Answers) -> EstimateDict:
    """Cohen's κ of right and wrong between judgements and a system (Geirhos et al. 2020)."""
    people, system_right = paired(panel, machine)
    parts = [people.right == system_right, people.right, system_right, np.ones(len(people))]

    def kappa(same: Array, first: Array, second: Array, count: Array) -> Array:
        expected = (first * second + (count - first) * (count - second)) / count**2
        return np.asarray((same / count - expected) / (1 - expected))

    return from_sums(kappa, parts, people.clusters).estimate(-1, 1)


def listener_consistency(panel: Panel) -> EstimateDict:
    """Error consistency between two listeners who judged the same clip."""
    right = panel.people.right.astype(int)
    agreement = _chance_corrected_agreement(panel.clusters, panel.item, right, unbiased=False)
    return agreement.estimate(-1, 1)


def krippendorff_alpha(panel: Panel) -> EstimateDict:
    """Krippendorff's α for nominal answers."""
    return nominal_alpha(panel.clusters, panel.item, panel.people.answer)


def nominal_alpha(clusters: Clusters, item: Array, values: Array) -> EstimateDict:
    return _chance_corrected_agreement(clusters, item, values, unbiased=True).estimate(-1, 1)


def interval_alpha(clusters: Clusters, item: Array, values: Array) -> EstimateDict:
    """Krippendorff's α for ratings, whose disagreement is their squared difference."""
    shared = np.bincount(item)[item] > 1
    item, values = item[shared], values[shared]
    size = np.bincount(item)[item]
    squares = (values - np.bincount(item, values)[item] / size) ** 2
    within, of_item = squares * size / (size - 1), np.bincount(item, squares)[item]
    # What the sums lose without one rating. If only one other remains, that goes too.
    rest = (of_item - within) * (size - 1) / np.maximum(size - 2, 1)
    moments = [values**power for power in (0, 1, 2)]
    lost = [np.where(size == 2, np.bincount(item, x)[item], x) for x in moments]

    def alpha(observed: Array, count: Array, total: Array, squared: Array) -> Array:
        return np.asarray(1 - observed / count / ((squared - total**2 / count) / (count - 1)))

    alone = [of_item * size / (size - 1) - rest, *lost]
    return from_sums(alpha, [within, *moments], clusters.where(shared), alone).estimate(-1, 1)


def _chance_corrected_agreement(
    clusters: Clusters, item: Array, values: Array, *, unbiased: bool
) -> Statistic:
    """1 − observed / expected disagreement between two listeners' judgements of one item.

    A judgement's pairs share a weight of 1, so a clip that all listeners heard does not swamp the
    rest. `unbiased` draws the expected pairs without replacement, as Krippendorff does.
    """
    shared = np.bincount(item)[item] > 1
    clusters, item, values = clusters.where(shared), item[shared], values[shared]
    kinds = np.arange(values.max(initial=0) + 1)
    votes = np.zeros((item.max(initial=0) + 1, len(kinds)))
    np.add.at(votes, (item, values), 1)

    size, alike = votes.sum(axis=1)[item], votes[item, values]
    pairs = (votes * (votes - 1)).sum(axis=1)[item]
    agreeing = (alike - 1) / (size - 1)
    # The agreement that the item loses without this judgement. If only one remains, it has no pair.
    lost = pairs / (size - 1) - (pairs - 2 * (alike - 1)) / np.maximum(size - 2, 1)
    given = [values == kind for kind in kinds]
    lost_kinds = [
        np.where(size == 2, votes[item, kind], is_kind).astype(np.int8)
        for kind, is_kind in zip(kinds, given, strict=True)
    ]

    def agreement(same: Array, *totals: Array) -> Array:
        count = sum(totals)
        expected = (count**2 - sum(total**2 for total in totals)) / (count - unbiased)
        return np.asarray(1 - (count - same) / expected)

    return from_sums(agreement, [agreeing, *given], clusters, [lost, *lost_kinds])
