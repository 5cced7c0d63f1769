"""Accuracy at each level of confidence, and detection with a moving threshold."""

from typing import Any

import numpy as np

from engine.comparison.jackknife import mean, of_sums
from engine.comparison.panel import Answers
from engine.core.arrays import Array
from engine.scoring.detection import DetectionTrials, log_likelihood_ratios

_MOST_LEVELS = 11
_BANDS = 5


def by_confidence(side: Answers, sureness: Array, *, rated: bool) -> list[dict[str, Any]]:
    """Accuracy at each point of a short rating scale, or else in fifths of the answers."""
    given = ~np.isnan(sureness)
    side, sureness = side.where(given), sureness[given]
    if not len(side):
        return []
    levels, band = np.unique(sureness, return_inverse=True)
    if not rated or len(levels) > _MOST_LEVELS:
        band = np.searchsorted(np.quantile(sureness, np.arange(1, _BANDS) / _BANDS), sureness)
    return [
        {
            "low": float(sureness[inside].min()),
            "high": float(sureness[inside].max()),
            "answers": int(inside.sum()),
            "accuracy": mean(side.right[inside], side.units.where(inside)).share(),
        }
        for inside in (band == each for each in np.unique(band))
    ]


def listeners_detection(people: Answers, confidence: Array) -> dict[str, Any]:
    """With two labels, an answer and its confidence make one scale from sure-no to sure-yes."""
    rated = ~np.isnan(confidence)
    if people.labels != 2 or not rated.any():
        return no_detection()
    people, strength = (
        people.where(rated),
        np.unique(confidence[rated], return_inverse=True)[1] + 1.0,
    )
    return _detection(people, np.where(people.answer == 0, strength, -strength)[:, None])


def machine_detection(machine: Answers, probabilities: Array | None) -> dict[str, Any]:
    """With two labels, the detection of the first. With more, every label's trials pooled."""
    if probabilities is None:
        return no_detection()
    ratios = log_likelihood_ratios(np.log(np.maximum(probabilities, 1e-300)))
    return _detection(machine, ratios[:, :1] if machine.labels == 2 else ratios)


def no_detection() -> dict[str, Any]:
    return {"eer": None, "eer_interval": None, "eer_answers": 0, "det": None}


def _detection(side: Answers, scores: Array) -> dict[str, Any]:
    """The interval is that of the mean of the two error rates, at the EER's own threshold."""
    target = side.truth[:, None] == np.arange(scores.shape[1])
    if len(np.unique(side.truth)) < 2 or (roc := DetectionTrials(scores, target).roc()) is None:
        return no_detection()
    eer = roc.eer()
    missed = _share_below(scores, target, eer) * target
    accepted = _share_below(-scores, ~target, eer) * ~target
    parts = [part.sum(axis=1) for part in (missed, target, accepted, ~target)]
    found = of_sums(lambda m, t, a, o: (m / t + a / o) / 2, parts, side.units).share(
        scores.shape[1]
    )
    return {
        "eer": eer,
        "eer_interval": found["interval"],
        "eer_answers": len(side),
        "det": roc.det(),
    }


def _share_below(scores: Array, chosen: Array, rate: float) -> Array:
    """How much of each trial lies among the lowest `rate` of the chosen ones. Ties share."""
    ordered = np.sort(scores[chosen])
    before, after = (np.searchsorted(ordered, scores, side) for side in ("left", "right"))
    return np.asarray(np.clip((rate * len(ordered) - before) / np.maximum(after - before, 1), 0, 1))
