"""The formants of a recording's aligned vowels, under every ceiling."""

from dataclasses import dataclass

import numpy as np

from engine.analysis.bandwidth import Bandwidth
from engine.analysis.conditioning import RATE
from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array, Arrays
from engine.frontend.formants import CEILINGS_HZ, has_room_for_f2, measure_formants
from engine.phonetics.vowels import Vowel

MIDDLE, NUCLEUS, GLIDE = 0.5, 0.3, 0.75
"""Shares of a vowel's length: where a monophthong is measured, and the two ends of a diphthong."""

_VERSION = 1
_NARROW_TOP_HZ = 3800.0
"""Speech that is not plainly wideband is taken as 8 kHz. A lossy codec may fill the band above."""
_ROLL_OFF_HZ = 200.0


@dataclass(frozen=True)
class VowelFormants(CachedInput[Array | None]):
    """(vowels, 2, ceilings, 2, 2): `measure_formants` at each vowel's nucleus, and at its glide.

    A monophthong's glide is NaN. The whole is None if the recording's band is too narrow.
    """

    vowels: tuple[Vowel, ...]
    name = "formants"

    def cache_key(self) -> object:
        return _VERSION, CEILINGS_HZ, self.times.round(4).tolist()

    @property
    def times(self) -> Array:
        """(vowels, 2) seconds."""
        shares = [(NUCLEUS, GLIDE) if vowel.glides else (MIDDLE, np.nan) for vowel in self.vowels]
        starts, ends = np.array([(vowel.start, vowel.end) for vowel in self.vowels]).T[..., None]
        return np.asarray(starts + (ends - starts) * shares)

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        audio, times = scheduler.audio(speech, RATE), self.times
        if not has_room_for_f2(audio, times[:, 0]):
            return {}
        if (top := scheduler.get(Bandwidth(), speech)) < max(CEILINGS_HZ):
            top = min(top - _ROLL_OFF_HZ, _NARROW_TOP_HZ)
        formants = np.full((*times.shape, len(CEILINGS_HZ), 2, 2), np.nan, np.float32)
        formants[np.isfinite(times)] = measure_formants(audio, times[np.isfinite(times)], top)
        return {"formants": formants}

    def unpack(self, arrays: Arrays) -> Array | None:
        return arrays.get("formants")
