"""The GPU's path gives the CPU's answers: on the stand-in always, and on a real GPU if any."""

from dataclasses import replace

import numpy as np
import pytest

from engine.benchmark.timing import difference
from engine.benchmark.workload import speech
from engine.compute import block_matrix
from engine.compute.device import ONE_CORE, cpu
from engine.frontend.features import extract
from engine.frontend.settings import FrontEnd
from engine.gmm import em, factors
from engine.hardware.selftest import failed_checks

ANALYSES = ["fft", "fir", "iir", "lp", "plp"]
TALK = speech(15)


def test_the_self_test_passes(device):
    assert failed_checks(device) == []


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"vad": "pitch", "c0": "energy", "double_deltas": True, "cmn": True, "telephone": True},
        {"window_ms": 25, "hop_ms": 7.5, "high_hz": 3000, "filters": 21, "c0": "drop"},
    ],
)
def test_front_ends(gpu, analysis, settings):
    settings = FrontEnd(analysis=analysis, warp=False, **settings)
    ours, theirs = extract(TALK, settings, device=gpu), extract(TALK, settings)
    assert (type(ours.frames), ours.frames.dtype) == (np.ndarray, np.float32)
    np.testing.assert_array_equal(ours.positions, theirs.positions)
    assert difference(ours.frames, theirs.frames) < 1e-4


@pytest.mark.parametrize("analysis", ANALYSES)
def test_front_ends_under_vtln(gpu, analysis):
    audio, settings = TALK.cut(0, 2), FrontEnd(analysis=analysis, warp=False)
    ours, theirs = (extract(audio, settings, warp_factor=1.1, device=d) for d in (gpu, ONE_CORE))
    assert difference(ours.frames, theirs.frames) < 1e-4


@pytest.mark.parametrize("seconds", [0.02, 1, 15])
def test_the_whole_chain_with_warping(gpu, seconds):
    audio, settings = TALK.cut(0, seconds), FrontEnd(vad="none")
    change = extract(audio, settings, device=gpu).frames - extract(audio, settings).frames
    assert np.mean(change != 0) < 0.005  # Rounding can swap the ranks of nearly equal values.


@pytest.mark.parametrize("analysis", ANALYSES)
def test_pieces_on_several_cores_equal_the_whole_on_one(analysis):
    audio, settings = speech(70), FrontEnd(analysis=analysis, vad="pitch", warp=False)
    whole = extract(audio, settings, device=replace(ONE_CORE, tile=1 << 24))
    assert difference(extract(audio, settings, device=cpu(3)).frames, whole.frames) < 1e-5


@pytest.mark.parametrize("initialisation", ["k-means", "splitting"])
def test_training(gpu, initialisation):
    rng = np.random.default_rng(0)
    frames = (rng.normal(size=(300, 3)) + 8 * rng.integers(2, size=(300, 3))).astype(np.float32)
    options = {"initialisation": initialisation, "iterations": 2}
    ours, theirs = (
        em.train(frames, 4, rng=np.random.default_rng(1), device=device, **options)
        for device in (gpu, ONE_CORE)
    )
    assert difference(ours.means, theirs.means) < 1e-3


@pytest.mark.parametrize("kept", [0, 1 << 20])
def test_precisions_with_and_without_room_for_the_products(device, monkeypatch, kept):
    monkeypatch.setattr(factors, "_MOST_PRECOMPUTED", kept)
    monkeypatch.setattr(type(device), "has_room", lambda *_: False)
    rng = np.random.default_rng(0)
    loadings, counts = rng.normal(size=(90, 11, 20)).astype(np.float32), rng.random((3, 90))
    ours = device.get(factors.FactorPosterior(loadings, device).precisions(counts))
    exact = np.eye(20) + np.einsum("rc,cdi,cdj->rij", counts, loadings, loadings)
    assert difference(ours, exact) < 1e-6


@pytest.mark.parametrize("block", [1, 2000, 10**6])
def test_gram_matrices_in_blocks(device, monkeypatch, block):
    monkeypatch.setattr(block_matrix, "BLOCK_VALUES", block)
    vectors = np.random.default_rng(0).normal(1, 1, (9, 500)).astype(np.float32)
    matrix, weights = block_matrix.BlockMatrix.of(vectors), vectors[:, :2]
    assert difference(matrix.products(device), vectors @ vectors.T) < 1e-6
    assert difference(matrix.combine(weights), weights.T @ vectors) < 1e-6
