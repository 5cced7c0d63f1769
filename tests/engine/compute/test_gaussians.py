"""The tuned kernels against the dense formulae in float64, on every device."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

from engine.compute import gaussians
from engine.compute.device import cpu
from engine.compute.kernels import bounds, simd
from engine.gmm.mixture import Gmm

SHAPES = [(1, 1, 1), (5, 3, 2), (73, 64, 7), (150, 97, 19), (40, 200, 68)]
ROUNDING = 3e-5
"""A log density near −130 is good to 1e-5 in float32, and so few frames do not average it."""


def case(count, components, dimensions):
    rng = np.random.default_rng(components)
    gmm = Gmm(
        rng.dirichlet(np.full(components, 5)),
        rng.normal(0, 0.7, (components, dimensions)),
        rng.uniform(0.3, 1.5, (components, dimensions)),
    )
    frames = rng.normal(size=(count, dimensions)).astype(np.float32)
    densities = stats.norm.logpdf(frames[:, None].astype(float), gmm.means, gmm.deviations)
    return gmm, frames, densities.sum(axis=2) + np.log(gmm.weights)


def error(ours, exact):
    return np.linalg.norm(ours - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("shape", SHAPES)
def test_statistics_and_likelihoods(device, shape):
    gmm, frames, densities = case(*shape)
    posteriors, exact = special.softmax(densities, axis=1), special.logsumexp(densities, axis=1)
    ours = gmm.statistics(frames, device)
    assert error(ours.counts, posteriors.sum(axis=0)) < ROUNDING
    assert error(ours.first, posteriors.T @ frames) < ROUNDING
    assert error(ours.second, posteriors.T @ frames**2) < ROUNDING
    assert ours.log_likelihood == pytest.approx(exact.sum(), rel=1e-6)
    np.testing.assert_allclose(gmm.log_likelihoods(frames, device), exact, rtol=2e-6)
    np.testing.assert_allclose(gmm.statistics(frames, device, order=1).first, ours.first)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("count", [1, 5, 70])
def test_best_components(device, shape, count):
    gmm, frames, densities = case(*shape)
    chosen = np.take_along_axis(densities, gmm.best(frames, count, device), axis=1)
    np.testing.assert_allclose(chosen, -np.sort(-densities)[:, :count], rtol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_expectations(device, shape):
    gmm, frames, densities = case(*shape)
    (ours,) = gaussians.expect([frames], gmm.projection(device), gmm.means[None], device)
    assert error(ours, special.softmax(densities, axis=1) @ gmm.means) < ROUNDING


def test_no_frames_give_empty_answers(device):
    gmm, frames, _ = case(5, 3, 2)
    assert not gmm.statistics(frames[:0], device).counts.any()
    assert gmm.log_likelihoods(frames[:0], device).shape == (0,)
    assert gmm.best(frames[:0], 2, device).shape == (0, 2)


def test_frames_of_the_wrong_size_are_refused(device):
    gmm, frames, _ = case(5, 3, 2)
    with pytest.raises(ValueError, match="2-dimensional mixture"):
        gmm.statistics(frames[:, :1], device)


@pytest.mark.parametrize("value", [1e19, 1e30, np.nan])
def test_wild_frames_never_choose_a_component_that_is_not_there(value):
    gmm, frames, _ = case(5, 3, 2)
    frames[2] = value
    assert gmm.best(frames, 3, cpu()).max() < 3


def test_the_number_of_threads_changes_nothing():
    gmm, frames, _ = case(9000, 3, 2)
    one, many = (gmm.statistics(frames[::-1], cpu(threads)) for threads in (1, 5))
    np.testing.assert_array_equal(one.second, many.second)


def uneven_case(seed):
    """Dimensions on very different scales and far from zero, with collapsed components."""
    rng = np.random.default_rng(seed)
    scales, offsets = 10 ** rng.uniform(-3, 3, 13), rng.normal(0, 3, 13)
    variances = 10 ** rng.uniform(-2, 0.5, (300, 1)) * rng.uniform(0.5, 2, (300, 13))
    means = offsets + rng.normal(size=(300, 13))
    frames = offsets + rng.normal(size=(bounds.TILE, 13)) * rng.choice([1, 8], (bounds.TILE, 1))
    frames[0] = 0
    gmm = Gmm(np.full(300, 1 / 300), means * scales, variances * scales**2)
    frames = (frames * scales).astype(np.float32)
    return gmm, frames, np.c_[np.ones(len(frames)), frames, frames.astype(float) ** 2] @ gmm.matrix


@pytest.mark.parametrize("seed", range(20))
def test_no_density_passes_its_bound_and_loose_bounds_lose_no_component(seed):
    gmm, frames, densities = uneven_case(seed)
    packed = bounds.pack(gmm.matrix.astype(np.float32))
    bounds.fill_bounds(frames, packed, tile := bounds.tile_for(packed))
    upper = tile.bounds.transpose(1, 0, 2).reshape(bounds.TILE, -1)[:, : len(gmm)]
    assert (upper >= densities - 1e-6 * np.abs(densities)).all()
    exact = special.logsumexp(densities, axis=1)
    np.testing.assert_allclose(gmm.log_likelihoods(frames, cpu()), exact, rtol=1e-5, atol=1e-2)
    np.testing.assert_array_equal(gmm.best(frames, 3, cpu()), np.argsort(-densities)[:, :3])


@pytest.mark.parametrize("features", ["", "+avx2,+fma"] if simd.ROUNDED is np.int16 else [""])
def test_a_processor_with_narrow_registers_gets_the_same_answers(tmp_path, features):
    check = (
        "from engine.compute import device; from engine.compute.kernels import simd;"
        "from tests.engine.compute.test_gaussians import test_statistics_and_likelihoods as test;"
        "assert simd.WIDTH == 16; test(device.cpu(), (150, 97, 19))"
    )
    narrow = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    narrow |= {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", check], env=os.environ | narrow).returncode == 0
