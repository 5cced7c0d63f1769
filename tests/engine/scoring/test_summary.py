import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.quick_eval import tarnon_2_eer, tarnon_2_eer_cllr_mincllr
from scipy.special import log_softmax
from scipy.stats import binomtest
from sklearn import metrics as sk

from engine.corpus.recording import Recording
from engine.scoring import detection, intervals
from engine.scoring.summary import paired_difference, summarise

LABELS = ["a", "b", "c", "d"]


def measures_of(scores, recordings, seed=0):
    return summarise(scores, recordings, LABELS, seed=seed).model_dump(mode="json")


def recordings(truth, speakers=None):
    return [
        Recording(
            id=str(i),
            path=Path(),
            speaker=f"s{i if speakers is None else speakers[i]}",
            label=LABELS[label],
            digest=str(i),
            seconds=1.0 + i,
            sex=["female", "male", None][i % 3],
        )
        for i, label in enumerate(truth)
    ]


def calibrated(count, seed=0, shares=(0.5, 0.3, 0.1, 0.1), distance=1.5):
    """Unit Gaussians around each label's own axis, with their exact posteriors."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(4, count, p=shares)
    points = rng.normal(size=(count, 4)) + distance * np.eye(4)[truth]
    return log_softmax(distance * points, axis=1), truth


def test_identification_agrees_with_scikit_learn():
    scores, truth = calibrated(300)
    entry = measures_of(scores, recordings(truth))
    answers = scores.argmax(1)
    assert entry["accuracy"] == pytest.approx(sk.accuracy_score(truth, answers))
    assert entry["uar"] == pytest.approx(sk.balanced_accuracy_score(truth, answers))
    assert entry["confusion"] == sk.confusion_matrix(truth, answers).tolist()
    loss = sk.log_loss(truth, np.exp(scores), sample_weight=1 / np.bincount(truth)[truth])
    assert entry["cross_entropy"] == pytest.approx(loss / np.log(2))
    assert entry["chance"] == {"accuracy": np.bincount(truth).max() / 300, "uar": 0.25}
    women = np.arange(300) % 3 == 0
    assert entry["by_sex"]["female"]["correct"] == np.sum((answers == truth)[women])
    longest = entry["by_duration"][2]
    assert (longest["shortest"], longest["longest"], longest["recordings"]) == (201, 300, 100)
    assert longest["correct"] == np.sum((answers == truth)[200:])


def test_detection_agrees_with_llreval():
    scores, truth = calibrated(300)
    entry = measures_of(scores, recordings(truth))
    ratios = np.log(np.exp(scores) / ((1 - np.exp(scores)) / 3))
    target = np.eye(4, dtype=bool)[truth]
    expected = tarnon_2_eer_cllr_mincllr(ratios[target], ratios[~target])
    assert (entry["eer"], entry["cllr"], entry["min_cllr"]) == pytest.approx(expected, abs=1e-6)
    each = [tarnon_2_eer(ratios[truth == i, i], ratios[truth != i, i]) for i in range(4)]
    assert entry["average_eer"] == pytest.approx(np.mean(each), abs=1e-6)
    alarms, misses, _ = sk.det_curve(target.ravel(), ratios.ravel())
    exact = set(zip(alarms.round(6), misses.round(6), strict=True))
    points = list(zip(entry["det"]["false_alarm"], entry["det"]["miss"], strict=True))
    assert 30 < len(points) <= 150
    assert {point for point in points if 0 < min(point) <= max(point) < 1} <= exact


@given(st.integers(0, 10**6))
def test_ties_and_weights_are_as_repeated_trials_in_llreval(seed):
    rng = np.random.default_rng(seed)
    target = np.arange(40) % 4 == 0
    scores = (rng.normal(size=40) + target).round()
    weights = np.append([1, 1], rng.integers(0, 3, 38))
    trials = detection.DetectionTrials(scores[:, None], target[:, None])
    repeated, hit = np.repeat(scores, weights), np.repeat(target, weights)
    expected = tarnon_2_eer_cllr_mincllr(repeated[hit], repeated[~hit])
    ours = trials.eer(weights), trials.cllr(weights), trials.roc(weights).min_cllr()
    assert ours == pytest.approx(expected, abs=1e-5)


def test_cavg_worked_by_hand():
    ratios = np.array([[1, -1, -1], [-1, 1, -1], [1, 1, -1], [-1, -1, 1]])
    # Label 0 misses half and accepts all of label 1. Label 1 accepts half of label 0.
    expected = ((0.5 * 0.5 + 0.25 * 1) + (0.25 * 0.5) + 0) / 3
    assert detection.average_cost(ratios, np.array([0, 0, 1, 2])) == pytest.approx(expected)


def test_true_posteriors_lie_on_the_diagonal_even_with_unequal_labels():
    from engine.scoring.metrics import calibration

    bins = calibration(*calibrated(40_000, shares=(0.85, 0.05, 0.05, 0.05)))
    assert sum(b["recordings"] for b in bins) == 40_000
    assert all(abs(b["accuracy"] - b["confidence"]) < 0.04 for b in bins if b["recordings"] > 2000)


def test_knowing_nothing_scores_as_chance():
    entry = measures_of(np.zeros((20, 4)), recordings(np.arange(20) % 4))
    measures = [entry[key] for key in ("uar", "eer", "cavg", "cllr", "min_cllr", "cross_entropy")]
    assert measures == pytest.approx([0.25, 0.5, 0.5, 1, 1, 2])


def test_copies_of_a_speakers_recording_do_not_narrow_the_interval():
    scores, truth = calibrated(60)
    once = measures_of(scores, recordings(truth))["intervals"]
    rows = np.repeat(np.arange(60), 10)
    copied = measures_of(scores[rows], recordings(truth[rows], rows))["intervals"]
    assert copied["eer"] == pytest.approx(once["eer"])
    assert copied["accuracy"] == pytest.approx(once["accuracy"], abs=0.03)


def test_intervals_cover_the_truth_when_speakers_differ(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 200)
    rng = np.random.default_rng(0)
    speakers = [f"s{i // 5}" for i in range(200)]
    covered = 0
    for seed in range(200):
        right = rng.random(200) < np.repeat(rng.beta(1.4, 0.6, 40), 5)
        found = intervals.bootstrap(
            lambda w, right=right: {"mean": w @ right / w.sum()}, speakers, seed=seed
        )
        low, high = intervals.accuracy_interval(right, speakers, found["mean"])
        covered += low <= 0.7 <= high
    assert 0.90 <= covered / 200 <= 0.99


def test_a_perfect_score_on_few_speakers_is_not_certain():
    truth = np.arange(12) % 4
    with np.errstate(divide="ignore"):
        entry = measures_of(np.log(np.eye(4)[truth]), recordings(truth))
    expected = binomtest(12, 12).proportion_ci(method="wilson")
    assert entry["intervals"]["accuracy"] == pytest.approx(list(expected))
    assert (entry["eer"], entry["intervals"]["eer"]) == (0, None)
    json.dumps(entry, allow_nan=False)


@pytest.mark.parametrize("truth", [[0], [1, 1], [0, 1, 0, 1, 0, 1, 2]])
def test_missing_labels_and_tiny_groups_give_null(truth):
    entry = measures_of(calibrated(len(truth))[0], recordings(truth))
    json.dumps(entry, allow_nan=False)
    assert entry["by_label"]["d"] == {"recordings": 0, "speakers": 0, "recall": None, "eer": None}
    assert entry["by_sex"]["female"]["intervals"]["accuracy"] is None


def test_one_label_defines_only_accuracy():
    """Always answering that label would otherwise have no errors of detection."""
    truth = np.zeros(9, int)
    sure = np.log(np.tile([0.97, 0.01, 0.01, 0.01], (9, 1))) + np.linspace(0, 1, 36).reshape(9, 4)
    entry = measures_of(sure, recordings(truth))
    assert [entry[key] for key in ("recordings", "labels_tested", "accuracy")] == [9, 1, 1]
    assert [entry[key] for key in ("average_eer", "cavg", "min_cllr", "cross_entropy", "det")] == [
        None
    ] * 5
    assert (entry["chance"], entry["calibration"]) == ({"accuracy": 1, "uar": None}, [])
    for part in (entry, *entry["by_sex"].values(), *entry["by_duration"]):
        for name in ("uar", "eer", "cllr"):
            assert part[name] is part["intervals"].get(name) is None
    gain = paired_difference(sure, sure[::-1], recordings(truth), LABELS, seed=0)
    assert dict(gain["eer"]) == dict(gain["cllr"]) == {"difference": None, "interval": None}


def test_a_breakdown_with_one_label_is_undefined_where_the_whole_is_not():
    truth = np.array([0, 1, 2] * 6)  # Every woman has the first label.
    entry = measures_of(calibrated(18)[0], recordings(truth))
    assert entry["labels_tested"] == 3 and entry["eer"] > 0
    women = entry["by_sex"]["female"]
    assert (women["recordings"], women["labels_tested"], women["eer"]) == (6, 1, None)


def test_each_label_gives_its_speakers_beside_its_recordings():
    truth = np.array([0, 0, 0, 1, 1])
    entry = measures_of(calibrated(5)[0], recordings(truth, [0, 0, 0, 1, 2]))
    sizes = [(own["recordings"], own["speakers"]) for own in entry["by_label"].values()]
    assert sizes == [(3, 1), (2, 2), (0, 0), (0, 0)]


def test_an_interval_needs_nearly_every_resample():
    """A third of the resamples of these speakers have only one label."""
    truth = np.array([0, 0, 0, 0, 0, 1])
    entry = measures_of(calibrated(6)[0], recordings(truth))
    assert entry["cllr"] > 0 and entry["intervals"]["cllr"] is None


def test_row_order_does_not_matter():
    scores, truth = calibrated(50)
    rows = recordings(truth)
    forward = measures_of(scores, rows, seed=3)["intervals"]
    backward = measures_of(scores[::-1], rows[::-1], seed=3)["intervals"]
    assert all(backward[key] == pytest.approx(forward[key]) for key in forward)


def test_pairing_finds_a_small_steady_gain():
    scores, truth = calibrated(200)
    better = scores.copy()
    mended = np.flatnonzero(scores.argmax(1) != truth)[:8]
    better[mended, truth[mended]] = 1
    found = paired_difference(better, scores, recordings(truth), LABELS, seed=0)
    assert found["accuracy"].difference == pytest.approx(0.04)
    assert 0 < found["accuracy"].interval[0] < 0.04 < found["accuracy"].interval[1] < 0.08
    assert found["cllr"].interval[1] < 0


def test_scores_that_are_not_numbers_are_refused():
    with pytest.raises(ValueError, match="NaN"):
        summarise(np.full((2, 4), np.nan), recordings([0, 1]), LABELS, seed=0)
