"""A recording's prosody as one short vector: pitch, energy, speaking rate, pauses and rhythm.

It needs no transcript. Pitch is in semitones about the recording's median, and energy is measured
only as differences in decibels. So the vector depends on neither a voice's height nor the gain.
A phrase is the speech between two pauses.
"""

from collections.abc import Callable, Sequence

import numpy as np

from engine.core.arrays import Array
from engine.frontend.contours import Contours
from engine.frontend.pitch_track import HOP_SECONDS

PAUSE_SECONDS = 0.25
MEASURES = {
    "pitch_low": "5th percentile of pitch, in semitones about the median",
    "pitch_high": "95th percentile of pitch, in semitones about the median",
    "pitch_range": "pitch_high minus pitch_low",
    "pitch_sd": "Standard deviation of pitch, in semitones",
    "pitch_rising_share": "Share of the voiced time in which pitch rises",
    "pitch_rise_slope": "Mean slope while pitch rises, in semitones a second",
    "pitch_fall_slope": "Mean slope while pitch falls, in semitones a second",
    "pitch_phrase_slope": "Median slope over a phrase (declination), in semitones a second",
    "pitch_final_slope": "Median slope over a phrase's last 0.25 s of voicing",
    "pitch_syllable_step": "Mean size of the step between syllables, in semitones",
    "energy_sd": "Standard deviation of the speech's energy, in decibels",
    "energy_phrase_slope": "Median slope over a phrase's voicing, in decibels a second",
    "energy_syllable_step": "Mean size of the step between syllables' peaks, in decibels",
    "speech_rate": "Syllables a second, from the first speech to the last",
    "articulation_rate": "Syllables a second, without the pauses",
    "pause_rate": "Pauses of 0.25 s or more, a minute",
    "pause_share": "Share of the time that is pauses",
    "pause_seconds": "Mean length of a pause",
    "phrase_seconds": "Mean length of a phrase",
    "voiced_share": "Share of the phrases' time that is voiced (after %V)",
    "voiced_varco": "Standard deviation of voiced intervals' lengths, as a percentage of the mean",
    "voiced_npvi": "Normalised pairwise variability index of voiced intervals",
    "unvoiced_sd": "Standard deviation of unvoiced intervals' lengths, in seconds (after ΔC)",
    "unvoiced_rpvi": "Raw pairwise variability index of unvoiced intervals, in seconds",
    "syllable_varco": "As voiced_varco, for the times from one syllable's peak to the next",
    "syllable_npvi": "As voiced_npvi, for the times from one syllable's peak to the next",
}
"""The vector's entries, in order. Steps and intervals are within a phrase, never across a pause."""

_FINAL_FRAMES = 25


def prosody(contours: Contours) -> Array:
    """(measures,), with NaN for each one that the speech is too short to define."""
    semitones, decibels, speech = contours.semitones, contours.decibels, contours.speech
    if not (voiced := contours.voiced).any():
        return np.full(len(MEASURES), np.nan)
    spoken = np.flatnonzero(speech)
    before_pause = np.flatnonzero((np.diff(spoken) - 1) * HOP_SECONDS >= PAUSE_SECONDS)
    phrases = [np.arange(part[0], part[-1] + 1) for part in np.split(spoken, before_pause + 1)]
    pauses = (np.diff(spoken)[before_pause] - 1) * HOP_SECONDS
    seconds = (spoken[-1] + 1 - spoken[0]) * HOP_SECONDS
    phrase_seconds = seconds - pauses.sum()

    is_peak, smooth = np.zeros(len(voiced), bool), contours.smooth_decibels
    is_peak[contours.syllables] = True
    # Each of these lists has an array for each phrase.
    syllables = [phrase[is_peak[phrase]] for phrase in phrases]
    voiced_frames = [phrase[voiced[phrase]] for phrase in phrases]
    syllable_lengths = [np.diff(frames) * HOP_SECONDS for frames in syllables]
    voiced_lengths = [_run_seconds(voiced[phrase]) for phrase in phrases]
    unvoiced_lengths = [_run_seconds(~voiced[phrase]) for phrase in phrases]

    low, high = np.percentile(semitones[voiced], [5, 95])
    slopes = (semitones[4:] - semitones[:-4]) / (4 * HOP_SECONDS)
    slopes = slopes[np.isfinite(slopes)]
    measures = {
        "pitch_low": low,
        "pitch_high": high,
        "pitch_range": high - low,
        "pitch_sd": semitones[voiced].std(),
        "pitch_rising_share": _of(np.mean, slopes > 0),
        "pitch_rise_slope": _of(np.mean, slopes[slopes > 0]),
        "pitch_fall_slope": _of(np.mean, slopes[slopes < 0]),
        "pitch_phrase_slope": _median_slope(semitones, voiced_frames),
        "pitch_final_slope": _median_slope(semitones, [f[-_FINAL_FRAMES:] for f in voiced_frames]),
        "pitch_syllable_step": _raw_pvi([semitones[frames] for frames in syllables]),
        "energy_sd": decibels[speech].std(),
        "energy_phrase_slope": _median_slope(decibels, voiced_frames),
        "energy_syllable_step": _raw_pvi([smooth[frames] for frames in syllables]),
        "speech_rate": is_peak.sum() / seconds,
        "articulation_rate": is_peak.sum() / phrase_seconds,
        "pause_rate": 60 * len(pauses) / seconds,
        "pause_share": pauses.sum() / seconds,
        "pause_seconds": _of(np.mean, pauses),
        "phrase_seconds": phrase_seconds / len(phrases),
        "voiced_share": voiced.sum() * HOP_SECONDS / phrase_seconds,
        "voiced_varco": _varco(voiced_lengths),
        "voiced_npvi": _normalised_pvi(voiced_lengths),
        "unvoiced_sd": _of(np.std, np.concatenate(unvoiced_lengths), least=2),
        "unvoiced_rpvi": _raw_pvi(unvoiced_lengths),
        "syllable_varco": _varco(syllable_lengths),
        "syllable_npvi": _normalised_pvi(syllable_lengths),
    }
    return np.array([measures[name] for name in MEASURES], np.float64)


def _of(statistic: Callable[[Array], object], values: Array, least: int = 1) -> float:
    """A statistic of the values, or NaN if there are too few."""
    return float(np.asarray(statistic(values))) if len(values) >= least else np.nan


def _run_seconds(mask: Array) -> Array:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return np.asarray((edges[1::2] - edges[::2]) * HOP_SECONDS)


def _median_slope(contour: Array, stretches: Sequence[Array]) -> float:
    """Per second, of a line fitted to each stretch of frames that is long enough."""
    slopes = [
        np.polyfit((frames - frames[0]) * HOP_SECONDS, contour[frames], 1)[0]
        for frames in stretches
        if len(frames) >= _FINAL_FRAMES
    ]
    return _of(np.median, np.array(slopes))


def _varco(lengths: Sequence[Array]) -> float:
    return _of(lambda joined: 100 * joined.std() / joined.mean(), np.concatenate(lengths), least=2)


def _raw_pvi(series: Sequence[Array]) -> float:
    """The mean absolute difference between neighbours."""
    return _of(np.mean, np.concatenate([np.abs(np.diff(values)) for values in series]))


def _normalised_pvi(lengths: Sequence[Array]) -> float:
    """The mean difference between neighbours, as a percentage of the pair's mean."""
    return _of(np.mean, np.concatenate([200 * abs(np.diff(d)) / (d[1:] + d[:-1]) for d in lengths]))
