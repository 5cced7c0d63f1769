"""A noise vocoder: each band keeps its slow envelope, and noise replaces its fine structure."""

from itertools import pairwise

import numpy as np
import scipy.fft
from numpy.random import Generator
from scipy.signal import oaconvolve

from engine.conditions.condition import Condition
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.formats.audio.decoding import resample

SPAN_HZ = 100.0, 7500.0
ENVELOPE_HZ = 30.0
"""Faster changes are smoothed away, and a voice's pitch with them."""

_RATE = 16_000
_LONGEST_RINGING_SECONDS = 0.25


def band_edges(bands: int, low_hz: float, high_hz: float) -> Array:
    """Edges that are evenly spaced along the cochlea (Greenwood 1990)."""
    first, last = np.log(np.array([low_hz, high_hz]) / 165.4 + 0.88)
    return np.asarray(165.4 * (np.exp(np.linspace(first, last, bands + 1)) - 0.88))


def vocode(audio: Audio, condition: Condition, rng: Generator) -> Audio:
    """The bands divide what the condition keeps of 100 to 7,500 Hz. Each keeps its power."""
    if condition.vocoder_bands is None:
        return audio
    source = resample(audio, rate := min(audio.rate, _RATE))
    count = len(source.samples)
    size = scipy.fft.next_fast_len(count + round(_LONGEST_RINGING_SECONDS * rate), real=True)
    hertz, speech = scipy.fft.rfftfreq(size, 1 / rate), scipy.fft.rfft(source.samples, size)
    noise = scipy.fft.rfft(rng.standard_normal(size, np.float32))
    smoother = np.hanning(round(rate / ENVELOPE_HZ) | 1).astype(np.float32)  # 6 dB down there.
    span = max(SPAN_HZ[0], condition.low_hz), min(SPAN_HZ[1], condition.high_hz, rate / 2)
    output = np.zeros_like(speech)
    for low, high in pairwise(band_edges(condition.vocoder_bands, *span)):
        inside = (hertz >= low) & (hertz < high)
        envelope = oaconvolve(np.abs(scipy.fft.irfft(speech * inside, size)), smoother, "same")
        band = scipy.fft.rfft(envelope * scipy.fft.irfft(noise * inside, size))[inside]
        output[inside] = band * np.linalg.norm(speech[inside]) / (np.linalg.norm(band) or 1)
    samples = resample(Audio(scipy.fft.irfft(output, size), rate), audio.rate).samples
    return Audio(samples[: len(audio.samples)], audio.rate)
