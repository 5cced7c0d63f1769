"""A profile of a recording's non-speech, which reflects its room, microphone and noise floor."""

import numpy as np
from scipy import ndimage

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.activity import Activity
from engine.frontend.features import frame_and_detect
from engine.frontend.framing import Frames
from engine.frontend.settings import FrontEnd, mel

BEFORE_SECONDS = 0.1
AFTER_SECONDS = 0.2
"""The margins left around speech. The one after it is longer, to exclude reverberation."""
ABOVE_FLOOR_DB = 6.0
LEAST_SECONDS = 0.1
BANDS = 24
LENGTH = BANDS + 3


def silence_profile(audio: Audio, settings: FrontEnd) -> Array | None:
    """(27,) float32 from the non-speech alone, or None where there is under 0.1 s of it.

    In decibels: the shape of the noise's spectrum in 24 mel bands within the settings' band, its
    level relative to full scale, and how much its level and its shape vary. How long the pauses
    last and how loud the speech is are left out, since those describe the speaker.
    """
    frames, activity = frame_and_detect(audio, settings)
    quiet = quiet_frames(frames, activity)
    if quiet.sum() * frames.hop < LEAST_SECONDS * frames.rate:
        return None
    taper = np.hanning(frames.window)
    size = max(frames.window, frames.rate // 4)
    weights = _bands(np.fft.rfftfreq(size, 1 / frames.rate), *settings.band)
    energies = []
    done = 0
    for block in frames.blocks(taper / np.linalg.norm(taper)):
        chosen = block[quiet[done : done + len(block)]]
        energies.append(np.abs(np.fft.rfft(chosen, size)) ** 2 @ weights)
        done += len(block)
    decibels = 10 * np.log10(np.concatenate(energies) + 1e-12) - 20 * np.log10(frames.gain)
    levels = decibels.mean(axis=1)
    shapes = decibels - levels[:, None]
    summary = [levels.mean(), levels.std(ddof=1), np.sqrt(shapes.var(axis=0, ddof=1).mean())]
    return np.concatenate([shapes.mean(axis=0), summary]).astype(np.float32)


def quiet_frames(frames: Frames, activity: Activity) -> Array:
    """(T,) true for frames well clear of speech and near the noise floor, so not for breaths."""
    quiet = activity.live.copy()
    if not quiet.any():
        return quiet
    before, after = (round(s * frames.rate / frames.hop) for s in (BEFORE_SECONDS, AFTER_SECONDS))
    span = before + after + 1
    quiet &= ~ndimage.maximum_filter1d(activity.speech, span, origin=span // 2 - after)
    if quiet.any():
        quiet &= activity.decibels < np.percentile(activity.decibels[quiet], 20) + ABOVE_FLOOR_DB
    return quiet


def _bands(hz: Array, low: float, high: float) -> Array:
    """(bins, BANDS): means over adjoining bands of equal width on the mel scale."""
    edges = 700 * np.expm1(np.linspace(mel(low), mel(high), BANDS + 1) / 1127)
    inside = (hz[:, None] >= edges[:-1]) & (hz[:, None] < edges[1:])
    weights: Array = inside / inside.sum(axis=0)
    return weights
