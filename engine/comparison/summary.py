"""Every statistic of a comparison, as comparison.json holds them. None stands for undefined."""

from typing import Any

import numpy as np

from engine.comparison import accuracy, agreement, confidence, listeners
from engine.comparison.confusions import dendrogram, disagreements
from engine.comparison.evidence import MARK_NAMES
from engine.comparison.jackknife import EstimateDict
from engine.comparison.panel import Answers, Panel
from engine.comparison.ratings import analyse_questions

FORMAT = 1


def summarise(panel: Panel) -> dict[str, Any]:
    machine_name = panel.evidence.machine
    return {
        **about(panel),
        "chance": accuracy.chance(panel.truth),
        "listeners": _listeners(panel),
        "systems": {name: _system(panel, name) for name in panel.systems},
        "disagreements": disagreements(panel, machine_name) if machine_name else None,
    }


def about(panel: Panel) -> dict[str, Any]:
    """What every task's summary holds."""
    evidence = panel.evidence
    return {
        "format": FORMAT,
        "labels": list(panel.labels),
        "machine": evidence.machine,
        "synthetic": evidence.synthetic,
        "counts": counts(panel),
        "questions": analyse_questions(panel),
        "notes": [*evidence.notes, *unpaired(panel), *repeated(panel)],
    }


def headline(panel: Panel) -> dict[str, Any]:
    """The few statistics at the top of the page, which are much quicker than `summarise`."""
    by_clip, machine = accuracy.accuracy_by_clip(panel), None
    if machine_name := panel.evidence.machine:
        answers = panel.systems[machine_name]
        machine = accuracy.performance(answers) | {"advantage": accuracy.advantage(panel, answers)}
    return {
        "counts": counts(panel),
        "listeners": accuracy.performance(panel.people) | {"accuracy_by_clip": by_clip},
        "machine": machine,
    }


def counts(panel: Panel) -> dict[str, int]:
    return {
        "listeners": len(panel.listeners),
        "judgements": len(panel.judgements),
        "clips": len(panel.clips),
        "judged_clips": len(panel.judged_recordings),
        "speakers": len(panel.speakers),
        "least_a_clip": int(min(panel.judgement_counts, default=0)),
        "most_a_clip": int(max(panel.judgement_counts, default=0)),
    }


def repeated(panel: Panel) -> list[str]:
    """A sentence on clips that a listener judged under several conditions, if there are any."""
    if not panel.repeats:
        return []
    return [
        "Judgements of a clip that the listener also judged under another condition: "
        f"{panel.repeats:,}. Each counts, beside the systems' one score of the clip, and agreement "
        "is taken within each condition."
    ]


def unpaired(panel: Panel) -> list[str]:
    """A sentence on judgements of clips that the machine did not answer, if there are any."""
    evidence = panel.evidence
    if not (count := len(evidence.judgements) - len(panel.judgements)):
        return []
    return [f"Judgements left out because {evidence.machine} has no score for the clip: {count:,}."]


def _listeners(panel: Panel) -> dict[str, Any]:
    people, ratings = panel.people, panel.column(lambda row: row.confidence)
    return {
        **accuracy.performance(people),
        **confidence.listeners_detection(people, ratings),
        **_labels(panel, people),
        "accuracy_by_clip": accuracy.accuracy_by_clip(panel),
        "majority": accuracy.majority_vote(panel),
        "individuals": accuracy.individuals(panel),
        "alpha": agreement.krippendorff_alpha(panel),
        **_consistency(agreement.listener_consistency(panel)),
        "by_confidence": confidence.by_confidence(people, ratings, rated=True),
        "by_lived_in": listeners.by_acquaintance(panel, "lived_in"),
        "by_familiar": listeners.by_acquaintance(panel, "familiar"),
        "by_condition": listeners.by_condition(panel),
        "by_position": listeners.by_position(panel),
        "cues": listeners.cues(panel),
        "sex_estimates": listeners.sex_estimates(panel),
        "age_estimates": listeners.age_estimates(panel),
    }


def _system(panel: Panel, name: str) -> dict[str, Any]:
    machine, system = panel.systems[name], panel.evidence.systems[name]
    probabilities = panel.probabilities(name)
    summary = {
        **{mark: getattr(system, mark) for mark in MARK_NAMES},
        "answered": panel.answered(name),
        **accuracy.performance(machine),
        **confidence.machine_detection(machine, probabilities),
        "advantage": accuracy.advantage(panel, machine),
        "advantage_over_majority": accuracy.advantage_over_majority(panel, machine),
        "standing": accuracy.standing(panel, machine),
        **_consistency(agreement.error_consistency(panel, machine)),
    }
    if name != panel.evidence.machine:
        return summary
    probability = np.full(len(machine), np.nan)
    if probabilities is not None:
        probability = probabilities[np.arange(len(machine)), machine.answer]
    bands = confidence.by_confidence(machine, probability, rated=False)
    paired = accuracy.confusion_difference(panel, machine).tolist()
    return summary | _labels(panel, machine) | {"by_confidence": bands, "paired_confusion": paired}


def _labels(panel: Panel, answers: Answers) -> dict[str, Any]:
    """Recall and d′ by label, and the dendrogram, in which each clip counts once."""
    weights = 1 / np.bincount(answers.clip)[answers.clip]
    return {
        "by_label": {
            label: accuracy.sensitivity(answers, i) for i, label in enumerate(panel.labels)
        },
        "dendrogram": dendrogram(answers.confusion(weights), panel.labels),
    }


def _consistency(kappa: EstimateDict) -> dict[str, Any]:
    return {"error_consistency": kappa["value"], "error_consistency_interval": kappa["interval"]}
