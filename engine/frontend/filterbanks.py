"""Mel-spaced band energies by FFT and FIR filter banks (§3.2.1).

Each analysis yields (frames, filters) blocks of energies, scaled so that white noise of unit
variance gives about 1 in every band, before pre-emphasis.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from engine.compute.compiled import compiled
from engine.core.arrays import Array, DeviceArray
from engine.frontend.framing import Frames, transform_size
from engine.frontend.frequency_warp import FrequencyWarp
from engine.frontend.settings import FrontEnd, mel


def mel_points(settings: FrontEnd, vtln: FrequencyWarp | None = None) -> Array:
    """(filters + 2,) hertz: the band's edges with the filters' centres between them."""
    low, high = settings.band
    points = 700 * np.expm1(np.linspace(mel(low), mel(high), settings.filters + 2) / 1127)
    return vtln.source(points) if vtln else points


def hamming(length: int) -> Array:
    """A Hamming window of unit energy."""
    taper = np.hamming(length)
    return taper / np.linalg.norm(taper)


@lru_cache(maxsize=32)
def triangles(settings: FrontEnd) -> Array:
    """(bins, filters): the weights of equation 3.6, triangular on the mel scale, summing to 1."""
    hz = np.fft.rfftfreq(transform_size(settings.window), 1 / settings.rate)
    points = np.log1p(mel_points(settings) / 700)
    distance = np.abs(np.log1p(hz / 700)[:, None] - points[1:-1]) / (points[1] - points[0])
    weights = np.maximum(0, 1 - distance)
    scaled: Array = (weights / weights.sum(axis=0)).astype(np.float32)
    return scaled


def fft_energies(frames: Frames, settings: FrontEnd) -> Iterator[DeviceArray]:
    """Triangular sums of the power spectrum (§3.2.1.3)."""
    weights = frames.device.put(triangles(settings))
    taper, size = hamming(frames.window), transform_size(frames.window)
    for power in frames.spectra(taper, size=size, pre_emphasis=settings.pre_emphasis):
        yield power @ weights


@lru_cache(maxsize=32)
def quadrature_pairs(settings: FrontEnd, vtln: FrequencyWarp | None = None) -> Array:
    """(taps, 2 × filters): the in-phase, then the quadrature filters of equations 3.2 to 3.5.

    There is half a frame of taps. Where a band is wider than so long a window would make it,
    its window is shorter, and padded. Phase is measured from the middle.
    """
    taps = settings.window // 2
    points = mel_points(settings, vtln)
    # A Hamming window of n samples passes 1.3 × rate / n hertz between its half-power points.
    lengths = np.minimum(taps, 1.3 * settings.rate / ((points[2:] - points[:-2]) / 2))
    n = (np.arange(taps) - (taps - 1) / 2)[:, None]
    lengths = np.maximum(lengths, 3)
    windows = (0.54 + 0.46 * np.cos(2 * np.pi * n / lengths)) * (np.abs(n) < lengths / 2)
    windows /= np.linalg.norm(windows, axis=0)
    phase = 2 * np.pi * points[1:-1] / settings.rate * n
    return np.hstack([windows * np.cos(phase), windows * np.sin(phase)]).astype(np.float32)


def fir_energies(frames: Frames, settings: FrontEnd) -> Iterator[DeviceArray]:
    """I² + Q² at two places half a hop apart, about the frame's centre, averaged (§9.5.2)."""
    pairs = frames.device.put(quadrature_pairs(settings, frames.vtln))
    taps, lag = len(pairs), frames.hop // 2
    for block in frames.blocks(np.ones(taps + lag), pre_emphasis=settings.pre_emphasis):
        first, second = block[:, :taps] @ pairs, block[:, lag:] @ pairs
        if frames.device.is_cpu:
            yield _pair_power(first, second)
        else:
            squares = first * first + second * second
            yield (squares[:, : settings.filters] + squares[:, settings.filters :]) / 2


@compiled
def _pair_power(first: Array, second: Array) -> Array:
    count = first.shape[1] // 2
    out = np.empty((len(first), count), np.float32)
    for t in range(len(out)):
        i1, q1, i2, q2 = first[t, :count], first[t, count:], second[t, :count], second[t, count:]
        row = out[t]
        for k in range(count):
            total = i1[k] * i1[k] + q1[k] * q1[k] + i2[k] * i2[k] + q2[k] * q2[k]
            row[k] = np.float32(0.5) * total
    return out
