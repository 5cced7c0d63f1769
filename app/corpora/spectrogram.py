"""Draws part of a recording as a waveform and a spectrogram, on one time axis."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from matplotlib.image import imsave
from scipy.signal import ShortTimeFFT, get_window

from engine.core.audio import Audio
from engine.formats.audio.decoding import resample

PIXELS_PER_SECOND = 400
_HIGHEST_RATE = 16_000
_RANGE_DB = 60


@dataclass(frozen=True)
class SignalImages:
    waveform: str
    """The points of an SVG polygon, with one column per pixel and the peak scaled to ±1."""
    spectrogram: str
    """A PNG image as a `data:` URL."""
    top_hz: float


def draw_signal(audio: Audio) -> SignalImages:
    downsampled = resample(audio, min(audio.rate, _HIGHEST_RATE))
    return SignalImages(_waveform(audio), _spectrogram(downsampled), downsampled.rate / 2)


def _waveform(audio: Audio) -> str:
    starts = np.arange(0, len(audio.samples), audio.rate / PIXELS_PER_SECOND).astype(int)
    samples = audio.samples / (np.abs(audio.samples).max() or 1)
    highs = list(enumerate(np.maximum.reduceat(samples, starts) + 0.01))
    lows = list(enumerate(np.minimum.reduceat(samples, starts) - 0.01))
    return " ".join(f"{x},{-y:.2f}" for x, y in highs + lows[::-1])


def _spectrogram(audio: Audio) -> str:
    """A wideband, pre-emphasised spectrogram, as phoneticians use to read formants."""
    window = get_window("hann", max(round(0.008 * audio.rate), 4))
    hop = max(round(audio.rate / PIXELS_PER_SECOND), 1)
    transform = ShortTimeFFT(window, hop, audio.rate, mfft=4 * len(window))
    samples = np.append(audio.samples[:1], audio.samples[1:] - 0.97 * audio.samples[:-1])
    frames = max(len(samples) // hop, 1)
    power = transform.spectrogram(np.pad(samples, (0, len(window))), p0=0, p1=frames)
    decibels = 10 * np.log10(power + 1e-20)
    top, png = max(decibels.max(), -100), io.BytesIO()
    imsave(
        png, decibels, vmin=top - _RANGE_DB, vmax=top, cmap="gray_r", origin="lower", format="png"
    )
    return "data:image/png;base64," + base64.b64encode(png.getbuffer()).decode()
