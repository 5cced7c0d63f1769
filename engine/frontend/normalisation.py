"""Channel normalisation of features (§3.7). Each function maps (T, D) to (T, D) float32.

Each of the `segments` is normalised by itself. By default the frames are of one recording, on the
CPU.
"""

from functools import partial

import numpy as np
from scipy.special import ndtri

from engine.compute.compiled import compiled
from engine.compute.cuda import launch
from engine.compute.segments import Segments
from engine.core.arrays import Array, DeviceArray
from engine.frontend.framing import KERNELS

_RASTA_PIECE, _RASTA_WARM_UP = 256, 1024
"""On a GPU. 0.98 to the power of the warm-up is 1e-9."""
_WARP_PIECE = 4096


def subtract_mean(features: DeviceArray, segments: Segments | None = None) -> DeviceArray:
    """Cepstral mean normalisation (CMN)."""
    segments = segments or Segments.of([features])
    return features - segments.to_rows(segments.means(features))


def standardise(features: DeviceArray, segments: Segments | None = None) -> DeviceArray:
    """Mean and variance normalisation (MVN). A constant column becomes zero."""
    segments = segments or Segments.of([features])
    centred = subtract_mean(features, segments)
    centred /= segments.to_rows(segments.means(centred * centred).clip(1e-8, None) ** 0.5)
    return centred


def rasta(
    tracks: DeviceArray, *, rest: DeviceArray, segments: Segments | None = None
) -> DeviceArray:
    """Equation 3.12, with its numerator centred, so that frame t stays frame t.

    The filter starts as if its input had always been `rest`, (recordings, D). Given the mean
    there, it removes the channel from the first frame on.
    """
    segments = segments or Segments.of([tracks])
    device, columns = segments.device, tracks.shape[1]
    padded, windows = segments.padded(tracks, 4, 2)
    starts = segments.starts + 6 * np.arange(len(segments))
    padded[device.put(starts[:, None] + np.arange(4))] = rest.reshape(-1, 1, columns)
    count = len(padded) - 4
    restarts = np.zeros(count, np.int32)
    restarts[starts] = 1
    if device.is_cpu:
        out = _rasta(padded, restarts)
    else:
        out = device.xp.empty((count, columns), np.float32)
        threads = -(-count // _RASTA_PIECE) * columns
        inputs = (padded, device.put(restarts), count, columns)
        launch(device, KERNELS, "rasta", threads, *inputs, _RASTA_PIECE, _RASTA_WARM_UP, out)
    return out.take(windows + 2, axis=0)


def warp(features: DeviceArray, *, window: int, segments: Segments | None = None) -> DeviceArray:
    """Feature warping (equations 3.13 and 3.14): each value's rank as a normal quantile.

    Ranks are taken among the `window` frames centred on the value; near an end, among the
    first or last `window`; in a shorter recording, among all. Ties share their mid-rank.
    """
    segments = segments or Segments.of([features])
    device, windows = segments.device, np.minimum(window, segments.lengths)
    quantiles = [ndtri(np.arange(1, 2 * n) / (2 * n)).astype(np.float32) for n in windows]
    features = device.xp.ascontiguousarray(features, dtype=np.float32)
    out = device.xp.empty_like(features)
    if device.is_cpu:
        for each in zip(segments.split(features), quantiles, segments.split(out), strict=True):
            list(device.map(partial(_warp, *each), range(0, len(each[0]), _WARP_PIECE)))
        return out
    layout = np.column_stack(
        [segments.starts, segments.lengths, windows, Segments.of(quantiles).starts]
    )
    tables = map(device.put, (layout, np.concatenate(quantiles)))
    launch(device, KERNELS, "warp", out.size, features, *out.shape, segments.owners, *tables, out)
    return out


@compiled
def _rasta(x: Array, restarts: Array) -> Array:
    out = np.empty((len(x) - 4, x.shape[1]), np.float32)
    state = np.zeros(x.shape[1])
    for t in range(len(out)):
        if restarts[t]:
            state[:] = 0
        for d in range(x.shape[1]):
            slope = 0.2 * (x[t + 4, d] - x[t, d]) + 0.1 * (x[t + 3, d] - x[t + 1, d])
            state[d] = 0.98 * state[d] + slope
            out[t, d] = state[d]
    return out


@compiled
def _warp(features: Array, quantiles: Array, out: Array, first: int) -> None:
    """Warp one piece. Counting comparisons vectorises, and so beats keeping the window sorted."""
    window = (len(quantiles) + 1) // 2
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
