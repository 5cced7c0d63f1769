"""Renders speech under a condition. Listeners' clips and machines' audio both come from here."""

import math
from dataclasses import dataclass, field

import numpy as np

from engine.conditions.condition import Condition
from engine.conditions.level import SilentError, fade, normalise_loudness
from engine.conditions.monotone import flatten_pitch
from engine.conditions.noise import FRAME_SECONDS, Babble, active_frames, add_noise
from engine.conditions.vocoder import vocode
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.core.spans import Span
from engine.formats.audio.decoding import resample
from engine.frontend.channel import band_limit

VERSION = 1
"""Part of the cache's keys: raise it when any condition's output changes."""

_LEAD_SECONDS = 0.15
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.5, 120.0
_STEPS_IN_16_BITS = 1 << 15


def excerpt_start(audio: Audio, seconds: float) -> float:
    """Just before the first speech onset whose excerpt has 90% of the most speech possible."""
    _, speech = active_frames(audio)
    size = round(FRAME_SECONDS * audio.rate)
    totals = np.concatenate([[0], np.cumsum(speech)])
    ends = np.minimum(np.arange(len(speech)) + round(seconds * audio.rate / size), len(speech))
    speech_frames = totals[ends] - totals[:-1]
    onset = np.argmax(speech & (speech_frames >= 0.9 * speech_frames.max())) * size / audio.rate
    return round(max(0.0, min(float(onset) - _LEAD_SECONDS, audio.seconds - seconds)), 3)


@dataclass(frozen=True)
class Rendering:
    """A condition, and all else that decides how a recording sounds under it."""

    condition: Condition
    rate: int
    seed: int = 0
    babble: Babble = field(default_factory=Babble)

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for renderings that give the same samples."""
        condition = self.condition.at_any_length()
        voices = [r.digest for r in self.babble.recordings if condition.has_babble]
        return VERSION, condition, self.rate, self.seed if condition.is_random else None, *voices

    def clip(self, audio: Audio, digest: str, *, start: float, seconds: float) -> Audio:
        """An excerpt of exactly `seconds` under the condition, faded and at the usual loudness.

        `digest` is the recording's hash, so that each recording has its own noise.
        """
        condition, rate, count = self.condition, self.rate, round(seconds * self.rate)
        rng = np.random.default_rng([self.seed, int(digest, 16), round(1000 * start)])
        samples = resample(audio.cut(start, start + seconds), rate).samples[:count]
        speech = Audio(np.pad(samples - samples.mean(), (0, count - len(samples))), rate)
        speech = flatten_pitch(speech, condition)
        if condition.reverse:
            speech = Audio(speech.samples[::-1].copy(), rate)
        speech = vocode(speech, condition, rng)
        speech = add_noise(speech, condition, rng, self.babble)
        speech = band_limit(speech, condition.low_hz, condition.high_hz)
        return Audio(normalise_loudness(fade(speech.samples, rate), rate), rate)

    def for_machines(self, audio: Audio, digest: str, excerpt: Span | None) -> Audio:
        """An excerpt or the whole, as clips end to end that are rounded to 16 bits like files.

        Without that rounding, a machine could read what a filter has only turned down by 80 dB.
        """
        first, last = excerpt or (0.0, audio.seconds)
        count = math.ceil((last - first) / _LONGEST_SECONDS)
        seconds = max((last - first) / count, _SHORTEST_SECONDS)
        pieces = [self._rounded(audio, digest, first + k * seconds, seconds) for k in range(count)]
        return Audio(np.concatenate(pieces), self.rate)

    def _rounded(self, audio: Audio, digest: str, start: float, seconds: float) -> Array:
        try:
            samples = self.clip(audio, digest, start=start, seconds=seconds).samples
        except SilentError:
            return np.zeros(round(seconds * self.rate), np.float32)
        return np.asarray(np.round(samples * _STEPS_IN_16_BITS) / _STEPS_IN_16_BITS, np.float32)
