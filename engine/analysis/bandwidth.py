"""How high a recording's sound reaches, and the band that a corpus's recordings share.

A file's rate does not tell: telephone speech is often stored at 44.1 kHz.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.conditioning import RATE
from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array, Arrays
from engine.core.grouping import group_pairs
from engine.frontend.framing import frame

WIDE_BANDS_HZ = (7500.0, 7000.0, 5000.0)
"""The tops that a corpus may be given. They are few, so that corpora share cached encodings."""

_BAND_HZ = 250
_TRANSFORM = 4 * RATE // _BAND_HZ
_SPEECH_BANDS = slice(1, 14)
"""250 to 3,500 Hz."""
_EMPTY_DB = 55.0
"""A band this far below the speech bands' mean is empty."""
_CLIFF_DB = 25.0
"""So is one this far below the band 1 kHz under it, although noise may fill it."""
_TELEPHONE_HZ = 4000
_MIRROR_ENDS_HZ = (5000, 5500)
"""Opus's narrowband decoder mirrors speech about 4 kHz, in a slope that dies out here."""
_MIRROR_DB = 20.0
"""From 3,500 to 5,000 Hz that slope falls by more than this, and speech itself by less."""
_NARROW_SHARE, _NARROW_SHARE_OF_A_LABEL = 0.05, 0.25


@dataclass(frozen=True)
class Bandwidth(CachedInput[float]):
    """In hertz, from 3,500 to 8,000: where the speech ends."""

    name, large = "bandwidth", False

    def cache_key(self) -> object:
        return _BAND_HZ, _EMPTY_DB, _CLIFF_DB, _MIRROR_DB

    def compute(self, speech: Speech, scheduler: Scheduler) -> float:
        if speech.whole:
            return scheduler.get(self, speech.whole)
        return super().compute(speech, scheduler)

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        frames = frame(scheduler.audio(speech, RATE), window=_TRANSFORM, hop=_TRANSFORM)
        powers = np.full(_TRANSFORM // 2, 1e-30)
        if len(frames):
            for spectra in frames.spectra(np.blackman(_TRANSFORM), size=_TRANSFORM):
                powers += spectra.sum(axis=0)[:-1]
        powers[: _SPEECH_BANDS.stop * 4] += 1e-20  # So that silence is narrow.
        bands = powers.reshape(-1, 4).mean(axis=1)
        decibels = 10 * np.log10(bands / bands[_SPEECH_BANDS].mean())
        return {"hertz": np.array([_top_of_speech(decibels)], float)}

    def unpack(self, arrays: Arrays) -> float:
        return float(arrays["hertz"][0])


def _top_of_speech(decibels: Array) -> int:
    """In hertz, from each band's level against the speech bands' mean."""
    first = _SPEECH_BANDS.stop
    floors = np.maximum(-_EMPTY_DB, decibels[first - 4 : -4] - _CLIFF_DB)
    top = int(first + np.r_[decibels[first:] > floors, False].argmin()) * _BAND_HZ
    lowest, highest = _MIRROR_ENDS_HZ
    fall = decibels[first - 1] - decibels[lowest // _BAND_HZ - 1]
    return _TELEPHONE_HZ if lowest <= top <= highest and fall > _MIRROR_DB else top


def shared_band(speech: Sequence[Speech], scheduler: Scheduler) -> float | None:
    """The highest wide band that nearly all the recordings fill, and most of every label's."""
    widths = scheduler.map(Bandwidth(), speech)
    by_label = group_pairs(zip((item.recording.label for item in speech), widths, strict=True))
    for top in WIDE_BANDS_HZ:
        worst = max(np.mean(np.less(group, top)) for group in by_label.values())
        if np.mean(np.less(widths, top)) <= _NARROW_SHARE and worst <= _NARROW_SHARE_OF_A_LABEL:
            return top
    return None
