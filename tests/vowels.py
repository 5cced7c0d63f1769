"""Made-up vowels from a vocal tract of a known length."""

import numpy as np
from scipy.signal import lfilter, resample_poly

from engine.core.audio import Audio

FORMANTS = [(300, 2200), (450, 1900), (650, 1650), (720, 1150), (520, 900), (340, 950)]


def vowels(seed, scale=1.0, syllables=15):
    """Whispered syllables of 0.2 s at 8 kHz, with every formant multiplied by `scale`."""
    rng, parts = np.random.default_rng(seed), []
    for index in rng.permutation(syllables) % len(FORMANTS):
        hz = scale * np.array([*FORMANTS[index], 2700, 3600, 4500, 5500, 6400])
        poles = np.exp((2j * hz * rng.normal(1, 0.02, 7) - 120) * np.pi / 16_000)
        tract = np.poly([*poles, *poles.conj()]).real
        sound = lfilter([1], tract, rng.normal(size=3200))
        parts.append(sound / sound.std() * np.hanning(3200))
    samples = resample_poly(np.concatenate(parts), 1, 2)
    return Audio((0.1 * samples + rng.normal(0, 1e-4, len(samples))).astype(np.float32), 8000)
