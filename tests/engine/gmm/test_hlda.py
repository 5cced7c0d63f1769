from itertools import islice

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from engine.gmm.hlda import ClassCovariances, Hlda, class_moments, transforms


def mixed(seed, *, means, deviations, size=8, kept=2, classes=6, frames=12_000):
    """Classes that differ in the first hidden dimensions only, and the projection on those."""
    rng = np.random.default_rng(seed)
    members, hidden = rng.integers(classes, size=frames), rng.normal(size=(frames, size))
    hidden[:, :kept] *= np.exp(deviations * rng.normal(size=(classes, kept)))[members]
    hidden[:, :kept] += means * rng.normal(size=(classes, kept))[members]
    mixing = np.linalg.qr(rng.normal(size=(size, size)))[0] * rng.uniform(0.5, 3, size)
    return hidden @ mixing + 5, members, np.linalg.inv(mixing)[:, :kept]


def covariances(frames, members, smoothing=0.0):
    return ClassCovariances.of(class_moments(frames, members, members.max() + 2), smoothing)


def degrees(a, b):
    return np.degrees(subspace_angles(a, b).max())


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_subspace_in_which_only_variances_differ_and_lda_does_not(seed):
    frames, members, truth = mixed(seed, means=0, deviations=0.7)
    hlda = Hlda.fit(covariances(frames, members), 2, 20)
    assert degrees(hlda.projection, truth) < 6
    np.testing.assert_allclose(hlda.project(frames).std(axis=0), 1, atol=0.01)
    lda = LinearDiscriminantAnalysis().fit(frames, members)
    assert degrees(lda.scalings_[:, :2], truth) > 40


def test_with_one_covariance_for_all_classes_it_is_lda():
    frames, members, _ = mixed(0, means=1, deviations=0.7, kept=4)
    hlda = Hlda.fit(covariances(frames, members, smoothing=1e9), 2, 20)
    lda = LinearDiscriminantAnalysis(solver="eigen").fit(frames, members)
    assert degrees(hlda.projection, lda.scalings_[:, :2]) < 0.1


@pytest.mark.parametrize("seed", range(10))
def test_the_objective_never_falls(seed):
    rng = np.random.default_rng(seed)
    size, members = rng.integers(2, 9), rng.integers(5, size=300)
    mixings = rng.normal(size=(5, size, size))
    frames = np.einsum("ti,tij->tj", rng.normal(1, 1, (300, size)), mixings[members])
    classes, kept = covariances(frames, members, 5.0), rng.integers(1, size + 1)
    objective = [classes.log_likelihood(t, kept) for t in islice(transforms(classes, kept), 30)]
    assert np.diff(objective).min() > -1e-9
    assert objective[-1] > objective[0]


def test_the_objective_is_the_frames_likelihood_and_an_optimiser_cannot_raise_it():
    frames, members, _ = mixed(1, means=1, deviations=0.5, size=4, kept=3, frames=2000)
    classes = covariances(frames, members)
    transform = next(islice(transforms(classes, 2), 200, None))
    moved = frames @ transform.T
    parts = [moved[:, 2:], *(moved[members == j, :2] for j in range(6))]
    total = sum(multivariate_normal(p.mean(0), p.var(0)).logpdf(p).sum() for p in parts)
    likelihood = total / len(frames) + np.linalg.slogdet(transform)[1]
    objective = classes.log_likelihood(transform, 2)
    assert objective - 2 * np.log(2 * np.pi * np.e) == pytest.approx(likelihood, abs=1e-3)
    best = minimize(lambda a: -classes.log_likelihood(a.reshape(4, 4), 2), transform.ravel())
    assert -best.fun == pytest.approx(objective, abs=1e-5)


def test_features_that_are_repeated_or_constant_are_left_out():
    frames, members, truth = mixed(0, means=1, deviations=0.7)
    padded = np.column_stack([frames, frames[:, 0], np.ones(len(frames))])
    projected = Hlda.fit(covariances(padded, members), 2, 20).project(padded)
    assert degrees(projected - projected.mean(0), (frames - frames.mean(0)) @ truth) < 3
