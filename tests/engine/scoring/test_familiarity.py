"""Scores and novelty are simulated. Both depend on duration, as real ones do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from engine.scoring.familiarity import FLAGGED_SHARE, Familiarity


def simulated(seed, rows=4000, evidence=1.0, novelty=0.0):
    rng = np.random.default_rng(seed)
    seconds = np.exp(rng.uniform(np.log(2), np.log(30), rows))
    strength = np.log(seconds)[:, None] + 1
    scores = strength * (evidence * strength * np.eye(4)[0] + rng.normal(size=(rows, 4)))
    return log_softmax(scores, axis=1), rng.normal(novelty - np.log(seconds), 0.3), seconds


@pytest.fixture(scope="module")
def scale():
    return Familiarity.fit(*simulated(0), np.arange(4000))


def test_known_speech_is_uniform_and_a_twentieth_is_flagged_at_every_length(scale):
    familiarity, seconds = scale.of(*(signs := simulated(1))), signs[2]
    shares = np.arange(1, 10) / 10
    np.testing.assert_allclose(np.quantile(familiarity, shares), shares, atol=0.03)
    for rows in (seconds < 5, seconds > 12):
        assert np.mean(familiarity[rows] < FLAGGED_SHARE) == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize("change", [{"evidence": 0}, {"novelty": 1.5}])
def test_speech_between_the_labels_or_far_from_them_is_flagged(scale, change):
    signs = simulated(2, **change)
    assert np.mean(scale.of(*signs)[signs[2] > 12] < FLAGGED_SHARE) > 0.7


def test_a_speaker_counts_once_however_many_recordings_they_have():
    scores = log_softmax(np.c_[[1.0] * 8 + [5, 9], np.zeros(10)], axis=1)
    unmeasured, seconds = np.full(10, np.nan), np.ones(10)
    scale = Familiarity.fit(scores, unmeasured, seconds, np.array([0] * 8 + [1, 2]))
    new = log_softmax(np.c_[[0.5, 3, 7, 11, np.nan], np.zeros(5)], axis=1)
    found = scale.of(new, unmeasured[:5], seconds[:5])
    np.testing.assert_allclose(found, [0, 1 / 3, 2 / 3, 1, np.nan])


@given(st.integers(0, 99), st.integers(2, 9), st.sampled_from([0, 1]))
def test_any_held_out_speech_gives_a_share(seed, rows, variety):
    scores, novelty, seconds = simulated(seed, rows)
    scale = Familiarity.fit(scores * variety, novelty * variety, seconds**variety, np.arange(rows))
    familiarity = scale.of(*simulated(seed + 1, 20))
    assert ((familiarity >= 0) & (familiarity <= 1)).all()
