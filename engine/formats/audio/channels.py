"""From several channels to one."""

import numpy as np

from engine.core.arrays import Array
from engine.formats.audio.containers import AudioError

_BLOCK = 1 << 16


def one_channel(samples: Array, channel: int | None) -> Array:
    """Channel `channel`, counted from 1, of (samples, channels); or their mix, given None."""
    count = samples.shape[1]
    if channel is None:
        if count > 1:
            return _mix(samples)
        channel = 1
    if not 1 <= channel <= count:
        raise AudioError(f"there is no channel {channel}: the file has {count}, counted from 1")
    return np.ascontiguousarray(samples[:, channel - 1])


def _mix(samples: Array) -> Array:
    """The mean of the channels or, if they cancel each other, the strongest alone.

    Unrelated channels add in power, so a sum with under half of that has lost sound to opposed
    polarity. The samples' differences are tested too, or hum common to both could hide the loss.
    """
    count = samples.shape[1]
    levels, slopes = np.zeros((2, count, count))
    for start in range(0, len(samples), _BLOCK):
        block = samples[start : start + _BLOCK].astype(np.float64)
        centred, slope = block - block.mean(axis=0), np.diff(block, axis=0)
        levels += centred.T @ centred
        slopes += slope.T @ slope
    if any(scatter.sum() < scatter.trace() / 2 for scatter in (levels, slopes)):
        return np.ascontiguousarray(samples[:, levels.diagonal().argmax()])
    mixed: Array = samples[:, 0].copy()
    for other in range(1, count):
        mixed += samples[:, other]
    mixed /= count
    return mixed
