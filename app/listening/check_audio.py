"""The audio of the checks. The server generates it, so the browser never has the answers."""

from functools import cache

import numpy as np

from app.studies.rendering import fade, normalise_loudness, wav_bytes
from engine.core.arrays import Array

HUGGINS_RATE = 44_100
HUGGINS_HZ = 600.0
HUGGINS_WIDTH = 0.06

_RATE = 16_000
_NOISE_RMS = 0.025  # In each ear. Both ears together are about as loud as a clip.


def huggins(target: int, seed: int) -> Array:
    """Three 1 s noises, half a second apart, of shape (samples, 2) (Milne et al. 2021).

    In noise number `target`, from 1, the right ear's phase is inverted at 600 Hz ± 6%. Each ear
    alone gets plain white noise, so the faint tone is heard only over headphones.
    """
    random = np.random.default_rng(seed)
    hertz = np.fft.rfftfreq(HUGGINS_RATE, 1 / HUGGINS_RATE)
    inverted = np.where(np.abs(hertz - HUGGINS_HZ) <= HUGGINS_WIDTH * HUGGINS_HZ, -1, 1)
    envelope = _NOISE_RMS * fade(np.ones(HUGGINS_RATE), HUGGINS_RATE)
    samples = np.zeros((4 * HUGGINS_RATE, 2))
    for index in range(3):
        left = random.standard_normal(HUGGINS_RATE)
        right = np.fft.irfft(np.fft.rfft(left) * inverted) if index + 1 == target else left
        first = index * HUGGINS_RATE * 3 // 2
        samples[first : first + HUGGINS_RATE] = np.column_stack([left, right]) * envelope[:, None]
    return samples


@cache
def beeps(count: int) -> bytes:
    """A WAV of beeps to count. Its length does not depend on the count."""
    samples = np.concatenate([np.zeros(_RATE // 2), *[_note(660, 0.3, 0.4)] * count])
    return wav_bytes(
        normalise_loudness(np.pad(samples, (0, 4 * _RATE - len(samples))), _RATE), _RATE
    )


@cache
def volume_tune() -> bytes:
    """A WAV of a short tune, as loud as every clip."""
    notes = [_note(hertz, 0.4, 0.05) for hertz in (262, 330, 392, 523, 392, 330, 262)]
    return wav_bytes(normalise_loudness(np.concatenate(notes), _RATE), _RATE)


def _note(hertz: float, seconds: float, pause: float) -> Array:
    phase = 2 * np.pi * hertz * np.arange(round(seconds * _RATE)) / _RATE
    tone = np.sin(phase) + np.sin(2 * phase) / 2 + np.sin(3 * phase) / 4
    return np.pad(fade(tone, _RATE), (0, round(pause * _RATE)))
