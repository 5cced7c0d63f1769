"""A batch gives each recording what it would get alone on the CPU, in few calls to the card."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from engine.benchmark.timing import difference
from engine.benchmark.workload import speech
from engine.compute import spill
from engine.compute.device import ONE_CORE, cpu
from engine.core.audio import Audio
from engine.frontend.features import analyse, detect_speech, extract
from engine.frontend.settings import FrontEnd
from engine.gmm import factors, session, variability
from engine.gmm.adaptation import AdaptedModels
from engine.gmm.mixture import Gmm
from engine.gmm.shards import Shards
from engine.gmm.variability import TotalVariability
from engine.hardware.selection import choose_device
from tests.standin import array, calls

TALK = speech(30)
RNG = np.random.default_rng(0)
UBM, RIVAL = (
    Gmm(np.full(40, 1 / 40), RNG.normal(size=(40, 5)), RNG.uniform(0.5, 2, (40, 5)))
    for _ in range(2)
)
LOADINGS = RNG.normal(0, 0.2, (40, 5, 3)).astype(np.float32)


def uneven_audio(rng):
    """Of any length, gain and offset, and some with digital silence around them."""
    for seconds in rng.uniform(0.8, 5, 5):
        start = rng.uniform(0, 25)
        samples = (
            TALK.cut(start, start + seconds).samples + rng.normal(0, 0.1)
        ) * 10 ** rng.uniform(-4, 1)
        yield Audio(np.pad(samples, rng.choice([0, 3001], 2), "edge").astype(np.float32), 8000)


def uneven_frames(lengths):
    return [RNG.normal(size=(length, 5)).astype(np.float32) for length in lengths]


@pytest.fixture(params=[1 << 10, 1 << 20])
def tiled(request, device):
    """Recordings straddle the small tiles, and share the large ones."""
    return replace(device, tile=request.param)


@pytest.mark.parametrize("seed", range(10))
def test_features_do_not_depend_on_the_rest_of_the_batch(device, seed):
    rng = np.random.default_rng(seed)
    switches = ["deltas", "double_deltas", "cmn", "mvn", "rasta", "telephone"]
    settings = FrontEnd(
        analysis=["fft", "fir", "iir", "lp", "plp"][seed % 5],
        hop_ms=rng.choice([7.5, 10]).item(),
        c0=rng.choice(["keep", "drop", "energy"]).item(),
        warp=False,
        **{name: bool(rng.integers(2)) for name in switches},
    )
    audio, factor = list(uneven_audio(rng)), [1.0, 1.1][seed % 2]
    batch = [detect_speech(each, settings) for each in audio]
    together = analyse(batch, settings, warp_factor=factor, device=replace(device, tile=1 << 19))
    for ours, each in zip(together, audio, strict=True):
        alone = extract(each, settings, warp_factor=factor)
        np.testing.assert_array_equal(ours.positions, alone.positions)
        assert difference(ours.frames, alone.frames) < 1e-4


def test_each_recording_is_warped_among_its_own_frames(device):
    settings = FrontEnd(vad="none", warp_seconds=2)
    audio = [TALK.cut(*span) for span in [(0, 0.02), (1, 6), (6, 7), (7, 7.03), (8, 11)]]
    batch = [detect_speech(each, settings) for each in audio]
    together = analyse(batch, settings, warp_factor=1.0, device=replace(device, tile=1 << 19))
    for ours, each in zip(together, audio, strict=True):
        # Rounding can swap the ranks of nearly equal values.
        assert np.mean(ours.frames != extract(each, settings).frames) < 0.005


def test_statistics_of_a_batch(tiled):
    recordings = uneven_frames([30, 0, 1, 77, 0])
    batch = UBM.statistics_of_each(recordings, tiled, order=2)
    for ours, frames in zip(batch, recordings, strict=True):
        alone = UBM.statistics(frames, ONE_CORE)
        for name in ("counts", "first", "second", "log_likelihood"):
            np.testing.assert_allclose(getattr(ours, name), getattr(alone, name), 1e-4, 1e-5)
    assert not np.shares_memory(batch[0].counts.base, batch[3].counts.base)


def test_each_recording_is_compensated_and_scored_with_its_own_session(tiled):
    subspace = session.SessionSubspace(UBM, LOADINGS)

    def run(recordings, device):
        x = subspace.factors(UBM.statistics_of_each(recordings, device, order=1), device)
        shortlists = [UBM.best(frames, 3, ONE_CORE) for frames in recordings]
        models, shifts = AdaptedModels([UBM, RIVAL], device), subspace.shifts(x, device)
        scores = models.mean_log_likelihoods(recordings, shortlists, shifts)
        return list(zip(subspace.compensate(recordings, x, device), scores, strict=True))

    recordings = uneven_frames([30, 1, 77, 12])
    for ours, frames in zip(run(recordings, tiled), recordings, strict=True):
        for value, alone in zip(ours, run([frames], ONE_CORE)[0], strict=True):
            np.testing.assert_allclose(value, alone, atol=1e-4)


def test_em_keeps_its_frames_on_the_card_and_waits_once_an_iteration(
    stand_in, monkeypatch, tmp_path
):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    parts = uneven_frames([20] * 30)
    shards = Shards.of([(lambda _, part=part: part, 20) for part in parts], stand_in, tmp_path)
    shards.statistics(UBM)
    with calls.counted() as second_iteration:
        ours = shards.statistics(UBM)
    assert (second_iteration["syncs"], second_iteration["transfers"]) == (1, 1)
    assert difference(ours.first, UBM.statistics(np.vstack(parts), ONE_CORE).first) < 1e-5


def test_what_a_full_card_cannot_hold_stays_on_the_host(stand_in, monkeypatch):
    cache, frames = spill.SpillCache(None), np.ones((100, 5), np.float32)
    cache.put("first", frames, stand_in)
    monkeypatch.setattr(
        stand_in.xp.cuda.runtime, "memGetInfo", lambda: (64 * stand_in.tile, 1 << 30)
    )
    cache.put("second", frames, stand_in)
    assert isinstance(cache["first"], array.ndarray) and cache["second"] is frames


def test_large_systems_of_equations_are_solved_in_one_call(installed_stand_in, monkeypatch):
    monkeypatch.setitem(array.solver, "limit", 256)
    device = choose_device("cuda")
    model = TotalVariability(UBM, RNG.normal(0, 0.1, (40, 5, 260)).astype(np.float32))
    statistics = UBM.statistics_of_each(uneven_frames([9] * 50), ONE_CORE, order=1)
    with calls.counted() as made:
        ours = model.ivectors(statistics, device)
    assert made["launches"] < len(statistics) / 2
    assert difference(ours, model.ivectors(statistics, ONE_CORE)) < 1e-4


@pytest.mark.parametrize(
    ("module", "kind", "method"),
    [(session, session.SessionSubspace, "factors"), (variability, TotalVariability, "ivectors")],
)
def test_threads_share_one_posterior(monkeypatch, module, kind, method):
    built = []

    def slowly(*arguments):
        built.append(1)
        time.sleep(0.05)
        return factors.FactorPosterior(*arguments)

    monkeypatch.setattr(module, "FactorPosterior", slowly)
    factors_of, device = getattr(kind(UBM, LOADINGS), method), cpu(4)
    statistics = UBM.statistics_of_each(uneven_frames([9] * 8), device, order=1)
    list(device.map(lambda sums: factors_of([sums], device), statistics))
    assert len(built) == 1


def test_maps_reuse_their_threads_even_after_an_error():
    device, barrier = cpu(3), threading.Barrier(3)

    def meet(_):
        barrier.wait(60)
        return threading.current_thread()

    first = set(device.map(meet, range(3)))
    with pytest.raises(ZeroDivisionError):
        list(device.map(lambda n: 1 / n, range(20)))
    assert set(device.map(meet, range(3))) == first
