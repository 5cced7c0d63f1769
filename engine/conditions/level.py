"""Gives audio the loudness, the ends and the file format that listeners get."""

import io

import numpy as np
import pyloudnorm
import soundfile
from scipy import ndimage

from engine.core.arrays import Array
from engine.core.errors import IsoglossError

LOUDNESS_LUFS = -26.0
CEILING = 10 ** (-1 / 20)
FADE_SECONDS = 0.02

_LIMITER_SECONDS = 0.01


class SilentError(IsoglossError):
    """Audio that no gain can bring to the usual loudness."""


def fade(samples: Array, rate: int) -> Array:
    """Raised-cosine ends, so that a cut makes no click."""
    edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    ramp = np.sin(np.pi / 2 * np.minimum(edge / (FADE_SECONDS * rate), 1)) ** 2
    return np.asarray(samples * ramp)


def normalise_loudness(samples: Array, rate: int) -> Array:
    """Scale to LOUDNESS_LUFS (ITU-R BS.1770), limiting any peak that would clip."""
    meter = pyloudnorm.Meter(rate)
    # Start from full scale, since the meter ignores whatever is under -70 LUFS.
    scaled = samples / max(float(np.abs(samples).max()), 1e-9)
    for _ in range(20):
        shortfall = LOUDNESS_LUFS - meter.integrated_loudness(scaled)
        if not np.isfinite(shortfall):
            raise SilentError("the excerpt is silent")
        if abs(shortfall) < 0.05 and np.abs(scaled).max() <= CEILING * 1.0001:
            break
        scaled = _limit(scaled * 10 ** (shortfall / 20), rate)
    return np.asarray(scaled, np.float32)


def wav_bytes(samples: Array, rate: int) -> bytes:
    """A 16-bit PCM file with a plain 44-byte header. Stereo has the shape (samples, 2)."""
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format="WAV", subtype="PCM_16")
    return file.getvalue()


def _limit(samples: Array, rate: int) -> Array:
    if np.abs(samples).max() <= CEILING:
        return samples
    span = 2 * round(_LIMITER_SECONDS * rate) + 1
    allowed = CEILING / np.maximum(np.abs(samples), CEILING)
    gain = ndimage.uniform_filter1d(ndimage.minimum_filter1d(allowed, span), span)
    return np.asarray(samples * gain)
