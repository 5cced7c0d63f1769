"""Gaussian kernels for a GPU: a large matrix product for each tile, then one pass over it.

`matrix` is (1 + 2D, components). Frames that are in host memory are copied a tile at a time.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engine.compute.cuda import launch
from engine.compute.device import Device
from engine.compute.kernels.cpu import PRUNE_NATS
from engine.compute.segments import Segments
from engine.core.arrays import DeviceArray

KERNELS = Path(__file__).with_name("gaussians.cu")
_WARP = 32


def e_step(
    frames: DeviceArray,
    matrix: DeviceArray,
    segments: Segments,
    *,
    sums: DeviceArray | None = None,
    tables: DeviceArray | None = None,
    expected: DeviceArray | None = None,
) -> DeviceArray:
    """Each log p(xₜ). Like the CPU's `e_step`, it updates `sums` and `expected` if they are given.

    `sums`, in float64, and `tables` have a (components, K) matrix for each recording.
    """
    device, xp = segments.device, segments.device.xp
    likelihoods = xp.empty(len(frames), np.float32)
    sums = xp.empty((0, 0, 0), np.float64) if sums is None else sums
    if tables is None or expected is None:
        tables = expected = xp.empty((0, 0), np.float32)
    for rows, terms, densities in _tiles(frames, matrix, device):
        tile = (densities, *densities.shape, PRUNE_NATS, segments.owners[rows])
        summing = (terms, len(matrix), sums.shape[2], sums)
        expecting = (tables, expected.shape[1], expected[rows])
        threads = _WARP * len(terms)
        launch(device, KERNELS, "e_step", threads, *tile, *summing, *expecting, likelihoods[rows])
    return likelihoods


def best(frames: DeviceArray, matrix: DeviceArray, count: int, device: Device) -> DeviceArray:
    xp = device.xp
    chosen = xp.empty((len(frames), count), np.int32)
    for rows, _, densities in _tiles(frames, matrix, device):
        for rank in range(count):
            chosen[rows, rank] = top = densities.argmax(axis=1)
            densities[xp.arange(len(top)), top] = -np.inf
    return chosen


def shortlisted(
    frames: DeviceArray,
    shortlist: DeviceArray,
    shifts: DeviceArray,
    models: tuple[DeviceArray, DeviceArray, DeviceArray],
    segments: Segments,
) -> DeviceArray:
    """(frames, models) log likelihoods. `shifts` has one for each recording, or one for all."""
    device, count = segments.device, models[0].shape[1]
    out = device.xp.empty((len(frames), count), np.float32)
    listing = (frames, *frames.shape, shortlist, shortlist.shape[1], segments.owners)
    stride = shifts[0].size if len(shifts) > 1 else 0
    launch(device, KERNELS, "shortlisted", out.size, *listing, shifts, stride, *models, count, out)
    return out


def _tiles(
    frames: DeviceArray, matrix: DeviceArray, device: Device
) -> Iterator[tuple[slice, DeviceArray, DeviceArray]]:
    """Each tile's rows, [1, x, x²] and log(weight × density), in buffers that are reused."""
    xp, dimensions = device.xp, frames.shape[1]
    step = max(1, min(device.tile // max(matrix.shape), len(frames)))
    terms = xp.ones((step, len(matrix)), np.float32)
    densities = xp.empty((step, matrix.shape[1]), np.float32)
    for start in range(0, len(frames), step):
        rows = slice(start, start + step)
        x = device.put(frames[rows])
        terms[: len(x), 1 : 1 + dimensions] = x
        terms[: len(x), 1 + dimensions :] = x * x
        yield rows, terms[: len(x)], xp.matmul(terms[: len(x)], matrix, out=densities[: len(x)])
