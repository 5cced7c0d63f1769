"""The analysis of same-or-different judgements: d′, and a map of the labels for each side."""

from dataclasses import replace
from typing import Any

import numpy as np

from engine.comparison.accuracy import sensitivity
from engine.comparison.evidence import DIFFERENT, same_or_different
from engine.comparison.jackknife import mean
from engine.comparison.panel import Answers, Panel
from engine.core.arrays import Array

_FEWEST_MAPPED = 3


def listeners_on_pairs(panel: Panel) -> Answers:
    """The `clip` of each answer is its judgement's index. An answer of 1 means different."""
    truth = (panel.truth[panel.clip] != panel.truth[panel.second]).astype(int)
    answers = np.array([row.answer == DIFFERENT for row in panel.judgements], int)
    return Answers(np.arange(len(truth)), truth, answers, panel.clusters, 2)


def system_on_pairs(panel: Panel, system: str) -> Answers:
    """Its answer to each judgement's pair, where it gave probabilities for both clips."""
    scores, answers = panel.evidence.systems[system].scores, []
    for row in panel.judgements:
        first, second = (
            scores[x].probabilities if x in scores else None for x in (row.recording, row.second)
        )
        answers.append(same_or_different(first, second) == DIFFERENT if first and second else -1)
    answered = replace(listeners_on_pairs(panel), answer=np.array(answers, int))
    return answered.where(answered.answer >= 0)


def summarise_pairs(panel: Panel) -> dict[str, Any]:
    people = listeners_on_pairs(panel)
    listeners, systems = _side(panel, people), {}
    for name, system in panel.evidence.systems.items():
        answers = system_on_pairs(panel, name)
        lead = mean(answers.right - people.right[answers.clip], answers.clusters).estimate(-1, 1)
        side = _side(panel, answers, listeners["map"])
        systems[name] = side | {"advantage": lead} | dict.fromkeys(system.marks, True)
    return {"listeners": listeners, "systems": systems}


def _side(panel: Panel, answers: Answers, like: dict[str, Any] | None = None) -> dict[str, Any]:
    """A hit is "different" for two labels, and a false alarm is "different" for one."""
    accuracy, detection = (
        mean(answers.right, answers.clusters).proportion(),
        sensitivity(answers, 1),
    )
    same = answers.where(answers.truth == 0)
    size = len(panel.labels)
    first, second = (panel.truth[clips[answers.clip]] for clips in (panel.clip, panel.second))
    pairs, different = (
        np.bincount(first * size + second, weights, size**2).reshape(size, size)
        for weights in (None, answers.answer)
    )
    pairs, different = (x + x.T - np.diag(np.diag(x)) for x in (pairs, different))
    return {
        "answers": len(answers),
        "correct": int(answers.right.sum()),
        "accuracy": accuracy["value"],
        "interval": accuracy["interval"],
        "hits": detection["recall"],
        "false_alarms": mean(same.answer.astype(float), same.clusters).proportion(),
        "d_prime": detection["d_prime"],
        "pairs": pairs.tolist(),
        "called_different": different.astype(int).tolist(),
        "map": _named_map(panel, different, pairs, like),
    }


def _named_map(
    panel: Panel, different: Array, pairs: Array, like: dict[str, Any] | None
) -> dict[str, list[float]] | None:
    """None until each two of at least three labels have been paired."""
    heard = np.flatnonzero(pairs.any(axis=1))
    different, pairs = different[np.ix_(heard, heard)], pairs[np.ix_(heard, heard)]
    if len(heard) < _FEWEST_MAPPED or not (pairs + np.eye(len(heard))).all():
        return None
    alarms = np.trace(different) / max(np.trace(pairs), 1)
    points = scaled(np.maximum(different / np.maximum(pairs, 1) - alarms, 0))
    names = [panel.labels[index] for index in heard.tolist()]
    if like and list(like) == names:  # Turn it to face the other map (orthogonal Procrustes).
        left, _, right = np.linalg.svd(points.T @ np.array(list(like.values())))
        points = points @ left @ right
    return dict(zip(names, (points.round(6) + 0.0).tolist(), strict=True))


def scaled(distances: Array) -> Array:
    """(labels, 2): classical multidimensional scaling. The diagonal is taken as zero."""
    squares = (distances * (1 - np.eye(len(distances)))) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    axes = vectors[:, :-3:-1] * np.sqrt(np.maximum(values[:-3:-1], 0))
    return np.asarray(
        axes * np.where(axes[np.abs(axes).round(9).argmax(axis=0), [0, 1]] < 0, -1, 1)
    )
