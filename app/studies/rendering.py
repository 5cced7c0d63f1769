"""Renders a recording as a clip: an excerpt at the study's band, sample rate and loudness."""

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
    """Just before the first speech onset whose excerpt has 90% of the most speech possible."""
    size = round(_FRAME_SECONDS * audio.rate)
    frames = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    energy = frames.var(axis=1)
    speech = energy > np.percentile(energy, 97) * 10 ** (-_SPEECH_WITHIN_DB / 10)
    totals = np.concatenate([[0], np.cumsum(speech)])
    ends = np.minimum(np.arange(len(speech)) + round(seconds * audio.rate / size), len(speech))
    speech_frames = totals[ends] - totals[:-1]
    onset = np.argmax(speech & (speech_frames >= 0.9 * speech_frames.max())) * size / audio.rate
    return round(max(0.0, min(float(onset) - _LEAD_SECONDS, audio.seconds - seconds)), 3)


def render(
    audio: Audio, *, start: float, seconds: float, rate: int, low_hz: float, high_hz: float | None
) -> Audio:
    """An excerpt of exactly `seconds` at `rate`: band-limited, faded and loudness-normalised."""
    excerpt = resample(audio.cut(start, start + seconds), rate)
    centred = Audio(excerpt.samples - excerpt.samples.mean(), rate)
    count = round(seconds * rate)
    samples = band_limit(centred, low_hz, high_hz or rate / 2).samples[:count]
    faded = fade(np.pad(samples, (0, count - len(samples))), rate)
    return Audio(normalise_loudness(faded, rate), rate)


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
            raise IsoglossError("the excerpt is silent")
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
