"""Recordings are drawn with known factors in a known subspace, which must come back."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.special import softmax
from sklearn.linear_model import LinearRegression

from engine.compute.device import cpu
from engine.gmm.adaptation import mean_shift
from engine.gmm.mixture import Gmm
from engine.gmm.session import SessionSubspace
from engine.gmm.variability import TotalVariability
from tests.mixtures import draw, log_densities, random_gmm

CPU = cpu()
UBM = random_gmm(0, 6, 5, spread=5)


def simulate(label_effect, frames=1500):
    rng = np.random.default_rng(1)
    loadings = rng.normal(0, 0.25, (6, 5, 2))
    labels = rng.normal(0, label_effect, (3, 6, 5))
    truth, factors = np.arange(150) % 3, rng.normal(size=(150, 2))
    recordings = [
        draw(
            Gmm(
                UBM.weights,
                UBM.means + UBM.deviations * (loadings @ x + labels[label]),
                UBM.variances,
            ),
            frames,
            seed,
        )
        for seed, (label, x) in enumerate(zip(truth, factors, strict=True))
    ]
    statistics = [UBM.statistics(one, CPU) for one in recordings]
    return SimpleNamespace(
        loadings=loadings,
        truth=truth,
        factors=factors,
        recordings=recordings,
        statistics=statistics,
    )


def shifts(statistics):
    return np.stack([mean_shift(UBM, one, relevance=1) for one in statistics])


def session_of(statistics, truth, rank):
    return SessionSubspace.fit(UBM, shifts(statistics).__getitem__, truth, rank, CPU)


@pytest.fixture(scope="module")
def world():
    found = simulate(label_effect=0.3)
    found.session = session_of(found.statistics, found.truth, 2)
    return found


def test_the_session_subspace_is_the_same_from_blocks_of_recordings(world, monkeypatch):
    monkeypatch.setattr("engine.compute.block_matrix.BLOCK_VALUES", 10_000)
    found = session_of(world.statistics, world.truth, 2)
    np.testing.assert_allclose(abs(found.loadings), abs(world.session.loadings), atol=1e-4)


def test_the_session_subspace_comes_back_at_its_true_scale(world):
    found, true = world.session.loadings.reshape(30, 2), world.loadings.reshape(30, 2)
    assert subspace_angles(found, true).max() < 0.08
    expected = true @ np.cov(world.factors.T) @ true.T
    assert np.linalg.norm(found @ found.T - expected) < 0.15 * np.linalg.norm(expected)


def test_factors_and_features_follow_equations_5_28_to_5_30(world):
    frames, u = world.recordings[0][:40], world.session.loadings.astype(float)
    gamma = softmax(log_densities(UBM, frames), axis=1)
    a = np.eye(2) + sum(u[i].T @ u[i] * gamma[:, i].sum() for i in range(6))
    pull = sum(
        u[i].T @ (gamma[:, i] @ ((frames - UBM.means[i]) / UBM.deviations[i])) for i in range(6)
    )
    (x,) = world.session.factors([UBM.statistics(frames, CPU)], CPU)
    np.testing.assert_allclose(x, np.linalg.solve(a, pull), atol=1e-4)
    expected = frames - gamma @ (u @ x * UBM.deviations)
    (compensated,) = world.session.compensate([frames], x[None], CPU)
    np.testing.assert_allclose(compensated, expected, atol=1e-4)


def test_compensation_removes_sessions_and_keeps_labels(world):
    session = world.session
    recordings = session.compensate(world.recordings, session.factors(world.statistics, CPU), CPU)
    compensated = UBM.statistics_of_each(recordings, CPU, order=1)

    def within_and_between(statistics):
        groups = [shifts(statistics)[world.truth == label] for label in range(3)]
        return np.mean([g.var(axis=0) for g in groups]), np.var(
            [g.mean(axis=0) for g in groups], 0
        ).mean()

    before, after = within_and_between(world.statistics), within_and_between(compensated)
    assert after[0] < 0.1 * before[0]
    assert after[1] > 0.7 * before[1]


def test_the_rank_stops_at_recordings_less_labels(world):
    session = session_of(world.statistics[:9], world.truth[:9], 20)
    assert session.loadings.shape[2] == 6


def test_ivectors_recover_the_factors_and_em_mends_their_scale():
    short = simulate(label_effect=0, frames=60)
    true = short.loadings.reshape(30, 2)
    expected = true @ np.cov(short.factors.T) @ true.T
    start, model = (TotalVariability.fit(UBM, short.statistics, 2, n, CPU) for n in (0, 8))
    errors = [
        np.linalg.norm(t @ t.T - expected) / np.linalg.norm(expected)
        for t in (start.loadings.reshape(30, 2), model.loadings.reshape(30, 2))
    ]
    assert errors[1] < min(errors[0], 0.25)
    vectors = model.ivectors(short.statistics, CPU)
    assert LinearRegression().fit(vectors, short.factors).score(vectors, short.factors) > 0.85
