"""Prepares audio for a pretrained model: the recipe's band, at one rate and one level."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.formats.audio.decoding import resample
from engine.frontend.activity import detect
from engine.frontend.channel import band_limit
from engine.frontend.framing import frame
from engine.frontend.settings import FrontEnd

RATE = 16_000
LEVEL = 0.07
"""The root mean square that the loud parts of speech are brought to."""

STEP = RATE // 25
"""The samples in 40 ms, which is one frame of an encoding."""

_FRAME = RATE // 50
_MARGIN_HOPS = 8


def conditioned(audio: Audio, front_end: FrontEnd) -> Array:
    """Samples at 16 kHz that do not depend on the file's rate, gain or sound outside the band."""
    low, high = band(front_end)
    samples = band_limit(resample(audio, RATE), low, high).samples
    powers = frame_powers(samples)
    if not powers.any():
        return np.zeros_like(samples)
    # Frames far below the loud ones are pauses, whose number must not change the level.
    loud = powers[powers > np.percentile(powers[powers > 0], 95) / 100]
    return np.asarray(samples * (LEVEL / np.sqrt(loud.mean())), np.float32)


def band(front_end: FrontEnd) -> tuple[float, float]:
    """The only part of a front end that `conditioned` uses, and so the only part in cache keys."""
    low, high = front_end.band
    return float(low), float(min(high, RATE / 2))


def spoken_steps(samples: Array) -> Array:
    """For each whole 40 ms, whether it is within 80 ms of speech. The margin keeps weak sounds."""
    hop, count = STEP // 4, len(samples) // STEP
    speech = detect(frame(Audio(samples, RATE), window=2 * hop, hop=hop)).speech
    near = ndimage.maximum_filter1d(np.r_[speech, [False] * 4][: 4 * count], 2 * _MARGIN_HOPS + 1)
    return np.asarray(near.reshape(count, 4).any(axis=1))


def frame_powers(samples: Array) -> Array:
    """The mean square of each whole 20 ms."""
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return np.asarray(np.einsum("ij,ij->i", frames, frames, dtype=np.float64) / _FRAME)


def windows(samples: Array, max_seconds: float) -> list[tuple[int, int]]:
    """Split samples into ranges of at most `max_seconds`, in pauses, on multiples of 40 ms."""
    powers = frame_powers(samples[: len(samples) // STEP * STEP]).reshape(-1, 2).sum(axis=1)
    longest, edges = int(max_seconds * RATE) // STEP, [0]
    while (left := len(samples) / STEP - edges[-1]) > longest:
        even = left / np.ceil(left / longest)
        first = edges[-1] + int(0.8 * even)
        last = min(edges[-1] + min(int(1.2 * even), longest), len(powers) - 1)
        quiet = np.convolve(powers[first - 2 : last + 3], np.ones(5), "valid")
        edges.append(first + int(quiet.argmin()))
    bounds = [edge * STEP for edge in edges] + [len(samples)]
    return list(pairwise(bounds))
