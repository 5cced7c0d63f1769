"""Measure a system's performance from its scores, and the difference between two systems."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from engine.core.arrays import Array
from engine.corpus.recording import Recording
from engine.scoring import detection, metrics
from engine.scoring.intervals import accuracy_interval, bootstrap
from engine.scoring.performance import Difference, Performance, only_defined


class Labelled(Protocol):
    """A recording, or a row of scores of one."""

    @property
    def speaker(self) -> str: ...
    @property
    def label(self) -> str: ...


def summarise(
    log_probabilities: Array, recordings: Sequence[Recording], labels: Sequence[str], *, seed: int
) -> Performance:
    """Every measure of (recordings, labels) log posteriors under equal priors."""
    scored = _ScoredRecordings(log_probabilities, recordings, labels)
    truth, ratios = scored.truth, scored.ratios
    matrix = metrics.confusion(truth, scored.answers, len(labels))
    intervals = bootstrap(scored.headline, scored.speakers, seed=seed)
    intervals["accuracy"] = accuracy_interval(scored.right, scored.speakers, intervals["accuracy"])
    eers = detection.label_eers(ratios, truth)
    defined_eers = [eer for eer in eers if eer is not None]
    roc = scored.trials.roc()
    measures = {
        **scored.counts(),
        **scored.headline(),
        "intervals": intervals,
        "average_eer": float(np.mean(defined_eers)) if defined_eers else None,
        "cavg": detection.average_cost(ratios, truth),
        "min_cllr": roc.min_cllr() if roc else None,
        "cross_entropy": metrics.cross_entropy(scored.scores, truth),
        "chance": {
            "accuracy": float(matrix.sum(axis=1).max() / len(truth)),
            "uar": 1 / len(np.unique(truth)),
        },
        "confusion": matrix.tolist(),
        "by_label": {
            label: {
                "recordings": int(row.sum()),
                "speakers": len({r.speaker for r in recordings if r.label == label}),
                "recall": recall,
                "eer": eer,
            }
            for label, row, recall, eer in zip(
                labels, matrix, metrics.recalls(matrix), eers, strict=True
            )
        },
        "by_sex": _by_sex(scored, recordings, seed),
        "by_duration": _by_duration(scored, recordings, seed),
        "det": roc.det() if roc else None,
        "calibration": metrics.calibration(scored.scores, truth),
    }
    return Performance.model_validate(measures)


def paired_difference(
    first: Array,
    second: Array,
    recordings: Sequence[Labelled],
    labels: Sequence[str],
    *,
    seed: int,
) -> dict[str, Difference]:
    """First minus second in accuracy, UAR, EER and Cllr, each with its interval.

    Both systems are measured on the same resamples, so the speakers' difficulty cancels out.
    """
    a, b = (_ScoredRecordings(scores, recordings, labels) for scores in (first, second))

    def differences(weights: Array | None = None) -> dict[str, float | None]:
        pairs = zip(a.headline(weights).items(), b.headline(weights).values(), strict=True)
        return {name: None if x is None or y is None else x - y for (name, x), y in pairs}

    intervals = bootstrap(differences, a.speakers, seed=seed)
    return {
        name: Difference.model_validate({"difference": difference, "interval": intervals[name]})
        for name, difference in differences().items()
    }


class _ScoredRecordings:
    """Recordings with their true labels, a system's answers and its detection trials."""

    def __init__(
        self, log_probabilities: Array, recordings: Sequence[Labelled], labels: Sequence[str]
    ) -> None:
        shape = (len(recordings), len(labels))
        if np.shape(log_probabilities) != shape or not recordings or len(labels) < 2:
            raise ValueError(
                f"scores of shape {np.shape(log_probabilities)} for {shape[0]} recordings and "
                f"{shape[1]} labels: they must agree, with at least 1 recording and 2 labels"
            )
        column = {label: index for index, label in enumerate(labels)}
        self.recordings, self.labels = recordings, labels
        self.speakers = [recording.speaker for recording in recordings]
        self.truth = np.array([column[recording.label] for recording in recordings])
        self.scores = metrics.normalised(log_probabilities)
        self.answers = self.scores.argmax(axis=1)
        self.right = self.answers == self.truth
        self.ratios = detection.log_likelihood_ratios(self.scores)
        self.trials = detection.pooled_trials(self.ratios, self.truth)

    def counts(self) -> dict[str, int]:
        return {
            "recordings": len(self.recordings),
            "speakers": len(set(self.speakers)),
            "labels_tested": len(np.unique(self.truth)),
            "correct": int(self.right.sum()),
        }

    def headline(self, weights: Array | None = None) -> dict[str, float | None]:
        matrix = metrics.confusion(self.truth, self.answers, len(self.labels), weights)
        measures = {
            "accuracy": metrics.accuracy(matrix),
            "uar": metrics.unweighted_average_recall(matrix),
            "eer": self.trials.eer(weights),
            "cllr": self.trials.cllr(weights),
        }
        return only_defined(measures, int(matrix.any(axis=1).sum()))

    def breakdown(self, mask: Array, seed: int) -> dict[str, Any]:
        """The headline measures of the masked recordings, and the interval of their accuracy."""
        recordings = [self.recordings[index] for index in np.flatnonzero(mask).tolist()]
        part = _ScoredRecordings(self.scores[mask], recordings, self.labels)
        resampled = bootstrap(
            lambda weights: {"accuracy": float(weights @ part.right / weights.sum())},
            part.speakers,
            seed=seed,
        )
        interval = accuracy_interval(part.right, part.speakers, resampled["accuracy"])
        return {**part.counts(), **part.headline(), "intervals": {"accuracy": interval}}


def _by_sex(
    scored: _ScoredRecordings, recordings: Sequence[Recording], seed: int
) -> dict[str, dict[str, Any]]:
    """Empty if no speaker's sex is given."""
    sexes = np.array([recording.sex or "unknown" for recording in recordings])
    if (sexes == "unknown").all():
        return {}
    return {sex: scored.breakdown(sexes == sex, seed) for sex in np.unique(sexes).tolist()}


def _by_duration(
    scored: _ScoredRecordings, recordings: Sequence[Recording], seed: int
) -> list[dict[str, Any]]:
    """The shortest, middle and longest third, with recordings of one length kept together."""
    seconds = np.array([recording.seconds for recording in recordings])
    tenths = seconds.round(1)
    thirds = np.searchsorted(np.quantile(tenths, [1 / 3, 2 / 3]), tenths)
    return [
        {
            "shortest": float(seconds[thirds == third].min()),
            "longest": float(seconds[thirds == third].max()),
            **scored.breakdown(thirds == third, seed),
        }
        for third in np.unique(thirds)
    ]
