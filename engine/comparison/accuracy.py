"""How often each side is right, and how the machine stands against the listeners."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from engine.comparison.jackknife import EstimateDict, Units, balanced_mean, mean, of_sums, unknown
from engine.comparison.panel import Answers, Panel
from engine.core.arrays import Array

MIN_JUDGEMENTS_EACH = 5
"""Of a listener whose own accuracy is reported."""


def performance(side: Answers) -> dict[str, Any]:
    accuracy = mean(side.right, side.units).share()
    uar = _uar(side.right, side.truth, side.units)
    return {
        "answers": len(side),
        "correct": int(side.right.sum()),
        "clips": len(np.unique(side.clip)),
        "accuracy": accuracy["value"],
        "interval": accuracy["interval"],
        "uar": uar["value"],
        "uar_interval": uar["interval"],
        "chance": chance(side.truth),
        "confusion": side.confusion().tolist(),
    }


def chance(truth: Array) -> dict[str, float | None]:
    """What always giving the commonest label would score.

    Listeners who are dealt each label equally often have a lower one than the clips have.
    """
    counts = np.bincount(truth)
    if not counts.any():
        return {"accuracy": None, "uar": None}
    labels = int((counts > 0).sum())
    uar = 1 / labels if labels > 1 else None
    return {"accuracy": float(counts.max() / counts.sum()), "uar": uar}


def _uar(right: Array, truth: Array, units: Units) -> EstimateDict:
    """Undefined for the clips of one label, where a judge who always gives it would be perfect."""
    return balanced_mean(right, truth, units).share() if len(np.unique(truth)) > 1 else unknown()


def accuracy_by_clip(panel: Panel) -> EstimateDict:
    """The listeners' accuracy with each clip counting once, as it does for a machine."""
    people = panel.people
    return mean(people.right, people.units, 1 / panel.heard[people.clip]).share()


def advantage(panel: Panel, machine: Answers) -> EstimateDict:
    """A machine's accuracy minus the listeners', clip by clip, each clip counting once."""
    people, its_right = paired(panel, machine)
    return mean(its_right - people.right, people.units, 1 / panel.heard[people.clip]).estimate(
        -1, 1
    )


def confusion_difference(panel: Panel, machine: Answers) -> Array:
    """A machine's confusions minus the listeners'. A clip's judgements share one count."""
    people, _ = paired(panel, machine)
    return np.asarray(machine.confusion() - people.confusion(1 / panel.heard[people.clip]))


def majority(panel: Panel) -> Array:
    """For each clip, whether its commonest answer is right. Tied answers share the credit."""
    leading = panel.votes == panel.votes.max(axis=1, keepdims=True)
    return np.asarray(leading[np.arange(len(leading)), panel.truth] / leading.sum(axis=1))


def majority_vote(panel: Panel) -> dict[str, Any]:
    """The vote is that of these very listeners, so its intervals resample speakers alone."""
    right, units = majority(panel), Units(panel.speaker)
    return {
        "accuracy": mean(right, units).share(),
        "uar": _uar(right, panel.truth, units),
    }


def advantage_over_majority(panel: Panel, machine: Answers) -> EstimateDict:
    return mean(machine.right - majority(panel)[machine.clip], machine.units).estimate(-1, 1)


def individuals(panel: Panel) -> list[dict[str, Any]]:
    sizes, right = np.bincount(panel.listener), np.bincount(panel.listener, panel.people.right)
    return [
        {"listener": name, "judgements": int(size), "accuracy": float(correct / size)}
        for name, size, correct in zip(panel.listeners, sizes, right, strict=True)
        if size >= MIN_JUDGEMENTS_EACH
    ]


def standing(panel: Panel, machine: Answers) -> dict[str, int]:
    """How many listeners a machine beat, tied with and lost to, each on that listener's clips."""
    people, its_right = paired(panel, machine)
    listener = people.units.groupings[1]
    leads = np.bincount(listener, its_right - people.right)
    leads = leads[np.bincount(listener) >= MIN_JUDGEMENTS_EACH]
    outcomes = {"beats": leads > 0, "ties": leads == 0, "loses_to": leads < 0}
    return {outcome: int(which.sum()) for outcome, which in outcomes.items()}


def sensitivity(side: Answers, label: int) -> dict[str, Any]:
    """A label's recall, and d′ = z(hits) − z(false alarms) with ½ added to all four counts."""
    own, said = side.truth == label, side.answer == label
    recall = mean(side.right[own], side.units.where(own)).share()
    if own.all() or not own.any():
        return {"answers": int(own.sum()), "recall": recall, "d_prime": unknown()}

    def d_prime(hits: Array, targets: Array, alarms: Array, others: Array) -> Array:
        return np.asarray(
            ndtri((hits + 0.5) / (targets + 1)) - ndtri((alarms + 0.5) / (others + 1))
        )

    found = of_sums(d_prime, [own & said, own, ~own & said, ~own], side.units).estimate()
    # With no miss or no false alarm, the added halves decide d′ and resampling cannot move it.
    rates = said[own].mean(), said[~own].mean()
    if recall["interval"] is None or min(rates) == 0 or max(rates) == 1:
        found["interval"] = None
    return {"answers": int(own.sum()), "recall": recall, "d_prime": found}


def paired(panel: Panel, machine: Answers) -> tuple[Answers, Array]:
    """The judgements of a machine's clips and, for each, whether the machine was right."""
    its_right = panel.by_clip(machine, machine.right)[panel.people.clip]
    both = ~np.isnan(its_right)
    return (panel.people, its_right) if both.all() else (panel.people.where(both), its_right[both])
