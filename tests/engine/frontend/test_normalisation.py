import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from engine.core.audio import Audio
from engine.frontend.features import extract
from engine.frontend.normalisation import rasta, standardise, subtract_mean, warp
from engine.frontend.settings import FrontEnd


def tracks(count, seed=0):
    return np.random.default_rng(seed).normal(5, 3, size=(count, 4)).astype(np.float32)


def test_cmn_and_mvn():
    x = tracks(200)
    np.testing.assert_allclose(subtract_mean(x), x - x.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(standardise(x), stats.zscore(x), atol=1e-5)
    assert not standardise(np.full((50, 2), 7, np.float32)).any()


@pytest.mark.parametrize("count", [1, 3, 300, 9000])
def test_rasta_is_equation_3_12_without_its_delay(count):
    x, rest = tracks(count), np.array([5.0, 4, 3, 2])
    extended = np.vstack([x, x[-1], x[-1]]) - rest
    expected = signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.98], extended, axis=0)[2:]
    np.testing.assert_allclose(rasta(x, rest=rest), expected, atol=1e-4)


def test_rasta_keeps_an_onset_at_its_frame():
    step = (np.arange(100) >= 50).astype(np.float32)[:, None]
    out = rasta(step, rest=np.zeros(1))[:, 0]
    assert out[49] < out.max() * 0.55 < out[50]


@given(count=st.integers(1, 120), half=st.integers(1, 30), levels=st.sampled_from([2, 7, 10**6]))
def test_warping_is_the_normal_quantile_of_the_mid_rank(count, half, levels):
    x = np.random.default_rng(count).integers(levels, size=(count, 2)).astype(np.float32)
    size = min(2 * half + 1, count)
    expected = np.empty_like(x)
    for t in range(count):
        start = np.clip(t - half, 0, count - size)
        descending = stats.rankdata(-x[start : start + size], axis=0)[t - start]
        expected[t] = stats.norm.ppf((size + 0.5 - descending) / size)
    np.testing.assert_allclose(warp(x, window=2 * half + 1), expected, atol=1e-6)


def test_warping_makes_skewed_values_normal():
    warped = warp(np.exp(tracks(3000) / 3), window=301)
    assert stats.kstest(warped[:, 0], "norm").statistic < 0.02


@pytest.mark.parametrize("method", ["rasta", "cmn", "mvn", "warp"])
def test_each_method_takes_out_a_microphone_from_the_first_frames_on(readers, method):
    clean = readers[0]
    coloured = Audio(signal.lfilter([1, 0.7], [1], clean.samples).astype(np.float32), 8000)

    def change(**switches):
        settings = FrontEnd(sdc=False, **{"rasta": False, "warp": False, **switches})
        one, other = extract(clean, settings), extract(coloured, settings)
        _, i, j = np.intersect1d(one.positions, other.positions, return_indices=True)
        shift = (one.frames[i] - other.frames[j])[:30].mean(axis=0)
        return np.abs(shift / one.frames.std(axis=0)).max()

    assert change() > 0.5
    assert change(**{method: True}) < 0.15
