"""F1 and F2 by linear prediction, under each of several ceilings.

A ceiling is the frequency below which a speaker has five formants, as in Praat. The predictor is
fitted to the spectrum below the ceiling, so nothing is resampled. Where the recording's band ends
sooner, fewer poles are fitted to a proportionally narrower band.
"""

import numpy as np

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.framing import Frames, transform_size
from engine.frontend.prediction import lag_cosines, levinson
from engine.frontend.voicing import pitch

CEILINGS_HZ = (4500, 4750, 5000, 5250, 5500, 5750, 6000, 6500, 7000)

_POLES = 10
_MIN_POLES = 5
_WINDOW_SECONDS = 0.05
"""The whole of a Gaussian window, which Praat would call 25 ms long."""
_OFFSETS_SECONDS = (-0.01, 0.0, 0.01)
"""The spectrum at a time is the mean of these frames'."""
_EMPHASIS_HZ = _MARGIN_HZ = 50.0
_VOICED = 0.35
"""Low for a voicing threshold, so that most creaky vowels are kept."""
_UPPER_HZ = (2800.0, 3300.0)
"""Where the F2 of a high front vowel may lie."""
_EMPTY_DB, _ABOVE_NOISE_DB = 55.0, 6.0
_BLOCK = 1024


def measure_formants(audio: Audio, times: Array, top_hz: float) -> Array:
    """(times, ceilings, 2, 2): the frequency and bandwidth of F1, and of F2, in hertz.

    They are NaN where the speech is unvoiced or has no such resonance. No sound above `top_hz` is
    used, and it must be at most half the rate.
    """
    formants = np.full((len(times), len(CEILINGS_HZ), 2, 2), np.nan)
    for first in range(0, len(times), _BLOCK):
        block = times[first : first + _BLOCK]
        rows = np.flatnonzero(pitch(_frames_at(audio, block))[1] > _VOICED)
        if not len(rows):
            continue
        spectra = _spectra(_frames_at(audio, np.add.outer(block[rows], _OFFSETS_SECONDS).ravel()))
        spectra = spectra.reshape(len(rows), len(_OFFSETS_SECONDS), -1).mean(axis=1)
        for column, ceiling in enumerate(CEILINGS_HZ):
            if (poles := min(_POLES, int(_POLES * top_hz / ceiling))) >= _MIN_POLES:
                band_hz = ceiling * poles / _POLES
                formants[first + rows, column] = _resonances(spectra, audio.rate, band_hz, poles)
    return formants


def has_room_for_f2(audio: Audio, times: Array) -> bool:
    """Whether the vowels at these times reach 3 kHz, and stand above the noise there."""
    window = round(_WINDOW_SECONDS * audio.rate)
    if len(audio.samples) < window or audio.rate < 2 * _UPPER_HZ[1]:
        return False
    vowels = _spectra(_frames_at(audio, times[:: 1 + len(times) // _BLOCK])).mean(axis=0)
    hz = np.linspace(0, audio.rate / 2, len(vowels))
    upper = (hz >= _UPPER_HZ[0]) & (hz <= _UPPER_HZ[1])
    throughout = np.linspace(0, audio.seconds, min(_BLOCK, len(audio.samples) // window + 1))
    noise = np.percentile(_spectra(_frames_at(audio, throughout))[:, upper].mean(axis=1), 5)
    first_formants = vowels[(hz >= 250) & (hz <= 750)].mean()
    needed = max(first_formants / 10 ** (_EMPTY_DB / 10), noise * 10 ** (_ABOVE_NOISE_DB / 10))
    return bool(vowels[upper].mean() > needed)


def _frames_at(audio: Audio, times: Array) -> Frames:
    """A frame centred on each time, at the recording's own level."""
    window = round(_WINDOW_SECONDS * audio.rate)
    starts = np.round(times * audio.rate).astype(int) - window // 2
    samples = audio.samples.take(starts[:, None] + np.arange(window), mode="clip")
    return Frames(samples.astype(np.float32).ravel(), audio.rate, window, window)


def _spectra(frames: Frames) -> Array:
    taper = np.exp(-48 * np.linspace(-0.5, 0.5, frames.window) ** 2)
    blocks = frames.spectra(taper, size=transform_size(frames.window))
    return np.concatenate(list(blocks), dtype=np.float64)


def _resonances(spectra: Array, rate: int, band_hz: float, poles: int) -> Array:
    """(spectra, 2, 2): the two lowest pole pairs of a predictor of the band from 0 Hz."""
    step = rate / 2 / (spectra.shape[1] - 1)
    bins = round(band_hz / step) + 1
    band_hz = (bins - 1) * step
    zero = np.exp(-np.pi * _EMPHASIS_HZ / band_hz)
    emphasis = 1 + zero**2 - 2 * zero * np.cos(np.linspace(0, np.pi, bins))
    lags = (spectra[:, :bins] * emphasis) @ lag_cosines(bins, poles)
    lags[:, 0] += 1e-30
    companions = np.tile(np.eye(poles, k=-1), (len(lags), 1, 1))
    companions[:, 0], _ = levinson(lags)
    roots = np.linalg.eigvals(companions)
    hertz = np.angle(roots) * band_hz / np.pi
    widths = -np.log(np.abs(roots) + 1e-30) * 2 * band_hz / np.pi
    outside = (hertz < _MARGIN_HZ) | (hertz > band_hz - _MARGIN_HZ)
    hertz[outside] = widths[outside] = np.nan
    lowest = np.argsort(hertz, axis=1)[:, :2, None]
    return np.take_along_axis(np.stack([hertz, widths], axis=2), lowest, axis=1)
