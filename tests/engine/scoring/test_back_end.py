"""Scores are simulated so that the true posteriors are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from engine.scoring.back_end import BackEnd, BackEndSettings, fusions
from engine.scoring.calibration import Calibration, Targets
from engine.scoring.fusion import fit_fusion
from engine.scoring.normalisation import Normaliser

ROWS = 6000
TRUTH = np.random.default_rng(0).choice(3, ROWS, p=[0.6, 0.3, 0.1])
TARGETS = Targets(TRUTH, np.arange(ROWS), 3)
ONES = np.ones(ROWS)


def evidence(strength, seed):
    """True log likelihoods: x ~ N(strength · label, I) gives strength · x."""
    strength = np.reshape(strength, (-1, 1))
    return strength * (
        strength * np.eye(3)[TRUTH] + np.random.default_rng(seed).normal(size=(ROWS, 3))
    )


def gap(log_probabilities, true):
    return abs(np.exp(log_probabilities) - softmax(true, axis=1)).mean()


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("none", 4),
        ("z", (4 - 1) / 2),
        ("t", (4 - 2) / np.std([1, 2, 3])),
        ("zt", (1.5 - 2) / np.std([1, 2, 3])),
        ("llr", 4 - np.log(np.exp([1, 2, 3]).mean())),
        ("max", 4 - 3),
    ],
)
def test_normalisations_by_value(method, expected):
    impostors = np.array([[-1.0, 50, 1, 1], [3, 50, -1, -1], [50, 1, 1, 1], [50, -1, -1, -1]])
    normaliser = Normaliser.fit(method, impostors, np.array([1, 1, 0, 0]))
    assert normaliser.apply(np.array([[4.0, 1, 2, 3]]))[0, 0] == pytest.approx(expected)


def test_calibration_undoes_scale_and_bias_and_ignores_how_common_labels_are():
    true = evidence(1.2, 1)
    raw = 0.01 * true + [0.5, -0.2, 0.1]
    assert gap(Calibration.fit(raw, ONES, TARGETS, "none").apply(raw, ONES), true) < 0.015


def test_calibration_trusts_a_mean_score_more_the_longer_it_lasts():
    seconds = np.exp(np.random.default_rng(2).uniform(0, 3.4, ROWS))
    true = evidence(0.4 * np.sqrt(seconds), 3)
    calibration = Calibration.fit(true / seconds[:, None], seconds, TARGETS, "none")
    assert calibration.growth == pytest.approx(1, abs=0.12)
    assert gap(calibration.apply(true / seconds[:, None], seconds), true) < 0.025
    sure = [
        np.exp(calibration.apply(np.array([[0.5, 0, 0]]), np.array([s]))).max()
        for s in (0.2, 1, 30, 3000)
    ]
    assert sure[0] < sure[1] < sure[2] == pytest.approx(sure[3], abs=0.01)


def test_a_few_right_answers_do_not_make_it_certain():
    few = Targets(np.arange(6) % 2, np.arange(6), 2)
    raw = np.eye(2)[few.truth] * 1000
    assert (
        0.8 < np.exp(Calibration.fit(raw, ONES[:6], few, "none").apply(raw, ONES[:6])).max() < 0.96
    )


def test_scores_that_never_varied_when_held_out_are_not_trusted():
    few = Targets(np.arange(6) % 2, np.arange(6), 2)
    calibration = Calibration.fit(np.tile([0.3, 0.1], (6, 1)), ONES[:6], few, "none")
    assert np.exp(calibration.apply(np.eye(2), ONES[:2])) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("method", "within"), [("logistic", 0.015), ("least-squares", 0.02), ("gaussian", 0.02)]
)
def test_fusion_adds_independent_evidence_and_counts_a_copy_once(method, within):
    a, b = evidence(1.0, 4), evidence(0.7, 5)
    scores = np.stack([a, a, b], axis=1)
    assert gap(fit_fusion(method, scores, TARGETS)(scores), a + b) < within


def test_logistic_fusion_of_two_labels_is_scikit_learns_regression():
    rows = TRUTH < 2
    scores = np.stack([evidence(1.0, 4), 3 * evidence(0.5, 5)], axis=1)[rows][:, :, :2]
    ours = fit_fusion("logistic", scores, Targets(TRUTH[rows], np.flatnonzero(rows), 2))(scores)
    ratios = scores[:, :, 1] - scores[:, :, 0]
    peer = LogisticRegression(C=1e6, class_weight="balanced").fit(ratios, TRUTH[rows])
    np.testing.assert_allclose(np.exp(ours), peer.predict_proba(ratios), atol=0.01)


def test_fusion_by_duration_follows_whichever_system_is_better_at_that_length():
    seconds = np.where(np.arange(ROWS) % 2, 2.0, 32.0)
    raw = {"short": evidence(1.5, 4), "long": evidence(1.5, 5)}
    true = np.where(seconds[:, None] < 8, raw["short"], raw["long"])
    groups, gaps = {"fused": ("short", "long")}, {}
    # Each says nothing new at the other's length: it repeats the other, with noise.
    noise = np.random.default_rng(6).normal(0, 1.5, (ROWS, 3))
    raw = {name: true + noise * (scores != true) for name, scores in raw.items()}
    for method in ("by-duration", "logistic"):
        back_end = BackEnd.fit(raw, seconds, TARGETS, groups, BackEndSettings(fusion=method))
        gaps[method] = gap(back_end.apply(raw, seconds)["fused"], true)
    assert gaps["by-duration"] < 0.015 < gaps["logistic"] / 2


def test_the_systems_that_answer_are_fused_and_stay_calibrated():
    raw = {
        "a": evidence(1.0, 4),
        "b": evidence(0.7, 5),
        "text": evidence(2.0, 6),
        "silence": evidence(3, 7),
    }
    families = {"a": "acoustic", "b": "acoustic", "text": "accdist", "silence": "control"}
    groups = fusions(families)
    assert groups == {"acoustic-fused": ("a", "b"), "fused": ("a", "b", "text")}
    back_end = BackEnd.fit(raw, ONES, TARGETS, groups, BackEndSettings())
    assert gap(back_end.apply(raw, ONES)["fused"], raw["a"] + raw["b"] + raw["text"]) < 0.015
    missing = np.full((ROWS, 3), np.nan)
    found = back_end.apply(raw | {"text": missing}, ONES)
    assert np.isnan(found["text"]).all()
    assert gap(found["fused"], raw["a"] + raw["b"]) < 0.015
    assert np.isnan(back_end.apply(dict.fromkeys(raw, missing), ONES)["fused"]).all()


@given(
    st.integers(2, 5),
    st.integers(0, 99),
    st.sampled_from([0, 1e-9, 1, 1e9]),
    st.sampled_from(["none", "z", "t", "zt", "llr", "max"]),
    st.sampled_from(["by-duration", "logistic", "least-squares", "gaussian"]),
)
def test_any_scores_give_probabilities(labels, seed, scale, normalisation, method):
    rng, rows = np.random.default_rng(seed), 2 * labels
    raw = {name: scale * rng.normal(size=(rows, labels)) for name in "ab"}
    seconds = rng.uniform(0, 30, rows)
    targets = Targets(np.arange(rows) % labels, np.arange(rows), labels)
    settings = BackEndSettings(normalisation=normalisation, fusion=method)
    back_end = BackEnd.fit(raw, seconds, targets, {"fused": ("a", "b")}, settings)
    for found in back_end.apply(raw, seconds).values():
        np.testing.assert_allclose(np.exp(found).sum(axis=1), 1)


def test_noise_stays_unsure_when_a_label_has_two_speakers():
    targets, losses = Targets((np.arange(80) < 2).astype(int), np.arange(80), 2), []
    for rng in map(np.random.default_rng, range(8)):
        held_out, new = ({name: rng.normal(size=(80, 2)) for name in "abcdefg"} for _ in range(2))
        back_end = BackEnd.fit(
            held_out, ONES[:80], targets, {"fused": tuple(new)}, BackEndSettings()
        )
        losses.append(-back_end.apply(new, ONES[:80])["fused"].mean() / np.log(2))
    assert np.mean(losses) < 1.1


def test_systems_with_no_pretrained_encoder_are_also_fused_alone():
    groups = fusions({"a": "acoustic", "b": "accdist", "c": "embedding"}, pretrained=["c"])
    assert groups == {"fused-without-encoder": ("a", "b"), "fused": ("a", "b", "c")}
