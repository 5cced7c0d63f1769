"""Voice activity detection (§3.3): whether a recording holds speech, and in which frames.

A threshold relative to the recording's own energy finds "speech" in pure noise. So detection
starts from syllables: rises in the spectrum that last longer than a click and less long than a
steady sound. The energy threshold of equation 3.9 then applies around those.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.framing import Frames, frame, transform_size
from engine.frontend.settings import FrontEnd

BAND_EDGES_HZ = np.arange(200, 3401, 400)
TAPER_SECONDS = 0.032
CLICK_SECONDS = 0.05
"""No sound this short is a syllable."""
STEADY_SECONDS = 1.5
"""No sound that holds for this long is a syllable."""
RISE_DB = 4.0
"""How far a syllable stands above the steady spectrum; noise by itself reaches about 3."""
REACH_SECONDS = 0.15
"""How far from a syllable its weaker sounds may lie."""
FLOOR_SECONDS = 5.0
SPEECH_RANGE_DB = 45.0
"""The noise floor counts as no lower than this, below the speech level."""
DEAD_DB = 70.0
"""Frames this far below the loudest syllable are digital silence."""

_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Activity:
    """The detector's findings for T frames. Decibels are relative to the frames' own scale."""

    decibels: Array
    """(T,) mean power between 200 and 3,400 Hz."""
    live: Array
    """(T,) false in digital silence and at its edges."""
    speech: Array
    """(T,) true where the energy detector finds speech."""
    level: float
    """The mean of the speech's decibels; without speech, of whatever sound there is."""


def detect(frames: Frames, *, threshold: float = FrontEnd.vad_threshold) -> Activity:
    """Find the speech by its energy.

    Equation 3.9 in decibels, with α = 1 + β so that gain cancels, and `threshold` = 1 / α:
    a frame is speech above floor + threshold × (level − floor).
    """
    speech = np.zeros(len(frames), bool)
    if not len(frames):
        return Activity(np.zeros(0, np.float32), speech, speech, 0.0)
    bands, total = _band_powers(frames)
    decibels = 10 * np.log10(bands.sum(axis=0) + _TINY)
    loudest = _without_clicks(decibels, frames).max()
    dead = decibels < max(loudest - DEAD_DB, -250)
    live = ~ndimage.maximum_filter1d(dead, frames.span(2 * TAPER_SECONDS))
    if not live.any():
        return Activity(decibels, live, speech, 0.0)

    # Digital silence is cut out, so that it is never taken for the noise floor.
    live_decibels = decibels[live]
    syllables = _rise(bands[:, live], total[live], frames) > RISE_DB
    if syllables.sum() < frames.span(2 * CLICK_SECONDS):
        return Activity(decibels, live, speech, float(live_decibels.mean()))
    smooth = _without_clicks(live_decibels, frames)
    level = _level(smooth[syllables], frames)
    floor = np.maximum(_opening(smooth, frames.span(FLOOR_SECONDS)), level - SPEECH_RANGE_DB)
    loud = live_decibels > floor + threshold * np.maximum(level - floor, RISE_DB)
    near = ndimage.maximum_filter1d(syllables, frames.span(2 * REACH_SECONDS))
    speech[live] = loud & near
    speech = _opening(speech, frames.span(CLICK_SECONDS))
    return Activity(decibels, live, speech, level)


def speech_seconds(audio: Audio) -> float:
    """How much speech a recording holds, at any rate: 0.0 for silence or a steady sound."""
    hop = max(1, round(audio.rate / 100))
    speech = detect(frame(audio, window=2 * hop, hop=hop)).speech
    return int(speech.sum()) * hop / audio.rate


def _band_powers(frames: Frames) -> tuple[Array, Array]:
    """Mean power in each band, (bands, T), and at all frequencies up to the top one, (T,)."""
    taper = np.hanning(max(3, round(TAPER_SECONDS * frames.rate)))
    size = transform_size(len(taper))
    hz = np.fft.rfftfreq(size, 1 / frames.rate)
    hz = hz[hz < BAND_EDGES_HZ[-1], None]
    inside = (hz >= BAND_EDGES_HZ[:-1]) & (hz < BAND_EDGES_HZ[1:])
    weights = np.column_stack([inside, np.ones(len(hz))]) * 2 / (size * (taper @ taper))
    weights = weights.astype(np.float32)

    def powers_of(piece: Frames) -> Array:
        spectra = piece.spectra(taper, size=size)
        return np.concatenate([power[:, : len(hz)] @ weights for power in spectra])

    powers = np.ascontiguousarray(
        np.concatenate(list(frames.device.map(powers_of, frames.pieces()))).T
    )
    return powers[:-1], powers[-1]


def _rise(bands: Array, total: Array, frames: Frames) -> Array:
    """Decibels by which each frame stands above the steady spectrum, averaged over bands."""
    span = frames.span(STEADY_SECONDS)
    # A loud hum or tone leaks into other bands, by an amount that varies with its phase.
    leakage = 1e-3 * _opening(_without_clicks(total, frames), span) + _TINY
    ratio = np.zeros(len(total))
    for band in bands:
        smooth = _without_clicks(band, frames)
        ratio += (smooth + leakage) / (_opening(smooth, span) + leakage)
    rise: Array = 10 * np.log10(ratio / len(bands))
    return rise


def _level(decibels: Array, frames: Frames) -> float:
    """The mean of syllables within 30 dB of the loudest second, which leaves out rustles."""
    top = np.sort(decibels)[-1 - min(frames.span(1.0), len(decibels) // 10)]
    return float(decibels[decibels > top - 30].mean(dtype=np.float64))


def _without_clicks(track: Array, frames: Frames) -> Array:
    smooth: Array = ndimage.median_filter(track, frames.span(2 * CLICK_SECONDS), mode="mirror")
    return smooth


def _opening(track: Array, span: int) -> Array:
    """Morphological opening: removes peaks narrower than `span`, and keeps steps and fades."""
    opened: Array = ndimage.maximum_filter1d(ndimage.minimum_filter1d(track, span), span)
    return opened
