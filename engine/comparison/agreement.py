"""Do listeners agree with each other, and do they fail where the machine fails?"""

import numpy as np

from engine.comparison.accuracy import paired
from engine.comparison.jackknife import EstimateDict, Statistic, of_sums
from engine.comparison.panel import Answers, Panel
from engine.core.arrays import Array


def error_consistency(panel: Panel, machine: Answers) -> EstimateDict:
    """Cohen's κ of being right, over judgements and a machine's answers (Geirhos et al. 2020)."""
    people, its_right = paired(panel, machine)
    parts = [people.right == its_right, people.right, its_right, np.ones(len(people))]

    def kappa(same: Array, first: Array, second: Array, count: Array) -> Array:
        expected = (first * second + (count - first) * (count - second)) / count**2
        return np.asarray((same / count - expected) / (1 - expected))

    return of_sums(kappa, parts, people.units).estimate(-1, 1)


def listener_consistency(panel: Panel) -> EstimateDict:
    """The same κ, with another listener who judged the clip in the machine's place."""
    right = panel.people.right.astype(int)
    return _concord(panel.people, panel.item, right, unbiased=False).estimate(-1, 1)


def krippendorff_alpha(panel: Panel) -> EstimateDict:
    """For nominal answers."""
    return _concord(panel.people, panel.item, panel.people.answer, unbiased=True).estimate(-1, 1)


def _concord(people: Answers, item: Array, values: Array, *, unbiased: bool) -> Statistic:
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
    # What the clip's agreement loses without this judgement. A lone one that is left has no pair.
    lost = pairs / (size - 1) - (pairs - 2 * (alike - 1)) / np.maximum(size - 2, 1)
    given = [values == kind for kind in kinds]
    lost_kinds = [
        np.where(size == 2, votes[item, kind], own).astype(np.int8)
        for kind, own in zip(kinds, given, strict=True)
    ]

    def concord(same: Array, *totals: Array) -> Array:
        count = sum(totals)
        unlike = (count**2 - sum(total**2 for total in totals)) / (count - unbiased)
        return np.asarray(1 - (count - same) / unlike)

    return of_sums(concord, [agreeing, *given], people.units, [lost, *lost_kinds])
