import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from engine.compute.device import cpu
from engine.gmm.adaptation import AdaptedModels, adapt, mean_shift
from engine.gmm.mixture import Gmm
from tests.mixtures import draw, log_densities, random_gmm

CPU = cpu()
UBM = random_gmm(0, 16, 5)
FRAMES = draw(random_gmm(1, 4, 5), 600, 0)
ALL = ("means", "weights", "variances")


def test_map_follows_equations_5_8_to_5_11():
    posteriors = softmax(log_densities(UBM, FRAMES), axis=1)
    n = posteriors.sum(axis=0)[:, None]
    alpha = n / (n + 16)
    means = alpha * (posteriors.T @ FRAMES) / n + (1 - alpha) * UBM.means
    second = alpha * (posteriors.T @ FRAMES**2) / n + (1 - alpha) * (UBM.variances + UBM.means**2)
    weights = (alpha * n / len(FRAMES))[:, 0] + (1 - alpha[:, 0]) * UBM.weights

    statistics = UBM.statistics(FRAMES, CPU)
    adapted = adapt(UBM, statistics, relevance=16, parameters=ALL)
    np.testing.assert_allclose(adapted.means, means, atol=1e-4)
    np.testing.assert_allclose(adapted.variances, second - means**2, atol=1e-3)
    np.testing.assert_allclose(adapted.weights, weights / weights.sum(), atol=1e-5)
    shift = mean_shift(UBM, statistics, relevance=16)
    np.testing.assert_allclose(UBM.means + shift * UBM.deviations, means, atol=1e-4)


@pytest.mark.parametrize("parameter", ALL)
def test_only_the_chosen_parameter_moves(parameter):
    adapted = adapt(UBM, UBM.statistics(FRAMES, CPU), relevance=16, parameters=[parameter])
    moved = [name for name in ALL if not np.array_equal(getattr(adapted, name), getattr(UBM, name))]
    assert moved == [parameter]


def test_no_frames_leave_the_background():
    adapted = adapt(UBM, UBM.statistics(FRAMES[:0], CPU), relevance=16, parameters=ALL)
    for name in ALL:
        np.testing.assert_allclose(getattr(adapted, name), getattr(UBM, name), atol=1e-5)


@pytest.mark.parametrize("top", [1, 5, 16])
def test_top_n_scoring_sums_the_backgrounds_best_components(top):
    target = adapt(UBM, UBM.statistics(FRAMES, CPU), relevance=4, parameters=ALL)
    shift = np.random.default_rng(0).normal(0, 0.2, UBM.means.shape).astype(np.float32)
    best = np.argsort(-log_densities(UBM, FRAMES), axis=1)[:, :top]
    expected = [
        logsumexp(np.take_along_axis(log_densities(moved, FRAMES), best, 1), axis=1).mean()
        for gmm in (target, UBM)
        for moved in [Gmm(gmm.weights, gmm.means + shift, gmm.variances)]
    ]
    models = AdaptedModels([target, UBM], CPU)
    (found,) = models.mean_log_likelihoods([FRAMES], [UBM.best(FRAMES, top, CPU)], shift[None])
    np.testing.assert_allclose(found, expected, atol=1e-4)
