"""The quick test for speech accepts nothing that the detector would refuse."""

import numpy as np
from scipy import signal

from engine.core.audio import Audio
from engine.corpus.speech_check import MIN_SPEECH_SECONDS, is_plainly_speech
from engine.formats.audio.decoding import decode
from engine.frontend.activity import speech_seconds
from tests.sounds import babble


def made_up_sound(rng):
    """Tones, noises, clicks and scraps of babble, often near the limits of the detector."""
    rate = int(rng.choice([4000, 8000, 11025, 16000, 44100]))
    time = np.arange(round(rng.uniform(0.3, 6) * rate)) / rate

    def between(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    def filtered_noise():
        edge, side = between(0.01, 0.95), rng.choice(["low", "high"])
        return signal.sosfilt(
            signal.butter(6, edge, side, output="sos"), rng.normal(size=len(time))
        )

    sources = [
        filtered_noise,
        lambda: np.sin(2 * np.pi * between(30, rate / 2) * time),
        lambda: 1.0 * (np.arange(len(time)) % round(rate / between(5, 100)) == 0),
        lambda: babble(rng.integers(99), len(time) / rate, rate),
    ]
    envelopes = [
        lambda: 1.0,
        lambda: abs(time - rng.uniform(0, time[-1])) < between(0.01, 1.5),
        lambda: abs(time - rng.uniform(0, time[-1])) < between(0.05, 0.2),
        lambda: time * between(0.3, 30) % 1 < between(0.02, 0.9),
        lambda: np.exp(-abs(time - rng.uniform(0, time[-1])) / between(0.02, 2)),
    ]
    samples = rng.choice([0, between(1e-6, 1e-2)], p=[0.2, 0.8]) * rng.normal(size=len(time))
    for _ in range(rng.integers(1, 4)):
        samples += between(1e-3, 1) * rng.choice(sources)() * rng.choice(envelopes)()
    return Audio((samples + rng.choice([0, 0.1], p=[0.9, 0.1])).astype(np.float32), rate)


def test_no_sound_is_accepted_that_the_detector_refuses():
    sounds = (made_up_sound(np.random.default_rng(seed)) for seed in range(300))
    accepted = [speech_seconds(sound) for sound in sounds if is_plainly_speech(sound)]
    assert 15 < len(accepted) < 150
    assert min(accepted) >= MIN_SPEECH_SECONDS


def test_most_real_sentences_need_no_detector(shared):
    sentences = map(decode, sorted((shared / "corpora/common-voice/audio").iterdir())[::30])
    assert np.mean(list(map(is_plainly_speech, sentences))) > 0.7
