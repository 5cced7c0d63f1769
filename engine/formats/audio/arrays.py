"""Audio from a caller's array of samples, scaled and mixed as the same file would be."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.formats.audio.containers import RATES, AudioError
from engine.formats.audio.decoding import MAX_SECONDS
from engine.formats.audio.splicing import one_channel

_MAX_CHANNELS = 64
_MAX_FLOAT_PEAK = 16
"""Floats with a higher peak are integer samples that were converted without scaling."""


def audio_from_array(samples: ArrayLike, rate: float) -> Audio:
    """`samples` has the shape (samples,), (samples, channels) or (channels, samples)."""
    if not (isinstance(rate, Real) and float(rate).is_integer() and int(float(rate)) in RATES):
        raise AudioError(
            f"The sample rate must be a whole number from {RATES[0]:,} to {RATES[-1]:,} Hz, "
            f"not {rate!r}."
        )
    try:
        array = np.asarray(samples)
    except (ValueError, TypeError, RuntimeError) as error:  # Ragged lists, or a tensor on a GPU.
        raise AudioError(f"The samples cannot be read as an array: {error}") from error
    if array.dtype.kind not in "iuf":
        raise AudioError(f"The samples must be integers or floats, not {array.dtype.name}.")
    if not array.size:
        raise AudioError("There are no samples.")
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim != 2 or min(array.shape) > _MAX_CHANNELS:
        raise AudioError(
            "The samples must have the shape (samples,), (samples, channels) or (channels, "
            f"samples), not {array.shape}."
        )
    if array.shape[0] < array.shape[1]:
        array = array.T
    if len(array) > MAX_SECONDS * float(rate):
        raise AudioError(f"The audio is longer than the limit of {MAX_SECONDS:,g} s.")
    return Audio(one_channel(_to_full_scale(array), None), int(float(rate)))


def _to_full_scale(array: Array) -> Array:
    """A float32 copy with full scale at ±1.

    A wide type does not tell the bit depth: a list of 16-bit samples becomes int64. Such samples
    are taken as 16-bit if they fit, and otherwise as 32-bit.
    """
    samples = array.astype(np.float32, order="C")
    peak = np.abs([samples.min(), samples.max()]).max()
    if not np.isfinite(peak):
        raise AudioError("Some samples are NaN or infinite.")
    if array.dtype.kind == "f" and peak <= _MAX_FLOAT_PEAK:
        return samples
    bits = 8 if array.itemsize == 1 else 16 if array.itemsize == 2 or peak <= 2**15 else 32
    samples /= 2 ** (bits - 1)
    return samples - 1 if array.dtype.kind == "u" else samples
