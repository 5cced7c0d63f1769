"""Noise at a signal-to-noise ratio: white, speech-shaped, or the babble of other speakers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.fft
from numpy.random import Generator

from engine.conditions.condition import Condition
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.corpus.recording import Recording
from engine.corpus.samples import excerpts
from engine.formats.audio.decoding import resample
from engine.frontend.channel import band_limit

THIRD_OCTAVES_HZ = 1000 * 2 ** (np.arange(-12, 13) / 3)
SPEECH_LEVELS_DB = np.array(
    [
        *(38.6, 43.5, 54.4, 57.7, 56.8, 60.2, 60.3, 59.0, 62.1, 62.1, 60.5, 56.8, 53.7),
        *(53.0, 52.0, 48.7, 48.1, 46.8, 45.6, 44.5, 44.3, 43.7, 43.4, 41.3, 40.7),
    ]
)
"""The long-term spectrum of speech (Byrne et al. 1994). A clip's own could hint at its label."""
HIGHEST_MEASURED_HZ = 8000.0
"""The ratio is measured below this, so that it does not depend on the sample rate."""

FRAME_SECONDS = 0.02
_ACTIVE_WITHIN_DB = 25.0
_VOICE_SECONDS = 30.0


@dataclass(frozen=True)
class Babble:
    """The recordings whose voices are mixed. They are decoded once, when first needed."""

    recordings: tuple[Recording, ...] = ()

    @cached_property
    def voices(self) -> list[Audio]:
        spans = ((r, [(0.0, min(r.seconds, _VOICE_SECONDS))]) for r in self.recordings)
        return [audio for recording, span in spans for audio in excerpts(recording, span)]


def add_noise(audio: Audio, condition: Condition, rng: Generator, babble: Babble) -> Audio:
    """The ratio holds between active speech and the noise, in the band that the condition keeps."""
    if condition.snr_db is None:
        return audio
    count, rate = len(audio.samples), audio.rate
    if condition.noise == "white":
        noise = rng.standard_normal(count, np.float32)
    elif condition.noise == "babble" and babble.recordings:
        noise = _babble(babble.voices, count, rate, rng)
    else:
        noise = _speech_shaped(count, rate, rng)
    band = condition.low_hz, min(condition.high_hz, HIGHEST_MEASURED_HZ)
    speech_power = active_power(band_limit(audio, *band))
    noise_power = band_limit(Audio(noise, rate), *band).samples.var(dtype=np.float64)
    gain = np.sqrt(speech_power / max(noise_power, 1e-30) / 10 ** (condition.snr_db / 10))
    return Audio((audio.samples + gain * noise).astype(np.float32), rate)


def active_frames(audio: Audio) -> tuple[Array, Array]:
    """The power of each 20 ms, and whether it is within 25 dB of the loud ones."""
    size = round(FRAME_SECONDS * audio.rate)
    powers = audio.samples[: len(audio.samples) // size * size].reshape(-1, size).var(axis=1)
    return powers, powers > np.percentile(powers, 97) * 10 ** (-_ACTIVE_WITHIN_DB / 10)


def active_power(audio: Audio) -> float:
    """The mean power without the pauses."""
    powers, active = active_frames(audio)
    return float(powers[active].sum(dtype=np.float64) / max(active.sum(), 1))


def _speech_shaped(count: int, rate: int, rng: Generator) -> Array:
    size = scipy.fft.next_fast_len(count, real=True)
    hertz = scipy.fft.rfftfreq(size, 1 / rate)
    densities = SPEECH_LEVELS_DB - 10 * np.log10(THIRD_OCTAVES_HZ)
    decibels = np.interp(np.log(hertz + 1e-9), np.log(THIRD_OCTAVES_HZ), densities, left=-np.inf)
    spectrum = scipy.fft.rfft(rng.standard_normal(size, np.float32))
    return np.asarray(scipy.fft.irfft(spectrum * 10 ** (decibels / 20), size)[:count], np.float32)


def _babble(voices: Sequence[Audio], count: int, rate: int, rng: Generator) -> Array:
    """Equally loud voices, each from a random point, and repeated if it is too short."""
    mixture = np.zeros(count, np.float32)
    for voice in voices:
        first = int(rng.integers(len(voice.samples)))
        needed = np.arange(first, first + (count + 2) * voice.rate // rate + 2)
        stretch = resample(Audio(voice.samples[needed % len(voice.samples)], voice.rate), rate)
        mixture += stretch.samples[:count] / np.sqrt(max(active_power(voice), 1e-30))
    return mixture
