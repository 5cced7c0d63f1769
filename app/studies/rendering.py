"""From a recording to what a listener hears: one excerpt, band, rate and loudness for all."""

import io

import numpy as np
import pyloudnorm
import soundfile
from scipy import ndimage

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.formats.audio.decoding import resample
from engine.frontend.channel import band_limit

LOUDNESS_LUFS = -26.0
CEILING = 10 ** (-1 / 20)
FADE_SECONDS = 0.02

_FRAME_SECONDS = 0.02
_SPEECH_WITHIN_DB = 25.0
_LEAD_SECONDS = 0.15
_LIMITER_SECONDS = 0.01


def excerpt_start(audio: Audio, seconds: float) -> float:
    """Just before the first onset from which an excerpt is nearly as full of speech as any."""
    size = round(_FRAME_SECONDS * audio.rate)
    frames = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    energy = frames.var(axis=1)
    speech = energy > np.percentile(energy, 97) * 10 ** (-_SPEECH_WITHIN_DB / 10)
    totals = np.concatenate([[0], np.cumsum(speech)])
    ends = np.minimum(np.arange(len(speech)) + round(seconds * audio.rate / size), len(speech))
    held = totals[ends] - totals[:-1]
    onset = np.argmax(speech & (held >= 0.9 * held.max())) * size / audio.rate
    return round(max(0.0, min(float(onset) - _LEAD_SECONDS, audio.seconds - seconds)), 3)


def render(
    audio: Audio, *, start: float, seconds: float, rate: int, low_hz: float, high_hz: float | None
) -> Audio:
    """An excerpt of exactly `seconds` at `rate`, band-limited, faded at its ends, and levelled."""
    excerpt = resample(audio.cut(start, start + seconds), rate)
    centred = Audio(excerpt.samples - excerpt.samples.mean(), rate)
    count = round(seconds * rate)
    samples = band_limit(centred, low_hz, high_hz or rate / 2).samples[:count]
    return Audio(level(fade(np.pad(samples, (0, count - len(samples))), rate), rate), rate)


def fade(samples: Array, rate: int) -> Array:
    """Raised-cosine ends, so that a cut makes no click."""
    edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    ramp = np.sin(np.pi / 2 * np.minimum(edge / (FADE_SECONDS * rate), 1)) ** 2
    return np.asarray(samples * ramp)


def level(samples: Array, rate: int) -> Array:
    """Bring to the common loudness (ITU-R BS.1770), turning down any peak that would clip."""
    meter = pyloudnorm.Meter(rate)
    # From full scale, since the meter ignores whatever is under -70 LUFS.
    levelled = samples / max(float(np.abs(samples).max()), 1e-9)
    for _ in range(20):
        shortfall = LOUDNESS_LUFS - meter.integrated_loudness(levelled)
        if not np.isfinite(shortfall):
            raise IsoglossError("the excerpt is silent")
        if abs(shortfall) < 0.05 and np.abs(levelled).max() <= CEILING * 1.0001:
            break
        levelled = _limit(levelled * 10 ** (shortfall / 20), rate)
    return np.asarray(levelled, np.float32)


def wav(samples: Array, rate: int) -> bytes:
    """16-bit PCM behind a bare 44-byte header. Two channels have the shape (samples, 2)."""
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
