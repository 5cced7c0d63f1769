"""Telling voiced frames from the rest, by zero crossings (§3.3) or by pitch (§10.3.1.1)."""

import numpy as np
import scipy.fft
from scipy import ndimage

from engine.compute.compiled import compiled
from engine.core.arrays import Array
from engine.frontend.framing import Frames

PITCH_RANGE_HZ = (75.0, 600.0)
OCTAVE_COST = 0.01
"""Favours the shortest of a signal's periods, whose multiples correlate just as well."""


def crossing_rate(frames: Frames) -> Array:
    """(T,) equation 3.10, as crossings of the frame's mean each second: 2f for a tone at f."""
    counts = [
        np.count_nonzero(np.diff(block >= 0), axis=1)
        for block in frames.blocks(np.ones(frames.window))
    ]
    return np.asarray(np.concatenate(counts) * (frames.rate / (frames.window - 1)))


def pitch(frames: Frames, *, lowest_hz: float = PITCH_RANGE_HZ[0]) -> tuple[Array, Array]:
    """Each frame's likeliest pitch in hertz, and its strength, near 1 if periodic. (T,) each."""
    hertz, strengths, _ = pitch_candidates(frames, 1, lowest_hz=lowest_hz)
    return hertz[:, 0], strengths[:, 0]


def pitch_candidates(frames: Frames, count: int, *, lowest_hz: float) -> tuple[Array, Array, Array]:
    """Each frame's likeliest pitches, their strengths and their merits. (T, count) each.

    Boersma's method: the autocorrelation of three of the longest periods under a Hann window,
    divided by the window's own.
    """
    longest = int(frames.rate / lowest_hz)
    shortest = max(2, int(frames.rate / PITCH_RANGE_HZ[1]))
    taper = np.hanning(3 * longest)
    size = 2 * scipy.fft.next_fast_len(2 * longest + 2, real=True)
    taper_lags = scipy.fft.irfft(np.abs(scipy.fft.rfft(taper, size)) ** 2)[: longest + 2]
    taper_lags = (taper_lags / taper_lags[0]).astype(np.float32)

    def peaks(piece: Frames) -> Array:
        lags = (scipy.fft.irfft(power) for power in piece.spectra(taper, size=size))
        return np.concatenate(
            [_best_peaks(r[:, : longest + 2] / taper_lags, shortest, count) for r in lags]
        )

    best = np.concatenate(list(frames.device.map(peaks, frames.pieces())))
    return frames.rate / best[..., 0], best[..., 1], best[..., 2]


def voiced(frames: Frames, *, threshold: float) -> Array:
    """(T,) true where pitch is stronger than the threshold in most of the nearest 50 ms."""
    smooth: Array = ndimage.median_filter(pitch(frames)[1], frames.span(0.05), mode="mirror")
    return smooth > threshold


@compiled
def _best_peaks(lags: Array, shortest: int, count: int) -> Array:
    """(T, count, 3): the position, height and merit of each row's best peaks, on parabolas."""
    longest = lags.shape[1] - 2
    out = np.zeros((len(lags), count, 3))
    out[:, :, 0] = longest
    for t in range(len(lags)):
        r = lags[t]
        for n in range(shortest, longest + 1):
            if r[0] > 0 and r[n] > 0 and r[n - 1] < r[n] and r[n] >= r[n + 1]:
                slope = (r[n + 1] - r[n - 1]) / 2
                shift = slope / ((r[n] - r[n - 1]) + (r[n] - r[n + 1]))
                height = (r[n] + slope * shift / 2) / r[0]
                height = min(height, 1 / height)  # Above 1 is a change of level, not a period.
                merit = height + OCTAVE_COST * np.log2(longest / (n + shift))
                worst = np.argmin(out[t, :, 2])
                if merit > out[t, worst, 2]:
                    out[t, worst, 0], out[t, worst, 1], out[t, worst, 2] = n + shift, height, merit
    return out
