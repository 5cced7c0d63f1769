import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from engine.classifiers.linear import Discriminant, fit_gaussians, fit_ridge, fit_svms, svm_duals
from engine.classifiers.ngrams import Ngrams, NgramSvms, count_ngrams
from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import cpu
from engine.systems.acoustic.gmm_svm import push_back, supervectors
from tests.mixtures import random_gmm

CPU = cpu()
RNG = np.random.default_rng(0)
TRUTH = np.arange(45) % 3
VECTORS = (RNG.normal(2, 1, (45, 20)) + np.eye(20)[TRUTH] * 2).astype(np.float32)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_svms_equal_scikit_learns_in_the_primal(kind):
    ours = fit_svms(kind(VECTORS), TRUTH, 3, cost=2, device=CPU).score(kind(VECTORS))
    scaled = (VECTORS - VECTORS.mean(axis=0)) / np.sqrt(VECTORS.var(axis=0).sum())
    for label in range(3):
        peer = SVC(kernel="linear", C=2, class_weight="balanced", tol=1e-5).fit(
            scaled, label == TRUTH
        )
        np.testing.assert_allclose(ours[:, label], peer.decision_function(scaled), atol=2e-3)


@pytest.mark.parametrize(
    ("fit", "kind"),
    [
        (partial(fit_svms, cost=1), np.asarray),
        (partial(fit_svms, cost=1), sparse.csr_array),
        (partial(fit_ridge, penalty=0.1), BlockMatrix.of),
    ],
)
def test_a_back_end_holds_one_copy_of_its_kernel(fit, kind, monkeypatch):
    monkeypatch.setattr("engine.compute.block_matrix.BLOCK_VALUES", 200_000)
    vectors, truth = np.tile(VECTORS, (50, 1)), np.tile(TRUTH, 50)
    tracemalloc.start()
    try:
        linear = fit(kind(vectors), truth, 3, device=CPU)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * 8 * len(truth) ** 2
    assert (linear.score(VECTORS).argmax(axis=1) == TRUTH).mean() > 0.9


def test_supervector_distance_is_the_bound_on_kl_divergence():
    ubm, shifts = random_gmm(0, 4, 5), VECTORS[:2].reshape(2, 4, 5)
    a, b = ubm.means + shifts * ubm.deviations
    bound = (ubm.weights[:, None] * (a - b) ** 2 / ubm.variances).sum() / 2
    vectors = supervectors(shifts, ubm)
    assert ((vectors[0] - vectors[1]) ** 2).sum() / 2 == pytest.approx(bound, rel=1e-5)


def test_pushed_back_mixtures_differ_along_the_svms_normal():
    ubm, shifts = random_gmm(0, 4, 5), VECTORS.reshape(45, 4, 5)
    vectors = supervectors(shifts, ubm)
    duals, _ = svm_duals(vectors.astype(float) @ vectors.T, TRUTH, 3, 1.0)
    rows = BlockMatrix.of(vectors)
    target, rival = (push_back(ubm, rows, np.maximum(sign * duals, 0))[1] for sign in (1, -1))
    gap = (np.sqrt(ubm.weights)[:, None] * (target.means - rival.means) / ubm.deviations).ravel()
    normal = fit_svms(vectors, TRUTH, 3, cost=1, device=CPU).weights[:, 1]
    np.testing.assert_allclose(
        gap / np.linalg.norm(gap), normal / np.linalg.norm(normal), atol=1e-4
    )


def test_bigrams_do_not_cross_a_pause():
    found = count_ngrams(
        np.array([1, 2, 1, 2, 3]), order=2, size=4, positions=np.array([0, 1, 7, 8, 9])
    )
    assert found.codes.tolist() == [1 * 4 + 2, 2 * 4 + 3]
    np.testing.assert_allclose(found.shares, [2 / 3, 1 / 3])


def test_n_best_counts_every_pairing():
    found = count_ngrams(np.array([[0, 1], [2, 3]]), order=2, size=4)
    assert found.codes.tolist() == [2, 3, 6, 7]
    np.testing.assert_allclose(found.shares, 0.25)


def test_ngram_weights_follow_equation_4_2_within_limits_that_scale():
    shares = np.array([0.7995, 0.2, 0.0005], np.float32)
    svms = NgramSvms.fit(
        [Ngrams(np.array([3, 5, 9]), shares)] * 4, TRUTH[:4] % 2, 2, cost=1, device=CPU
    )
    np.testing.assert_allclose(
        svms.weights, [0.7995**-0.5, 1.28 * 3**0.5, 1.28 * 3**0.5], rtol=1e-5
    )


def test_unseen_ngrams_are_dropped_and_no_ngrams_get_no_score():
    counts = [count_ngrams(np.array([label, label, 2]), order=1, size=9) for label in (0, 1, 0, 1)]
    svms = NgramSvms.fit(counts, np.array([0, 1, 0, 1]), 2, cost=1, device=CPU)
    tests = [count_ngrams(np.array(t, int), order=1, size=9) for t in ([1, 7], [1, 8], [])]
    seven, eight, nothing = svms.score(tests)
    np.testing.assert_array_equal(seven, eight)
    assert seven.argmax() == 1
    assert np.isnan(nothing).all()


def gaussian_labels():
    rng, truth = np.random.default_rng(1), np.arange(30_000) % 3
    means = np.array([[0, 0, 0], [1, 1, 0], [0, 1, 2.0]])
    covariance = np.array([[1, 0.5, 0], [0.5, 2, 0], [0, 0, 1]])
    return (
        means[truth] + rng.multivariate_normal(np.zeros(3), covariance, len(truth)),
        truth,
        means,
        covariance,
    )


def test_the_gaussian_back_end_gives_true_likelihood_ratios():
    vectors, truth, means, covariance = gaussian_labels()
    found = fit_gaussians(vectors, truth, 3).score(vectors[:50])
    true = np.column_stack([multivariate_normal.logpdf(vectors[:50], m, covariance) for m in means])
    np.testing.assert_allclose(found - found[:, :1], true - true[:, :1], atol=0.2)


def test_lda_projects_as_scikit_learn_does():
    vectors, truth, _, _ = gaussian_labels()
    ours = Discriminant.fit(vectors, truth, 3).projection.score(vectors[:50])
    theirs = LinearDiscriminantAnalysis().fit(vectors, truth).transform(vectors[:50])
    np.testing.assert_allclose(abs(ours), abs(theirs), atol=0.02)
