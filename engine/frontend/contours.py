"""Contours of pitch and energy, and their shapes around each syllable.

A syllable is a voiced peak of energy, so it needs no transcript and survives a low-pass filter.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.signal import find_peaks

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.activity import detect
from engine.frontend.framing import frame
from engine.frontend.pitch_track import HOP_SECONDS, track_pitch

SHAPE_STEPS = (2, 4)
"""A shape's samples are this many frames apart: one spans a syllable, and the other about three."""
SHAPE_SAMPLES = 21
SHAPE_WIDTH = 3 * SHAPE_SAMPLES

_LOCAL_SEMITONES, _OVERALL_SEMITONES = 7.0, 15.0
"""Pitch further than these from the median of a second, or of the recording, is an error."""
_SYLLABLE_PROMINENCE_DB = 2.0
_SYLLABLE_FRAMES = 8
_LEAST_PITCH_SPREAD = 0.5
_ENERGY_RANGE_DB, _ENERGY_UNIT_DB = 30.0, 8.0
_VOICED = 1.5
"""With these units, pitch, energy and voicing each vary by about as much."""


@dataclass(frozen=True, eq=False)
class Contours:
    """Each array has a value for every 10 ms."""

    semitones: Array
    """About the recording's median, and NaN where it is unvoiced."""
    decibels: Array
    speech: Array

    @cached_property
    def voiced(self) -> Array:
        return np.asarray(np.isfinite(self.semitones))

    @cached_property
    def smooth_decibels(self) -> Array:
        return np.asarray(ndimage.gaussian_filter1d(self.decibels, 1.5))

    @cached_property
    def syllables(self) -> Array:
        """The frame of each syllable's peak."""
        peaks, _ = find_peaks(
            self.smooth_decibels, prominence=_SYLLABLE_PROMINENCE_DB, distance=_SYLLABLE_FRAMES
        )
        return np.asarray(peaks[self.voiced[peaks]])

    def shapes(self) -> Array:
        """(steps, syllables, width): pitch, energy and voicing, sampled around each peak."""
        shapes = np.empty((len(SHAPE_STEPS), len(self.syllables), SHAPE_WIDTH), np.float32)
        if len(self.syllables):
            tracks = self._normalised()
            for shape, step in zip(shapes, SHAPE_STEPS, strict=True):
                smooth = ndimage.gaussian_filter1d(tracks, step / 2, axis=0)
                offsets = step * (np.arange(SHAPE_SAMPLES) - SHAPE_SAMPLES // 2)
                samples = smooth.take(self.syllables[:, None] + offsets, axis=0, mode="clip")
                shape[:] = samples.reshape(shape.shape)
        return shapes

    def _normalised(self) -> Array:
        """(frames, 3). Pitch is in units of the speaker's own range, and bridges unvoiced gaps."""
        voiced = np.flatnonzero(self.voiced)
        low, high = np.percentile(self.semitones[voiced], [16, 84])
        pitch = np.interp(np.arange(len(self.voiced)), voiced, self.semitones[voiced])
        pitch /= max((high - low) / 2, _LEAST_PITCH_SPREAD)
        energy = self.decibels - np.percentile(self.decibels[voiced], 90)
        energy = np.maximum(energy, -_ENERGY_RANGE_DB) / _ENERGY_UNIT_DB
        return np.column_stack([np.clip(pitch, -3, 3), energy, _VOICED * self.voiced])


def contours(audio: Audio, *, all_speech: bool = False) -> Contours:
    """`all_speech` is for added noise, which hides speech from the detector."""
    hop = round(HOP_SECONDS * audio.rate)
    activity = detect(frame(audio, window=2 * hop, hop=hop))
    speech = activity.live if all_speech else activity.speech
    semitones = np.full(len(speech), np.nan)
    if speech.any():
        hertz = track_pitch(audio)
        if len(voiced := np.flatnonzero(speech & np.isfinite(hertz))):
            track = ndimage.median_filter(12 * np.log2(hertz[voiced]), 5, mode="nearest")
            # In creak, a tracker halves the pitch or follows a formant.
            local = ndimage.median_filter(track, 101, mode="reflect")
            kept = np.abs(track - local) < _LOCAL_SEMITONES
            kept &= np.abs(track - np.median(track)) < _OVERALL_SEMITONES
            if kept.any():
                semitones[voiced[kept]] = track[kept] - np.median(track[kept])
    return Contours(semitones, activity.decibels.astype(np.float64), speech)
