"""The accuracy of listeners and of systems, and the differences between them."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from engine.comparison.jackknife import (
    Clusters,
    EstimateDict,
    balanced_mean,
    from_sums,
    mean,
    undefined,
)
from engine.comparison.panel import Answers, Panel
from engine.core.arrays import Array

MIN_JUDGEMENTS_EACH = 5
"""A listener's own accuracy is reported only with at least this many judgements."""


def performance(answers: Answers) -> dict[str, Any]:
    """Accuracy, unweighted average recall (UAR), chance level and the confusion matrix."""
    accuracy = mean(answers.right, answers.clusters).proportion()
    uar = _uar(answers.right, answers.truth, answers.clusters)
    return {
        "answers": len(answers),
        "correct": int(answers.right.sum()),
        "clips": len(np.unique(answers.clip)),
        "accuracy": accuracy["value"],
        "interval": accuracy["interval"],
        "uar": uar["value"],
        "uar_interval": uar["interval"],
        "chance": chance(answers.truth),
        "confusion": answers.confusion().tolist(),
    }


def chance(truth: Array) -> dict[str, float | None]:
    """The accuracy and UAR of always answering with the commonest label.

    If listeners hear each label equally often, their chance level is lower than the clips'.
    """
    counts = np.bincount(truth)
    if not counts.any():
        return {"accuracy": None, "uar": None}
    labels = int((counts > 0).sum())
    uar = 1 / labels if labels > 1 else None
    return {"accuracy": float(counts.max() / counts.sum()), "uar": uar}


def _uar(right: Array, truth: Array, clusters: Clusters) -> EstimateDict:
    """Undefined for clips of one label, since always answering with it would be perfect."""
    return (
        balanced_mean(right, truth, clusters).proportion()
        if len(np.unique(truth)) > 1
        else undefined()
    )


def accuracy_by_clip(panel: Panel) -> EstimateDict:
    """The listeners' accuracy with each clip counting once, as it does for a machine."""
    people = panel.people
    return mean(people.right, people.clusters, 1 / panel.judgement_counts[people.clip]).proportion()


def advantage(panel: Panel, machine: Answers) -> EstimateDict:
    """A machine's accuracy minus the listeners', clip by clip, each clip counting once."""
    people, system_right = paired(panel, machine)
    weights = 1 / panel.judgement_counts[people.clip]
    return mean(system_right - people.right, people.clusters, weights).estimate(-1, 1)


def confusion_difference(panel: Panel, machine: Answers) -> Array:
    """A machine's confusions minus the listeners'. A clip's judgements share one count."""
    people, _ = paired(panel, machine)
    weights = 1 / panel.judgement_counts[people.clip]
    return np.asarray(machine.confusion() - people.confusion(weights))


def majority(panel: Panel) -> Array:
    """For each clip, whether its commonest answer is right. Tied answers share the credit."""
    leading = panel.votes == panel.votes.max(axis=1, keepdims=True)
    return np.asarray(leading[np.arange(len(leading)), panel.truth] / leading.sum(axis=1))


def majority_vote(panel: Panel) -> dict[str, Any]:
    """The vote belongs to these particular listeners, so its intervals resample only speakers."""
    right, clusters = majority(panel), Clusters(panel.speaker)
    return {
        "accuracy": mean(right, clusters).proportion(),
        "uar": _uar(right, panel.truth, clusters),
    }


def advantage_over_majority(panel: Panel, machine: Answers) -> EstimateDict:
    return mean(machine.right - majority(panel)[machine.clip], machine.clusters).estimate(-1, 1)


def individuals(panel: Panel) -> list[dict[str, Any]]:
    sizes, right = np.bincount(panel.listener), np.bincount(panel.listener, panel.people.right)
    return [
        {"listener": name, "judgements": int(size), "accuracy": float(correct / size)}
        for name, size, correct in zip(panel.listeners, sizes, right, strict=True)
        if size >= MIN_JUDGEMENTS_EACH
    ]


def standing(panel: Panel, machine: Answers) -> dict[str, int]:
    """How many listeners a system beat, tied with and lost to, each on that listener's clips."""
    people, system_right = paired(panel, machine)
    listener = people.clusters.groupings[1]
    leads = np.bincount(listener, system_right - people.right)
    leads = leads[np.bincount(listener) >= MIN_JUDGEMENTS_EACH]
    outcomes = {"beats": leads > 0, "ties": leads == 0, "loses_to": leads < 0}
    return {outcome: int(which.sum()) for outcome, which in outcomes.items()}


def sensitivity(answers: Answers, label: int) -> dict[str, Any]:
    """A label's recall, and d′ = z(hits) − z(false alarms) with ½ added to all four counts."""
    target, said = answers.truth == label, answers.answer == label
    recall = mean(answers.right[target], answers.clusters.where(target)).proportion()
    if target.all() or not target.any():
        return {"answers": int(target.sum()), "recall": recall, "d_prime": undefined()}

    def d_prime(hits: Array, targets: Array, alarms: Array, others: Array) -> Array:
        return np.asarray(
            ndtri((hits + 0.5) / (targets + 1)) - ndtri((alarms + 0.5) / (others + 1))
        )

    estimate = from_sums(
        d_prime, [target & said, target, ~target & said, ~target], answers.clusters
    ).estimate()
    # With no miss or no false alarm, d′ depends on the added ½, which resampling cannot vary.
    rates = said[target].mean(), said[~target].mean()
    if recall["interval"] is None or min(rates) == 0 or max(rates) == 1:
        estimate["interval"] = None
    return {"answers": int(target.sum()), "recall": recall, "d_prime": estimate}


def paired(panel: Panel, machine: Answers) -> tuple[Answers, Array]:
    """The judgements of the clips that a system answered, and whether it was right on each."""
    right_by_clip = np.full(len(panel.clips), np.nan)
    right_by_clip[machine.clip] = machine.right
    system_right = right_by_clip[panel.people.clip]
    both = ~np.isnan(system_right)
    return (
        (panel.people, system_right)
        if both.all()
        else (panel.people.where(both), system_right[both])
    )
