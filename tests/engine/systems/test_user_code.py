import random

import numpy as np
import pandas as pd
import pytest
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from engine.core.errors import IsoglossError
from engine.systems.user_code import ScoreScale, calling, classifier_scores, score_matrix

LABELS = ("a", "b", "c")
SCORES = np.array([[1.0, 2, 3], [6, 5, 4]])


@pytest.mark.parametrize(
    ("scores", "order"),
    [
        (SCORES.tolist(), LABELS),
        (SCORES[:, [2, 0, 1]], np.array(list("cab"))),
        (pd.DataFrame(SCORES, columns=LABELS, index=[7, 3])[list("cab")], LABELS),
        ({"b": [2, 5], "c": [3, 4], "a": [1, 6]}, LABELS),
    ],
)
def test_scores_are_put_in_the_order_of_the_labels(scores, order):
    np.testing.assert_array_equal(score_matrix(scores, 2, LABELS, order), SCORES)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (SCORES.T, r"of shape \(3, 2\). They must be of shape \(2, 3\)"),
        (SCORES[:, 0], r"of shape \(2,\)"),
        (None, "are None"),
        (["a", "b"], "not a matrix of numbers"),
        (pd.DataFrame(SCORES), "are for “0”, “1”, “2”, not the labels “a”, “b”, “c”"),
        ({"a": [1, 2], "b": [1, 2]}, "are for “a”, “b”, not"),
        (np.add(SCORES, [0, np.inf, 0]), r"\+inf"),
        (np.add(SCORES, [0, np.nan, 0]), "NaN beside numbers"),
        (SCORES - np.inf, "only -inf"),
    ],
)
def test_unusable_scores_are_refused(scores, message):
    with pytest.raises(IsoglossError, match=message):
        score_matrix(scores, 2, LABELS, LABELS)


def test_the_log_of_zero_is_a_low_score_and_a_row_of_nan_is_no_score():
    scores = score_matrix([[-900, -np.inf, -1], [np.nan] * 3], 2, LABELS, LABELS)
    assert -1000 < scores[0, 1] < scores[0, 0] == -900
    assert np.isnan(scores[1]).all()


def test_a_system_stays_on_the_scale_of_its_first_scores():
    probabilities, unscored = np.array([[0.75, 0.25, 0]]), np.full((1, 3), np.nan)
    scale = ScoreScale()
    assert np.isnan(scale(unscored)).all()
    np.testing.assert_allclose(scale(probabilities), np.log([[0.75, 0.25, 0.001]]))
    scale = ScoreScale()
    np.testing.assert_array_equal(scale(SCORES), SCORES)
    np.testing.assert_array_equal(scale(probabilities), probabilities)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    "classifier", [LinearSVC(), GaussianNB(), OutputCodeClassifier(GaussianNB(), random_state=0)]
)
def test_the_highest_score_is_the_classifiers_own_answer(classifier, count):
    truth = np.arange(30) % count
    vectors = np.random.default_rng(0).normal(size=(30, 3)) + 2 * np.eye(3)[truth]
    classifier.fit(vectors, np.array(LABELS)[truth])
    answers = classifier.classes_[classifier_scores(classifier, vectors).argmax(axis=1)]
    np.testing.assert_array_equal(answers, classifier.predict(vectors))


def test_global_generators_are_seeded_and_then_restored():
    def draws(seed):
        with calling("Fitting", seed):
            return np.random.random(), random.random()

    before = np.random.get_state()[1].tolist(), random.getstate()
    assert draws(1) == draws(1) != draws(2)
    with (
        pytest.raises(IsoglossError, match="Fitting raised KeyError") as caught,
        calling("Fitting", 0),
    ):
        {}["missing"]
    assert isinstance(caught.value.__cause__, KeyError)
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before


def test_pytorchs_generator_is_seeded_and_then_restored():
    torch = pytest.importorskip("torch")

    def draw(seed):
        with calling("Fitting", seed):
            return torch.rand(1).item()

    before = torch.get_rng_state()
    assert draw(1) == draw(1) != draw(2)
    assert torch.equal(torch.get_rng_state(), before)
