"""Whether a recording is long enough, and holds enough speech, to be used.

The voice activity detector decides. It costs up to half as much as decoding, so speech that passes
each of its tests by a wide margin is accepted without it, usually from its loudest second or two.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.core.arrays import Array
from engine.core.audio import Audio

MIN_SECONDS = 0.3
MIN_SPEECH_SECONDS = 0.2
"""One short word, since corpora of word lists are common."""

_HOP_SECONDS = 0.016
_BAND_HZ = 200, 3400
_FRAMES_A_STEP, _MOST_FRAMES = 96, 960
_HELD_FRAMES = 4
"""A syllable or a dip must last this long, which is longer than a click."""
_DIP_WITHIN_FRAMES = 44
"""0.7 s. A sound with a dip this near on each side is too short to be steady."""
_RISE_DB = 15.0
"""Even if it is all in one of the detector's eight bands, their mean rises by more than 4 dB."""
_LEAKAGE = 8e-3
_THRESHOLD, _QUIETEST_SYLLABLE_DB, _QUIETEST_DIP_DB = 0.4, -27.0, -67.0
"""The detector's threshold, and its limits for speech and digital silence, below the peak."""


def speech_fault(audio: Audio) -> str | None:
    if audio.seconds < MIN_SECONDS:
        return f"too short: it lasts {audio.seconds:.2f} s, and at least {MIN_SECONDS} s is needed"
    if is_plainly_speech(audio):
        return None
    from engine.frontend.activity import speech_seconds  # Numba and SciPy are slow to import.

    speech = speech_seconds(audio)
    if not speech:
        return "no speech: it is silent, or holds only a steady tone or noise"
    if speech < MIN_SPEECH_SECONDS:
        needed = f"at least {MIN_SPEECH_SECONDS} s is needed"
        return f"too short: it holds {speech:.2f} s of speech, and {needed}"
    return None


def is_plainly_speech(audio: Audio) -> bool:
    """Whether syllables between clear dips fill `MIN_SPEECH_SECONDS`. False decides nothing."""
    samples, hop = audio.samples, round(_HOP_SECONDS * audio.rate)
    loudest = int(samples.argmax())
    if (peak := max(samples[loudest], -samples.min())) < 1e-10:
        return False
    first = max(0, loudest // hop - _MOST_FRAMES // 2)
    frames = sliding_window_view(samples, 2 * hop)[::hop][first : first + _MOST_FRAMES]
    decibels = np.full((2, len(frames)), -np.inf)  # Like digital silence, until it is measured.
    nearest = loudest // hop - first - _FRAMES_A_STEP // 2
    starts = range(nearest % _FRAMES_A_STEP - _FRAMES_A_STEP, len(frames), _FRAMES_A_STEP)
    for start in sorted(starts, key=lambda start: abs(start - nearest)):
        step = slice(max(start, 0), start + _FRAMES_A_STEP)
        decibels[:, step] = _decibels(frames[step], audio.rate, peak)
        if _syllable_frames(*decibels) * _HOP_SECONDS >= MIN_SPEECH_SECONDS:
            return True
    return False


def _decibels(frames: Array, rate: int, peak: float) -> Array:
    """(2, frames): the power in the band below the peak, then that with a hum's leakage added."""
    taper, size, low, high = _analysis(frames.shape[1], rate)
    tapered = frames * (taper / peak)
    # NumPy transforms in single precision only if it has a factor of that type to apply.
    powers = np.abs(np.fft.rfft(tapered, size, norm="forward")[:, :high]) ** 2
    band = powers[:, low:].sum(axis=1) + 1e-30
    return np.asarray(10 * np.log10([band, band + _LEAKAGE * powers.sum(axis=1)]))


@lru_cache
def _analysis(width: int, rate: int) -> tuple[Array, int, int, int]:
    """A taper that is scaled to give mean powers, the transform's size, and the band's bins."""
    taper, size = np.hanning(width), 128 * -(-width // 128)
    low, high = np.searchsorted(np.fft.rfftfreq(size, 1 / rate), _BAND_HZ)
    return (taper * np.sqrt(2 * size / (taper @ taper))).astype(np.float32), size, low, high


def _syllable_frames(decibels: Array, with_leakage: Array) -> int:
    """How many frames are held well above a dip before them and another after."""
    held = _running(np.minimum, decibels, _HELD_FRAMES)
    dips = _running(np.maximum, with_leakage, _HELD_FRAMES)
    dips[held < _QUIETEST_DIP_DB] = np.inf  # The detector cuts digital silence out.
    none = np.full(_DIP_WITHIN_FRAMES, np.inf)
    deepest = _running(np.minimum, np.concatenate([none, dips, none]), len(none))
    floor = np.maximum(deepest[: len(held)], deepest[-len(held) :])
    needed = np.maximum(floor + _RISE_DB, (1 - _THRESHOLD) * floor)
    return int(np.count_nonzero(held > np.maximum(needed, _QUIETEST_SYLLABLE_DB)))


def _running(extreme: np.ufunc, track: Array, span: int) -> Array:
    """The least or the greatest of each `span` consecutive values, by doubling."""
    covered = 1
    while step := min(covered, span - covered):
        track, covered = extreme(track[:-step], track[step:]), covered + step
    return track
