"""Agreement between listeners, and error consistency between listeners and systems."""

import numpy as np

from engine.comparison.accuracy import paired
from engine.comparison.jackknife import EstimateDict, Statistic, from_sums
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
    return _chance_corrected_agreement(panel.people, panel.item, right, unbiased=False).estimate(
        -1, 1
    )


def krippendorff_alpha(panel: Panel) -> EstimateDict:
    """Krippendorff's α for nominal answers."""
    return _chance_corrected_agreement(
        panel.people, panel.item, panel.people.answer, unbiased=True
    ).estimate(-1, 1)


def _chance_corrected_agreement(
    people: Answers, item: Array, values: Array, *, unbiased: bool
) -> Statistic:
    """1 − observed / expected disagreement between two listeners' judgements of one item.

    A judgement's pairs share a weight of 1, so a clip that all listeners heard does not swamp the
    rest. `unbiased` draws the expected pairs without replacement, as Krippendorff does.
    """
    shared = np.bincount(item)[item] > 1
    people, item, values = people.where(shared), item[shared], values[shared]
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

    return from_sums(agreement, [agreeing, *given], people.clusters, [lost, *lost_kinds])
