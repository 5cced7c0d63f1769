"""Phone recognition with the built-in English recogniser."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import signal

from engine.analysis.conditioning import RATE, band, conditioned
from engine.analysis.phones import sphinx
from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Arrays
from engine.core.audio import Audio
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Tier

VERSION = 1
"""Raise this whenever the same audio and settings would give other phones or alignments."""

_NARROW_HZ = 4000
_SHORTEST_SECONDS = 0.1
_SAMPLED_SHARE, _MIN_EXCERPTS, _EXCERPT_FRAMES = 0.25, 4, 140


@dataclass(frozen=True)
class RecognisedPhones(CachedInput[Tier]):
    front_end: FrontEnd
    name = "phones"

    def cache_key(self) -> object:
        return VERSION, band(self.front_end)

    def compute(self, speech: Speech, scheduler: Scheduler) -> Tier:
        if speech.whole and speech.span:
            return scheduler.get(self, speech.whole).cut(*speech.span)
        if speech.seconds < _SHORTEST_SECONDS:
            return Tier()
        return super().compute(speech, scheduler)

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        samples = pcm(scheduler.audio(speech), self.front_end)
        return as_tier(sphinx.in_worker(sphinx.recognise, samples)).pack("phones")

    def unpack(self, arrays: Arrays) -> Tier:
        return Tier.unpack(arrays, "phones")


@dataclass(frozen=True)
class SampledPhones(RecognisedPhones):
    """The phones in a few excerpts that are spread over the speech, for a fifth of the work."""

    name = "sampled-phones"

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        samples, size = pcm(scheduler.audio(speech), self.front_end), sphinx.FRAME_BYTES
        count = max(_MIN_EXCERPTS, round(_SAMPLED_SHARE * 100 * speech.seconds / _EXCERPT_FRAMES))
        share = len(samples) // size // count
        length = min(share, _EXCERPT_FRAMES)
        starts = [k * share + (share - length) // 2 for k in range(count)]
        joined = b"".join(samples[start * size : (start + length) * size] for start in starts)
        phones = []
        for first, last, name in sphinx.in_worker(sphinx.recognise, joined, 2):
            if (excerpt := first // length) == (last - 1) // length:
                shift = starts[excerpt] - excerpt * length
                phones.append((first + shift, last + shift, name))
        return as_tier(phones).pack("phones")


def pcm(audio: Audio, front_end: FrontEnd) -> bytes:
    """The 16-bit samples for pocketsphinx's wideband model.

    That model was not trained on an empty upper band or on digital silence. So narrowband speech
    is mirrored upwards, which gives fricatives back some hiss, and all audio gets a fixed dither.
    """
    samples = conditioned(audio, front_end)
    if band(front_end)[1] <= _NARROW_HZ:
        top = signal.sosfilt(signal.butter(2, 2500, "high", fs=RATE, output="sos"), samples)
        top[1::2] *= -1
        samples = samples + 0.5 * top
    dither = 2 * np.random.default_rng(0).standard_normal(len(samples), np.float32)
    return bytes(np.clip(samples * 32768 + dither, -32767, 32767).astype("<i2"))


def as_tier(segments: Iterable[sphinx.Segment]) -> Tier:
    return Tier.of((first / 100, last / 100, name) for first, last, name in segments)
