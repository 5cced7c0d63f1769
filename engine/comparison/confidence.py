"""Accuracy at each level of confidence, and detection errors as a threshold moves."""

from typing import Any

import numpy as np

from engine.comparison.jackknife import from_sums, mean
from engine.comparison.panel import Answers
from engine.core.arrays import Array
from engine.scoring.detection import DetectionTrials, log_likelihood_ratios

_MOST_LEVELS = 11
_BANDS = 5


def by_confidence(answers: Answers, confidence: Array, *, rated: bool) -> list[dict[str, Any]]:
    """Accuracy at each point of a short rating scale, or else in each quintile of confidence."""
    given = ~np.isnan(confidence)
    answers, confidence = answers.where(given), confidence[given]
    if not len(answers):
        return []
    levels, band = np.unique(confidence, return_inverse=True)
    if not rated or len(levels) > _MOST_LEVELS:
        band = np.searchsorted(np.quantile(confidence, np.arange(1, _BANDS) / _BANDS), confidence)
    return [
        {
            "low": float(confidence[inside].min()),
            "high": float(confidence[inside].max()),
            "answers": int(inside.sum()),
            "accuracy": mean(answers.right[inside], answers.clusters.where(inside)).proportion(),
        }
        for inside in (band == index for index in np.unique(band))
    ]


def listeners_detection(people: Answers, confidence: Array) -> dict[str, Any]:
    """With two labels, answer and confidence form one scale from a sure no to a sure yes."""
    rated = ~np.isnan(confidence)
    if people.labels != 2 or not rated.any():
        return no_detection()
    people = people.where(rated)
    strength = np.unique(confidence[rated], return_inverse=True)[1] + 1.0
    return _detection(people, np.where(people.answer == 0, strength, -strength)[:, None])


def machine_detection(machine: Answers, probabilities: Array | None) -> dict[str, Any]:
    """With two labels, the detection of the first. With more, all labels' trials are pooled."""
    if probabilities is None:
        return no_detection()
    ratios = log_likelihood_ratios(np.log(np.maximum(probabilities, 1e-300)))
    return _detection(machine, ratios[:, :1] if machine.labels == 2 else ratios)


def no_detection() -> dict[str, Any]:
    return {"eer": None, "eer_interval": None, "eer_answers": 0, "det": None}


def _detection(answers: Answers, scores: Array) -> dict[str, Any]:
    """The EER and DET curve. The interval is that of the mean error rate at the EER's threshold."""
    target = answers.truth[:, None] == np.arange(scores.shape[1])
    if len(np.unique(answers.truth)) < 2 or (roc := DetectionTrials(scores, target).roc()) is None:
        return no_detection()
    eer = roc.eer()
    missed = _share_below(scores, target, eer) * target
    accepted = _share_below(-scores, ~target, eer) * ~target
    parts = [part.sum(axis=1) for part in (missed, target, accepted, ~target)]
    error_rate = from_sums(lambda m, t, a, o: (m / t + a / o) / 2, parts, answers.clusters)
    interval = error_rate.proportion(scores.shape[1])["interval"]
    return {"eer": eer, "eer_interval": interval, "eer_answers": len(answers), "det": roc.det()}


def _share_below(scores: Array, chosen: Array, rate: float) -> Array:
    """The fraction of each trial that lies in the lowest `rate` of the chosen. Ties are split."""
    ordered = np.sort(scores[chosen])
    before, after = (np.searchsorted(ordered, scores, answers) for answers in ("left", "right"))
    return np.asarray(np.clip((rate * len(ordered) - before) / np.maximum(after - before, 1), 0, 1))
