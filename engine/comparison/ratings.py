"""The analysis of a scale or a choice that listeners gave each clip."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.comparison.agreement import interval_alpha, nominal_alpha
from engine.comparison.curves import baseline
from engine.comparison.evidence import ClipQuestion
from engine.comparison.jackknife import Clusters, EstimateDict, from_sums, mean, undefined
from engine.comparison.panel import Panel
from engine.core.arrays import Array

_SMALLEST_PROBABILITY = 1e-300


def analyse_questions(panel: Panel) -> dict[str, Any]:
    """By key, for each of the evidence's questions that has a reply."""
    analyses = {}
    for question in panel.evidence.questions:
        replies = [row.replies.get(question.key) for row in panel.judgements]
        if (given := np.array([reply is not None for reply in replies], bool)).any():
            analyse = _scale if question.kind == "scale" else _choice
            about = {"text": question.text, "kind": question.kind, "answers": int(given.sum())}
            answered = [reply for reply in replies if reply is not None]
            analyses[question.key] = about | analyse(panel, question, given, answered)
    return analyses


def _scale(
    panel: Panel, question: ClipQuestion, given: Array, replies: Sequence[Any]
) -> dict[str, Any]:
    values, clip, clusters = (
        np.array(replies, float),
        panel.clip[given],
        panel.clusters.where(given),
    )
    points, levels = list(map(float, question.options)), panel.evidence.levels

    def group(chosen: Array) -> dict[str, Any]:
        estimate = mean(values[chosen], clusters.where(chosen)).estimate(min(points), max(points))
        return {"answers": int(chosen.sum()), "mean": estimate}

    def change(index: int) -> EstimateDict:
        here, base = panel.level[clip] == index, panel.level[clip] == baseline(levels)
        parts = [part[here | base] for part in (values * here, here, values * base, base)]
        difference = from_sums(lambda a, m, b, n: a / m - b / n, parts, clusters.where(here | base))
        return undefined() if index == baseline(levels) else difference.estimate()

    alpha, correlations = undefined(), []
    if not panel.has_pairs:
        alpha = interval_alpha(clusters, panel.item[given], values)
        correlations = _correlations(panel, clip_means(panel, question.key))
    return {
        **group(np.ones(len(values), bool)),
        "by_label": {name: group(rows[given]) for name, rows in _by_label(panel).items()},
        "by_condition": {
            level.name: group(panel.level[clip] == index) | {"change": change(index)}
            for index, level in enumerate(levels)
        },
        "alpha": alpha,
        "correlations": correlations,
    }


def _choice(
    panel: Panel, question: ClipQuestion, given: Array, replies: Sequence[Any]
) -> dict[str, Any]:
    clusters = panel.clusters.where(given)
    lists = replies if question.kind == "multiple" else [[reply] for reply in replies]
    chosen = {x: np.array([x in reply for reply in lists], float) for x in question.options}

    def group(rows: Array) -> dict[str, Any]:
        among = clusters.where(rows)
        shares = {option: mean(used[rows], among).proportion() for option, used in chosen.items()}
        return {"answers": int(rows.sum()), "shares": shares}

    alpha = undefined()
    if question.kind == "choice" and not panel.has_pairs:
        alpha = nominal_alpha(clusters, panel.item[given], np.argmax(list(chosen.values()), axis=0))
    by_label = {name: group(rows[given]) for name, rows in _by_label(panel).items()}
    return {**group(np.ones(len(replies), bool)), "by_label": by_label, "alpha": alpha}


def _by_label(panel: Panel) -> dict[str, Array]:
    """Which judgements are of each label. Those of pairs are of one label, or of two."""
    truth = panel.truth[panel.clip]
    if panel.has_pairs:
        same = truth == panel.truth[panel.second]
        return {"one label": same, "two labels": ~same}
    return {label: truth == index for index, label in enumerate(panel.labels)}


def clip_means(panel: Panel, key: str) -> Array:
    """(clips,) NaN for a clip that nobody rated."""
    values = panel.column(lambda row: row.replies.get(key))
    clip, size = panel.clip[~np.isnan(values)], len(panel.clips)
    with np.errstate(invalid="ignore"):
        return np.bincount(clip, values[~np.isnan(values)], size) / np.bincount(clip, None, size)


def distances(panel: Panel, system: str, reference: str) -> Array:
    """(clips,) a system's log odds against the label, or NaN where it gave no probabilities."""
    found, column = np.full(len(panel.clips), np.nan), list(panel.labels).index(reference)
    if (shares := panel.probabilities(system)) is not None:
        against = np.delete(shares, column, axis=1).sum(axis=1)
        odds = np.log(np.maximum([against, shares[:, column]], _SMALLEST_PROBABILITY))
        found[panel.systems[system].clip] = odds[0] - odds[1]
    return found


def _correlations(panel: Panel, means: Array) -> list[dict[str, Any]]:
    """Every system's with the reference label or, if there is none, the machine's with each."""
    machine, reference = panel.evidence.machine, panel.evidence.reference
    if reference:
        wanted = [(system, reference) for system in panel.systems]
    else:
        wanted = [(machine, label) for label in panel.labels] if machine else []
    rows = []
    for system, label in wanted:
        distance = distances(panel, system, label)
        both = np.isfinite(distance + means)
        others = both & (panel.truth != list(panel.labels).index(label))
        rows.append(
            {"system": system, "reference": label, "clips": int(both.sum())}
            | {
                name: spearman(means[kept], distance[kept], Clusters(panel.speaker[kept]))
                for name, kept in (("all_clips", both), ("other_labels", others))
            }
        )
    return rows


def spearman(first: Array, second: Array, clusters: Clusters) -> EstimateDict:
    """Its interval is symmetric in Fisher's z, with the ranks held fixed."""

    def z(count: Array, x: Array, y: Array, xx: Array, yy: Array, xy: Array) -> Array:
        r = (count * xy - x * y) / np.sqrt((count * xx - x * x) * (count * yy - y * y))
        return np.asarray(np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)))

    a, b = _ranks(first), _ranks(second)
    estimate = from_sums(z, [np.ones(len(a)), a, b, a * a, b * b, a * b], clusters).estimate()
    if estimate["value"] is None or len(a) < 3:
        return undefined()
    interval = estimate["interval"] and np.tanh(estimate["interval"]).tolist()
    return {"value": float(np.tanh(estimate["value"])), "interval": interval}


def _ranks(values: Array) -> Array:
    """Ties share their mean rank."""
    ordered = np.sort(values)
    return (
        np.asarray(ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2
    )
