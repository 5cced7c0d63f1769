"""The input that holds a recording's prosody: its named measures, and its syllables' shapes."""

from dataclasses import dataclass
from typing import NamedTuple

from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array, Arrays
from engine.core.stored import stored
from engine.frontend import features, pitch_track
from engine.frontend.channel import band_limit
from engine.frontend.contours import contours
from engine.frontend.prosody import prosody

VERSION = 2
"""Part of the cache key: raise it when a contour or a measure changes."""


class ProsodicFeatures(NamedTuple):
    measures: Array
    """In the order of `MEASURES`."""
    shapes: Array
    """As `Contours.shapes` gives them."""


@stored("prosodic-analysis")
@dataclass(frozen=True)
class ProsodicAnalysis(CachedInput[ProsodicFeatures]):
    """It hears one band, at 8 kHz, so that a file's own rate does not count."""

    low_hz: float
    high_hz: float
    name = "prosody"

    def cache_key(self) -> object:
        return VERSION, features.VERSION, self.low_hz, self.high_hz

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        audio = band_limit(scheduler.audio(speech, pitch_track.RATE), self.low_hz, self.high_hz)
        tracked = contours(audio, all_speech=speech.noisy)
        return {"measures": prosody(tracked), "shapes": tracked.shapes()}

    def unpack(self, arrays: Arrays) -> ProsodicFeatures:
        return ProsodicFeatures(**arrays)
