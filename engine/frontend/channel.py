"""Narrowing the band of a recording, as the simulated telephone channel of §7.2 does."""

import numpy as np
from scipy import signal

from engine.core.audio import Audio
from engine.core.errors import IsoglossError

TRANSITION_HZ = 100.0
STOP_DB = 80.0
_BLOCK = 1 << 19


def band_limit(audio: Audio, low_hz: float, high_hz: float) -> Audio:
    """Keep one band, with the same rate, length and timing (a centred linear-phase filter).

    Each edge is 6 dB down, and about 80 dB down from 50 Hz outside it. A `low_hz` of 0, or
    a `high_hz` at or past half the rate, leaves that side open.
    """
    nyquist = audio.rate / 2
    if not 0 <= low_hz < min(high_hz, nyquist):
        raise IsoglossError(
            f"The band {low_hz:g} to {high_hz:g} Hz is empty at a rate of {audio.rate} Hz: "
            f"its low edge must be at least 0, and below both its high edge and {nyquist:g}."
        )
    edges = [hz for hz in (low_hz, high_hz) if 0 < hz < nyquist]
    if not edges or not len(audio.samples):
        return audio
    length, beta = signal.kaiserord(STOP_DB, min(TRANSITION_HZ, 2 * edges[0]) / nyquist)
    half = min(length // 2, audio.rate)
    taps = signal.firwin(
        2 * half + 1, edges, window=("kaiser", beta), pass_zero=bool(low_hz == 0), fs=audio.rate
    )
    offset = audio.samples.mean(dtype=np.float64) if low_hz else 0.0
    count = len(audio.samples)
    out = np.empty(count, np.float32)
    for start in range(0, count, _BLOCK):
        stop = min(start + _BLOCK, count)
        piece = audio.samples[max(0, start - half) : stop + half].astype(np.float64) - offset
        piece = np.pad(piece, (max(0, half - start), max(0, stop + half - count)), mode="reflect")
        out[start:stop] = signal.oaconvolve(piece, taps, mode="valid")
    return Audio(out, audio.rate)
