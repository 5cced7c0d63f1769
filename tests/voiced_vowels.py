"""Made-up voiced vowels with known formants, and their alignment."""

import numpy as np
from scipy.signal import lfilter

from engine.core.audio import Audio
from engine.formats.audio.decoding import resample
from engine.phonetics.tiers import Alignment, Tier

FORMANTS = {
    "i": (300, 2250, 2900),
    "e": (430, 2000, 2600),
    "æ": (680, 1650, 2450),
    "ɑ": (720, 1150, 2450),
    "o": (480, 880, 2400),
    "u": (340, 950, 2300),
}
_RATE, _SECONDS = 24_000, 0.15


def spoken(formants=FORMANTS, *, scale=1.0, pitch=110, rate=16_000, repeats=2, seed=0):
    """Each vowel after a pause, from a vocal tract whose formants are multiplied by `scale`."""
    rng, parts, phones = np.random.default_rng(seed), [], []
    for index, name in enumerate([*formants] * repeats):
        hz = scale * np.array([*formants[name], *range(3500, int(_RATE / 2 / scale), 1000)])
        poles = np.exp((2j * hz - 50 - hz / 25) * np.pi / _RATE)
        contour = pitch * rng.uniform(0.9, 1.1) * np.linspace(1.1, 0.9, round(_SECONDS * _RATE))
        pulses = np.diff(np.floor(np.cumsum(contour) / _RATE), prepend=0)
        sound = lfilter([1], np.poly([0.97, *poles, *poles.conj()]).real, pulses - pulses.mean())
        parts += [np.zeros(len(sound)), 0.1 * sound / sound.std()]
        phones.append(((2 * index + 1) * _SECONDS, (2 * index + 2) * _SECONDS, name))
    samples = np.concatenate(parts)
    audio = Audio((samples + rng.normal(0, 1e-4, len(samples))).astype(np.float32), _RATE)
    return resample(audio, rate), Alignment(phones=Tier.of(phones), alphabet="IPA")
