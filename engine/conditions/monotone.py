"""Flattens pitch by pitch-synchronous overlap-add (PSOLA), which keeps formants and timing."""

import numpy as np
from scipy import ndimage

from engine.compute.compiled import compiled
from engine.conditions.condition import Condition
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.formats.audio.decoding import resample
from engine.frontend.pitch_track import HOP_SECONDS, RATE, track_pitch

_MARGIN_HOPS = 2
"""The tracker misses the weak periods at each end of a vowel, which have a pitch too."""
_CROSSFADE_SECONDS = 0.008
_VOICING_THRESHOLD = 0.3
"""Low, since flattening a rough sound does less harm than leaving its pitch."""


def flatten_pitch(audio: Audio, condition: Condition) -> Audio:
    """Every voiced stretch gets the median pitch. The rest is left as it is."""
    if not condition.flat_pitch:
        return audio
    hertz = track_pitch(resample(audio, RATE), voicing_threshold=_VOICING_THRESHOLD)
    if not len(voiced := np.flatnonzero(np.isfinite(hertz))):
        return audio
    places = np.arange(len(audio.samples)) / (HOP_SECONDS * audio.rate) - 1
    periods = np.interp(places, voiced, audio.rate / hertz[voiced])
    near = ndimage.maximum_filter1d(np.isfinite(hertz), 2 * _MARGIN_HOPS + 1)
    inside = np.interp(places, np.arange(len(near)), near) > 0.5
    target = round(audio.rate / float(np.median(hertz[voiced])))
    samples, flat = audio.samples.astype(np.float64), np.zeros(len(inside))
    for first, last in np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2):
        _overlap_add(samples, _pitch_marks(samples, periods, first, last), periods, target, flat)
    share = ndimage.uniform_filter1d(inside.astype(float), round(_CROSSFADE_SECONDS * audio.rate))
    return Audio((share * flat + (1 - share) * samples).astype(np.float32), audio.rate)


@compiled
def _pitch_marks(samples: Array, periods: Array, first: int, last: int) -> Array:
    """One mark a period, from the highest peak outwards, each at the best match to the last."""
    peak = first + np.argmax(np.abs(samples[first:last]))
    marks = [peak]
    for direction in (-1, 1):
        mark = peak
        while first <= mark < last:
            period = periods[mark]
            half, best, chosen = int(period / 2), -np.inf, mark + direction * int(period)
            for step in range(int(0.8 * period), int(1.25 * period) + 1):
                other = mark + direction * step
                if min(mark, other) >= half and max(mark, other) + half <= len(samples):
                    match, power = 0.0, 1e-30
                    this, that = samples[mark - half :], samples[other - half :]
                    for n in range(2 * half):
                        match += this[n] * that[n]
                        power += that[n] * that[n]
                    if match / np.sqrt(power) > best:
                        best, chosen = match / np.sqrt(power), other
            mark = chosen
            if 0 <= mark < len(samples):
                marks.append(mark)
    return np.sort(np.array(marks))


@compiled
def _overlap_add(samples: Array, marks: Array, periods: Array, target: int, out: Array) -> None:
    """At each multiple of the `target` period, add the two periods around the nearest mark."""
    index = 0
    for place in range(-(-marks[0] // target) * target, marks[-1] + 1, target):
        while index + 1 < len(marks) and marks[index + 1] - place < place - marks[index]:
            index += 1
        mark = marks[index]
        half = min(int(periods[mark]), target)
        gain = np.sqrt(max(target / periods[mark], 1.0))  # Sparser pulses would be quieter.
        for n in range(-min(half, mark, place), min(half, len(out) - max(mark, place))):
            out[place + n] += gain * samples[mark + n] * (1 + np.cos(np.pi * n / half)) / 2
