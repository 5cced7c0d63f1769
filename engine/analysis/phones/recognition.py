"""A recording's phones, as the built-in English recogniser hears them."""

from collections.abc import Iterable

import numpy as np
from scipy import signal

from engine.analysis.conditioning import RATE, band, heard
from engine.analysis.phones import sphinx
from engine.analysis.speech import Speech
from engine.core.arrays import Arrays
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Tier

VERSION = 1
"""Rises whenever the same audio and settings would give other phones or another alignment."""

_NARROW_HZ = 4000
_SHORTEST_SECONDS = 0.1


def recognised_phones(speech: Speech, front_end: FrontEnd) -> Tier:
    if speech.whole and speech.span:
        return recognised_phones(speech.whole, front_end).cut(*speech.span)
    if speech.seconds < _SHORTEST_SECONDS:
        return Tier()

    def decode() -> Arrays:
        return timed(sphinx.elsewhere(sphinx.recognise, pcm(speech, front_end))).pack("phones")

    return Tier.unpack(speech.cached("phones", (VERSION, band(front_end)), decode), "phones")


def pcm(speech: Speech, front_end: FrontEnd) -> bytes:
    """The 16-bit samples that pocketsphinx's wideband model is given.

    It never heard an empty upper band or digital silence. So narrowband speech has its top
    mirrored upwards, which gives fricatives back some hiss, and everything gets a fixed dither.
    """
    samples = heard(speech, front_end)
    if band(front_end)[1] <= _NARROW_HZ:
        top = signal.sosfilt(signal.butter(2, 2500, "high", fs=RATE, output="sos"), samples)
        top[1::2] *= -1
        samples = samples + 0.5 * top
    dither = 2 * np.random.default_rng(0).standard_normal(len(samples), np.float32)
    return bytes(np.clip(samples * 32768 + dither, -32767, 32767).astype("<i2"))


def timed(stretches: Iterable[sphinx.Stretch]) -> Tier:
    return Tier.of((first / 100, last / 100, name) for first, last, name in stretches)
