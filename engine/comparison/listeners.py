"""The thesis's analyses of listeners (§10.3, §11.4). Each is None if its question was not asked."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from engine.comparison.by_condition import MOST_CONDITIONS
from engine.comparison.evidence import Judgement
from engine.comparison.jackknife import from_sums, mean, undefined
from engine.comparison.panel import Answers, Panel
from engine.core.arrays import Array

_OLDEST = 125
"""Other tools write 999 or −1 for an age that was not given."""
_MOST_CUES = 30


def by_acquaintance(panel: Panel, question: str) -> dict[str, Any] | None:
    """Accuracy when the clip's label is, and is not, among the listener's replies to a question.

    None if no reply is a label, as with a researcher's own list of towns.
    """
    replies = {reply for row in panel.judgements for reply in row.groups.get(question, ())}
    if replies and replies.isdisjoint(panel.labels):
        return None
    known = panel.column(
        lambda row: (
            panel.evidence.clips[row.recording].label in row.groups[question]
            if question in row.groups
            else None
        )
    )
    return _contrast(panel.people, {"yes": known == 1, "no": known == 0})


def by_condition(panel: Panel) -> dict[str, Any] | None:
    conditions = np.array([row.condition for row in panel.judgements], object)
    names = sorted(set(conditions) - {""}, key=lambda name: (name != "practice", name))
    if len(names) > MOST_CONDITIONS:
        return None
    return _contrast(panel.people, {name: conditions == name for name in names})


def by_position(panel: Panel) -> dict[str, Any] | None:
    """Accuracy on the second half of each listener's clips, against the first half."""
    position = panel.column(lambda row: row.position)
    first, last = (np.full(len(panel.listeners), np.nan) for _ in range(2))
    np.fmin.at(first, panel.listener, position)
    np.fmax.at(last, panel.listener, position)
    middle = ((first + last) / 2)[panel.listener]
    return _contrast(panel.people, {"later": position > middle, "earlier": position < middle})


def cues(panel: Panel) -> dict[str, Any] | None:
    """How often each cue was reported, and how accurate those judgements were."""
    asked = np.array([row.cues is not None for row in panel.judgements], bool)
    reports = [row.cues for row in panel.judgements if row.cues is not None]
    counts = Counter(cue for report in reports for cue in report)
    people, by_cue = panel.people.where(asked), {}
    for cue in sorted(counts, key=lambda cue: (-counts[cue], cue))[:_MOST_CUES]:
        used = np.array([cue in report for report in reports])
        share = mean(used, people.clusters).proportion()
        by_cue[cue] = _group(people, used) | {"share": share, "of": len(reports)}
    return by_cue or None


def sex_estimates(panel: Panel) -> dict[str, Any] | None:
    """Accuracy of the guesses at the speaker's sex, where the true sex is known."""

    def right(row: Judgement) -> float | None:
        sex = panel.evidence.clips[row.recording].sex
        return row.guessed_sex == sex if sex and row.guessed_sex else None

    guesses = panel.column(right)
    if not (given := ~np.isnan(guesses)).any():
        return None
    accuracy = mean(guesses[given], panel.people.clusters.where(given)).proportion()
    return {"judgements": int(given.sum()), "accuracy": accuracy}


def age_estimates(panel: Panel) -> dict[str, Any] | None:
    """Errors of the guesses at the speaker's age, in years. The bias is guess minus true age."""
    ages = np.array([clip.age for clip in panel.clips], float)[panel.people.clip]
    guesses = panel.column(lambda row: row.guessed_age)
    if not (given := (np.minimum(ages, guesses) > 0) & (np.maximum(ages, guesses) < _OLDEST)).any():
        return None
    errors, clusters = (guesses - ages)[given], panel.people.clusters.where(given)
    _, first, clip = np.unique(panel.people.clip[given], return_index=True, return_inverse=True)
    return {
        "judgements": int(given.sum()),
        "absolute_error": mean(np.abs(errors), clusters).estimate(0),
        "bias": mean(errors, clusters).estimate(),
        "ages": ages[given][first].tolist(),
        "mean_guesses": (np.bincount(clip, guesses[given]) / np.bincount(clip)).tolist(),
    }


def _contrast(people: Answers, groups: Mapping[str, Array]) -> dict[str, Any] | None:
    """Each group's accuracy and, if there are two groups, the first minus the second."""
    if not any(chosen.any() for chosen in groups.values()):
        return None
    by_group = {name: _group(people, chosen) for name, chosen in groups.items()}
    difference = undefined()
    if len(groups) == 2:
        first, second = groups.values()
        either = people.where(first | second)
        first, second = first[first | second], second[first | second]
        parts = [either.right * first, first, either.right * second, second]
        difference = from_sums(lambda a, m, b, n: a / m - b / n, parts, either.clusters).estimate(
            -1, 1
        )
        if not all(group["accuracy"]["interval"] for group in by_group.values()):
            difference["interval"] = None
    return {"groups": by_group, "difference": difference}


def _group(people: Answers, chosen: Array) -> dict[str, Any]:
    clusters = people.clusters.where(chosen)
    return {
        "judgements": int(chosen.sum()),
        "listeners": clusters.counts[1],
        "accuracy": mean(people.right[chosen], clusters).proportion(),
    }
