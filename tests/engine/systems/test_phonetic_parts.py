import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from engine.classifiers.linear import fit_ridge
from engine.compute.device import ONE_CORE
from engine.systems.phonetic.accdist import correlations
from engine.systems.phonetic.vowel_evidence import vowel_pairs
from engine.systems.pooling import span_means


@pytest.mark.parametrize("width", [5, 200])
def test_ridge_agrees_with_scikit_learn(width):
    rng = np.random.default_rng(width)
    vectors, truth = rng.normal(1, 1, (40, width)), np.repeat([0, 1, 2], [25, 10, 5])
    theirs = Ridge(alpha=0.3 * (vectors**2).sum(axis=1).mean())
    theirs.fit(vectors, np.eye(3)[truth] - 1 / 3, compute_sample_weight("balanced", truth))
    new = rng.normal(1, 1, (7, width))
    ours = fit_ridge(vectors, truth, 3, penalty=0.3, device=ONE_CORE)
    assert ours.score(new) == pytest.approx(theirs.predict(new), abs=1e-5)


def test_correlation_is_pearsons_over_the_pairs_that_are_there():
    rng = np.random.default_rng(0)
    tables, mean = rng.normal(size=(3, 30)), rng.normal(size=30)
    tables[0, :10] = tables[2] = mean[-1] = np.nan
    found = correlations(tables, mean)
    assert found[0] == pytest.approx(pearsonr(tables[0, 10:-1], mean[10:-1])[0])
    assert found[1] == pytest.approx(pearsonr(tables[1, :-1], mean[:-1])[0])
    assert np.isnan(found[2])


@given(st.integers(0, 98), st.integers(1, 99))
def test_a_span_weighs_each_frame_by_its_overlap(start, length):
    frames, end = np.random.default_rng(0).normal(size=(10, 3)), min(start + length, 100)
    found = span_means(frames, np.array([start / 10, 50]), np.array([end / 10, 60]))
    assert found[0] == pytest.approx(np.repeat(frames, 10, 0)[start:end].mean(axis=0), abs=1e-5)
    assert found[1] == pytest.approx(frames[-1], abs=1e-5)


def test_a_vowels_overall_mean_does_not_repeat_its_word():
    examples = [("OY", "toy"), ("OY", ""), ("AH", "a")]
    [pair] = vowel_pairs(examples, np.array([0.0, 2, 2]), np.array([0.0, 2, 2]))
    assert pair["words"] == ["toy", "a"]


def test_a_pair_is_named_by_its_words_and_consonants_are_passed_over():
    examples = [("AA", "bath"), ("S", "six"), ("AE", "cat"), ("IY", "")]
    effects = np.array([9, -2, 0, 9, 9, 1.0])
    assert [pair["text"] for pair in vowel_pairs(examples, effects, np.abs(effects))] == [
        "The vowels of “bath” /ɑ/ and “cat” /æ/ are closer together",
        "The vowels “cat” /æ/ and /i/ are farther apart",
    ]
