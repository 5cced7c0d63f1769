"""The thesis's analyses of its listeners (§10.3 and §11.4). Each is None if it was not asked."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from engine.comparison.evidence import Judgement
from engine.comparison.jackknife import mean, of_sums, unknown
from engine.comparison.panel import Answers, Panel
from engine.core.arrays import Array

_OLDEST = 125
"""Other tools write 999 or −1 for an age that was not given."""
_MOST_CUES = _MOST_CONDITIONS = 30


def by_acquaintance(panel: Panel, question: str) -> dict[str, Any] | None:
    """Accuracy where the clip's label is among the listener's replies to a question, and not.

    Replies of which none is a label, such as a researcher's own list of towns, cannot say.
    """
    replies = {reply for each in panel.judgements for reply in each.groups.get(question, ())}
    if replies and replies.isdisjoint(panel.labels):
        return None
    known = panel.column(
        lambda each: (
            panel.evidence.clips[each.recording].label in each.groups[question]
            if question in each.groups
            else None
        )
    )
    return _contrast(panel.people, {"yes": known == 1, "no": known == 0})


def by_condition(panel: Panel) -> dict[str, Any] | None:
    conditions = np.array([each.condition for each in panel.judgements], object)
    names = sorted(set(conditions) - {""}, key=lambda name: (name != "practice", name))
    if len(names) > _MOST_CONDITIONS:
        return None
    return _contrast(panel.people, {name: conditions == name for name in names})


def by_position(panel: Panel) -> dict[str, Any] | None:
    """The second half of each listener's clips against the first."""
    position = panel.column(lambda each: each.position)
    first, last = (np.full(len(panel.listeners), np.nan) for _ in range(2))
    np.fmin.at(first, panel.listener, position)
    np.fmax.at(last, panel.listener, position)
    middle = ((first + last) / 2)[panel.listener]
    return _contrast(panel.people, {"later": position > middle, "earlier": position < middle})


def cues(panel: Panel) -> dict[str, Any] | None:
    """How often each cue was reported, and how accurate those judgements were."""
    asked = np.array([each.cues is not None for each in panel.judgements], bool)
    reports = [each.cues for each in panel.judgements if each.cues is not None]
    counts = Counter(cue for report in reports for cue in report)
    people, found = panel.people.where(asked), {}
    for cue in sorted(counts, key=lambda cue: (-counts[cue], cue))[:_MOST_CUES]:
        used = np.array([cue in report for report in reports])
        share = mean(used, people.units).share()
        found[cue] = _group(people, used) | {"share": share, "of": len(reports)}
    return found or None


def sex_estimates(panel: Panel) -> dict[str, Any] | None:
    """Of the judgements where both the speaker's sex and a guess at it are known."""

    def right(each: Judgement) -> float | None:
        sex = panel.evidence.clips[each.recording].sex
        return each.guessed_sex == sex if sex and each.guessed_sex else None

    guesses = panel.column(right)
    if not (given := ~np.isnan(guesses)).any():
        return None
    accuracy = mean(guesses[given], panel.people.units.where(given)).share()
    return {"judgements": int(given.sum()), "accuracy": accuracy}


def age_estimates(panel: Panel) -> dict[str, Any] | None:
    """In years. The bias is the guess less the true age."""
    ages = np.array([clip.age for clip in panel.clips], float)[panel.people.clip]
    guesses = panel.column(lambda each: each.guessed_age)
    if not (given := (np.minimum(ages, guesses) > 0) & (np.maximum(ages, guesses) < _OLDEST)).any():
        return None
    errors, units = (guesses - ages)[given], panel.people.units.where(given)
    _, first, clip = np.unique(panel.people.clip[given], return_index=True, return_inverse=True)
    return {
        "judgements": int(given.sum()),
        "absolute_error": mean(np.abs(errors), units).estimate(0),
        "bias": mean(errors, units).estimate(),
        "ages": ages[given][first].tolist(),
        "mean_guesses": (np.bincount(clip, guesses[given]) / np.bincount(clip)).tolist(),
    }


def _contrast(people: Answers, groups: Mapping[str, Array]) -> dict[str, Any] | None:
    """Each group's accuracy and, if there are two, the first less the second."""
    if not any(chosen.any() for chosen in groups.values()):
        return None
    found = {name: _group(people, chosen) for name, chosen in groups.items()}
    difference = unknown()
    if len(groups) == 2:
        first, second = groups.values()
        either = people.where(first | second)
        first, second = first[first | second], second[first | second]
        parts = [either.right * first, first, either.right * second, second]
        difference = of_sums(lambda a, m, b, n: a / m - b / n, parts, either.units).estimate(-1, 1)
        if not all(group["accuracy"]["interval"] for group in found.values()):
            difference["interval"] = None
    return {"groups": found, "difference": difference}


def _group(people: Answers, chosen: Array) -> dict[str, Any]:
    units = people.units.where(chosen)
    return {
        "judgements": int(chosen.sum()),
        "listeners": units.counts[1],
        "accuracy": mean(people.right[chosen], units).share(),
    }
