"""Channel normalisation of features (§3.7). Each function maps (T, D) to (T, D) float32."""

import numpy as np
from scipy.special import ndtri

from engine.compute.compiled import compiled
from engine.compute.cuda import launch
from engine.compute.device import ONE_CORE, Device
from engine.core.arrays import Array, DeviceArray
from engine.frontend.framing import KERNELS

_RASTA_SEGMENT, _RASTA_WARM_UP = 256, 1024
"""On a GPU. 0.98 to the power of the warm-up is 1e-9."""
_WARP_PIECE = 4096


def subtract_mean(features: DeviceArray) -> DeviceArray:
    """Cepstral mean normalisation (CMN)."""
    return features - features.mean(axis=0, dtype=np.float64).astype(np.float32)


def standardise(features: DeviceArray) -> DeviceArray:
    """Mean and variance normalisation (MVN). A constant column becomes zero."""
    centred = subtract_mean(features)
    deviations = (centred * centred).mean(axis=0, dtype=np.float64) ** 0.5
    centred /= deviations.clip(1e-4, None).astype(np.float32)
    return centred


def rasta(tracks: DeviceArray, *, rest: DeviceArray, device: Device = ONE_CORE) -> DeviceArray:
    """Equation 3.12, with its numerator centred, so that frame t stays frame t.

    The filter starts as if its input had always been `rest`, (D,). Given the mean there, it
    removes the channel from the first frame on.
    """
    count, columns = len(tracks) + 2, tracks.shape[1]
    padded = device.xp.empty((count + 4, columns), np.float32)
    padded[:4], padded[4:-2], padded[-2:] = rest, tracks, tracks[-1]
    if device.is_cpu:
        return _rasta(padded)[2:]
    out = device.xp.empty((count, columns), np.float32)
    threads, segments = -(-count // _RASTA_SEGMENT) * columns, (_RASTA_SEGMENT, _RASTA_WARM_UP)
    launch(device, KERNELS, "rasta", threads, padded, count, columns, *segments, out)
    return out[2:]


def warp(features: DeviceArray, *, window: int, device: Device = ONE_CORE) -> DeviceArray:
    """Feature warping (equations 3.13 and 3.14): each value's rank as a normal quantile.

    Ranks are taken among the `window` frames centred on the value; near an end, among the
    first or last `window`; in a shorter recording, among all. Ties share their mid-rank.
    """
    window = min(window, len(features))
    quantiles = device.put(ndtri(np.arange(1, 2 * window) / (2 * window)).astype(np.float32))
    features = device.xp.ascontiguousarray(features, dtype=np.float32)
    out = device.xp.empty_like(features)
    if device.is_cpu:
        firsts = range(0, len(out), _WARP_PIECE)
        list(device.map(lambda first: _warp(features, first, window, quantiles, out), firsts))
    else:
        launch(device, KERNELS, "warp", out.size, features, *out.shape, window, quantiles, out)
    return out


@compiled
def _rasta(x: Array) -> Array:
    out = np.empty((len(x) - 4, x.shape[1]), np.float32)
    state = np.zeros(x.shape[1])
    for t in range(len(out)):
        for d in range(x.shape[1]):
            slope = 0.2 * (x[t + 4, d] - x[t, d]) + 0.1 * (x[t + 3, d] - x[t + 1, d])
            state[d] = 0.98 * state[d] + slope
            out[t, d] = state[d]
    return out


@compiled
def _warp(features: Array, first: int, window: int, quantiles: Array, out: Array) -> None:
    """Warp one piece. Counting comparisons vectorises, and so beats keeping the window sorted."""
    count, last = len(features), min(first + _WARP_PIECE, len(features))
    low = max(0, min(first - window // 2, count - window))
    for d in range(features.shape[1]):
        column = features[low : last + window, d].copy()
        for t in range(first, last):
            start = max(0, min(t - window // 2, count - window)) - low
            neighbours, value = column[start : start + window], column[t - low]
            balance = np.int32(0)
            for n in range(window):
                sign = np.int32(neighbours[n] < value) - np.int32(neighbours[n] > value)
                balance = np.int32(balance + sign)
            out[t, d] = quantiles[window - 1 + balance]
