"""Cepstra of all-pole models: linear prediction and PLP (§3.2.1.4)."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from engine.core.arrays import Array, DeviceArray
from engine.frontend.filterbanks import hamming
from engine.frontend.framing import Frames, transform_size
from engine.frontend.settings import FrontEnd


def lp_autocorrelations(
    frames: Frames, settings: FrontEnd, *, floor: float
) -> Iterator[DeviceArray]:
    """Yield (frames, order + 1) autocorrelations of the band, stretched to fill 0 to π.

    This is selective linear prediction: no poles are spent on the band's edges. Over the whole
    band it is the usual autocorrelation method. `floor` is added to the power spectrum.
    """
    size = transform_size(frames.window + settings.lp_order)
    hz = np.fft.rfftfreq(size, 1 / frames.rate)
    inside = np.flatnonzero((hz >= settings.band[0]) & (hz <= settings.band[1]))
    cosines = frames.device.put(lag_cosines(len(inside), settings.lp_order))
    taper = hamming(frames.window)
    for power in frames.spectra(taper, size=size, pre_emphasis=settings.pre_emphasis):
        lags = power[:, inside[0] : inside[-1] + 1].astype(np.float64) @ cosines
        lags[:, 0] += floor
        yield lags


def plp_autocorrelations(
    frames: Frames, settings: FrontEnd, *, floor: float
) -> Iterator[DeviceArray]:
    """Yield (frames, order + 1) autocorrelations of the auditory spectrum (Hermansky's PLP).

    The equal-loudness curve does the work of pre-emphasis; the cube root turns power to loudness.
    """
    cosines = lag_cosines(settings.filters + 2, settings.lp_order)
    # The spectrum's two ends repeat their neighbours.
    cosines[[1, -2]] += cosines[[0, -1]]
    weights, inner = frames.device.put(critical_bands(settings)), frames.device.put(cosines[1:-1])
    for power in frames.spectra(hamming(frames.window), size=transform_size(frames.window)):
        yield frames.device.xp.cbrt((power + np.float32(floor)) @ weights) @ inner


@lru_cache(maxsize=32)
def critical_bands(settings: FrontEnd) -> Array:
    """(bins, filters): masking curves evenly spaced in Bark, weighted for equal loudness."""
    low, high = settings.band
    hz = np.fft.rfftfreq(transform_size(settings.window), 1 / settings.rate)[:, None]
    centres = 6 * np.linspace(np.arcsinh(low / 600), np.arcsinh(high / 600), settings.filters + 2)
    above = 6 * np.arcsinh(hz / 600) - centres[1:-1]
    masking = 10 ** np.minimum(0, np.minimum(above + 0.5, -2.5 * (above - 0.5)))
    masking *= (above >= -2.5) & (above <= 1.3) & (hz >= low) & (hz <= high)
    w2 = (2 * np.pi * 600 * np.sinh(centres[1:-1] / 6)) ** 2
    loudness = (w2 + 56.8e6) * w2**2 / ((w2 + 6.3e6) ** 2 * (w2 + 0.38e9))
    weights: Array = (masking * loudness).astype(np.float32)
    return weights


def levinson(lags: DeviceArray, xp: Any = np) -> tuple[DeviceArray, DeviceArray]:
    """Solve equation 3.7, ŝ(n) = Σ aₖ s(n − k), for each row of (T, p + 1) autocorrelations.

    Returns a₁ … aₚ, (T, p), and the power of the prediction error, (T,).
    """
    r = xp.ascontiguousarray(lags.T)
    a = xp.zeros((len(r) - 1, len(lags)))
    error = r[0] * (1 + 1e-10)
    for m in range(len(a)):
        a[m] = (r[m + 1] - (a[:m] * r[m:0:-1]).sum(axis=0)) / error
        a[:m] -= a[m] * a[:m][::-1]
        error *= 1 - a[m] * a[m]
    return a.T, error


def all_pole_cepstra(
    predictors: DeviceArray, error: DeviceArray, count: int, xp: Any = np
) -> DeviceArray:
    """Equation 3.8, corrected: cₙ = aₙ + Σₖ (k / n) cₖ aₙ₋ₖ, with aⱼ = 0 past the order.

    c₀ is the log of the prediction error. (T, p) and (T,) to (T, count).
    """
    a = xp.zeros((count, len(error)))
    a[1 : 1 + predictors.shape[1]] = predictors.T[: count - 1]
    weighted = xp.zeros_like(a)  # Row n is n × cₙ.
    for n in range(1, count):
        weighted[n] = n * a[n] + (weighted[1:n] * a[n - 1 : 0 : -1]).sum(axis=0)
    weighted[0] = xp.log(error)
    return weighted.T / xp.maximum(xp.arange(count), 1)


def lag_cosines(points: int, order: int) -> Array:
    """(points, order + 1): from a power spectrum on 0 to π, ends included, to autocorrelations."""
    cosines = np.cos(np.linspace(0, np.pi, points)[:, None] * np.arange(order + 1)) / (points - 1)
    cosines[[0, -1]] /= 2
    return cosines
