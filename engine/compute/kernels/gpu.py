"""Gaussian kernels for a GPU: a large matrix product for each tile, then one pass over it.

`matrix` is (1 + 2D, components). Frames that are in host memory are copied a tile at a time.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from engine.compute.cuda import launch
from engine.compute.device import Device
from engine.compute.kernels.cpu import PRUNE_NATS
from engine.core.arrays import DeviceArray

KERNELS = Path(__file__).with_name("gaussians.cu")
_WARP = 32


def e_step(
    frames: DeviceArray, matrix: DeviceArray, width: int, device: Device
) -> tuple[DeviceArray, DeviceArray]:
    """The first `width` columns of Σₜ γ·[1, xₜ, xₜ²] in float64, and each log p(xₜ)."""
    sums = device.xp.zeros((matrix.shape[1], max(width, 1)))
    likelihoods = device.xp.empty(len(frames), np.float32)
    for rows, terms, densities in _tiles(frames, matrix, device):
        arguments = (densities, *densities.shape, PRUNE_NATS, terms, len(matrix), width)
        launch(device, KERNELS, "e_step", _WARP * len(terms), *arguments, sums, likelihoods[rows])
    return sums, likelihoods


def expect(
    frames: DeviceArray, matrix: DeviceArray, table: DeviceArray, device: Device
) -> DeviceArray:
    expected = device.xp.empty((len(frames), table.shape[1]), np.float32)
    for rows, _, densities in _tiles(frames, matrix, device):
        _to_posteriors(densities, device.xp)
        expected[rows] = densities @ table
    return expected


def best(frames: DeviceArray, matrix: DeviceArray, count: int, device: Device) -> DeviceArray:
    xp = device.xp
    chosen = xp.empty((len(frames), count), np.int32)
    for rows, _, densities in _tiles(frames, matrix, device):
        for rank in range(count):
            chosen[rows, rank] = top = densities.argmax(axis=1)
            densities[xp.arange(len(top)), top] = -np.inf
    return chosen


def shortlisted(*arrays: DeviceArray, device: Device) -> DeviceArray:
    frames, shortlist, shift, means, halves, constants = arrays
    totals = device.xp.zeros(means.shape[1])
    step = max(1, device.tile // (shortlist.shape[1] * means[0].size))
    for start in range(0, len(frames), step):
        c = shortlist[start : start + step]
        moved = frames[start : start + step, None] - shift[c]
        values = constants[c] - ((moved[:, :, None] - means[c]) ** 2 * halves[c]).sum(axis=3)
        totals += _to_posteriors(values, device.xp).sum(axis=0, dtype=np.float64)
    return totals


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


def _to_posteriors(densities: DeviceArray, xp: Any) -> DeviceArray:
    """Normalise along axis 1 in place, and return the log of each sum."""
    peaks = densities.max(axis=1, keepdims=True)
    densities -= peaks
    mass = xp.exp(densities, out=densities).sum(axis=1, keepdims=True)
    densities /= mass
    return (peaks + xp.log(mass))[:, 0]
