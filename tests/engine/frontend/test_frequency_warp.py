from dataclasses import replace

import numpy as np
import pytest

from engine.core.audio import Audio
from engine.frontend import warp_candidates
from engine.frontend.cepstra import cepstra
from engine.frontend.features import extract, frame_and_detect
from engine.frontend.frequency_warp import FrequencyWarp
from engine.frontend.settings import FrontEnd
from engine.frontend.warp_candidates import candidates, search_front_end
from tests.vowels import vowels

SEARCH = search_front_end(FrontEnd())


def test_a_warp_rises_keeps_the_bands_edges_and_scales_its_middle():
    rng = np.random.default_rng(0)
    for _ in range(100):
        factor, high = 1.3 ** rng.uniform(-1, 1), rng.uniform(500, 8000)
        low = rng.uniform(0, high / 2)
        warp = FrequencyWarp(factor, (low, high))
        assert np.diff(warp.source(np.linspace(0, 9000, 500))).min() > 0
        fixed = np.array([0, low, high, 9000])
        np.testing.assert_allclose(warp.source(fixed), fixed)
        assert warp.source(np.array(0.68 * high)) == pytest.approx(0.68 * high * factor, rel=0.05)


@pytest.mark.parametrize("analysis", ["fft", "fir", "iir", "lp", "plp"])
@pytest.mark.parametrize("scale", [0.88, 1.12])
def test_every_analysis_undoes_a_known_scaling_of_the_formants(analysis, scale):
    settings = FrontEnd(analysis=analysis, cepstra=13, sdc=False, warp=False, vad="none")
    wanted, scaled = extract(vowels(0), settings).frames, vowels(0, scale)
    factors = np.linspace(0.8, 1.2, 11)
    errors = [(extract(scaled, settings, warp_factor=f).frames - wanted).std() for f in factors]
    assert factors[np.argmin(errors)] == pytest.approx(scale)


def test_the_candidates_are_the_front_ends_own_warped_cepstra(talk, monkeypatch):
    monkeypatch.setattr(warp_candidates, "MOST_FRAMES", 100)
    frames, activity = frame_and_detect(talk, SEARCH)
    rows = np.flatnonzero(activity.speech)
    rows = rows[np.linspace(0, len(rows) - 1, 100).astype(int)]
    for factor, ours in zip((1, 0.8), candidates(talk, SEARCH, (1, 0.8)).cepstra, strict=True):
        whole = cepstra(replace(frames, vtln=FrequencyWarp(factor, SEARCH.band)), SEARCH)[rows]
        np.testing.assert_allclose(ours, whole - whole.mean(axis=0), atol=0.02)


@pytest.mark.parametrize("vad", ["energy", "none"])
def test_silence_and_a_moment_of_speech_give_no_candidates(talk, vad):
    for audio in (Audio(np.zeros(8000, np.float32), 8000), talk.cut(0, 0.3), talk.cut(0, 0.01)):
        assert candidates(audio, replace(SEARCH, vad=vad), (1, 0.8)).cepstra.shape == (2, 0, 13)
