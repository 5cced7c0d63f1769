"""What every pretrained model hears: the recipe's band of a recording, at one level."""

from itertools import pairwise

import numpy as np

from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.formats.audio.decoding import resample
from engine.frontend.channel import band_limit
from engine.frontend.settings import FrontEnd

RATE = 16_000
LEVEL = 0.07
"""The root mean square that the loud parts of speech are brought to."""

_FRAME = RATE // 50


def heard(speech: Speech, front_end: FrontEnd) -> Array:
    """Samples at 16 kHz that do not depend on the file's rate, gain or sound outside the band."""
    low, high = band(front_end)
    samples = band_limit(resample(speech.audio(), RATE), low, high).samples
    powers = frame_powers(samples)
    if not powers.any():
        return np.zeros_like(samples)
    # Frames far below the loud ones are pauses, whose number must not change the level.
    loud = powers[powers > np.percentile(powers[powers > 0], 95) / 100]
    return np.asarray(samples * (LEVEL / np.sqrt(loud.mean())), np.float32)


def band(front_end: FrontEnd) -> tuple[float, float]:
    """All that `heard` takes from a front end, and so its part of a cache's key."""
    low, high = front_end.band
    return float(low), float(min(high, RATE / 2))


def frame_powers(samples: Array) -> Array:
    """The mean square of each whole 20 ms."""
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return np.asarray(np.einsum("ij,ij->i", frames, frames, dtype=np.float64) / _FRAME)


def windows(samples: Array, most: float) -> list[tuple[int, int]]:
    """Sample ranges of at most `most` seconds that meet in pauses, on multiples of 40 ms."""
    step = 2 * _FRAME
    powers = frame_powers(samples[: len(samples) // step * step]).reshape(-1, 2).sum(axis=1)
    longest, edges = int(most * RATE) // step, [0]
    while (left := len(samples) / step - edges[-1]) > longest:
        even = left / np.ceil(left / longest)
        first = edges[-1] + int(0.8 * even)
        last = min(edges[-1] + min(int(1.2 * even), longest), len(powers) - 1)
        quiet = np.convolve(powers[first - 2 : last + 3], np.ones(5), "valid")
        edges.append(first + int(quiet.argmin()))
    bounds = [edge * step for edge in edges] + [len(samples)]
    return list(pairwise(bounds))
