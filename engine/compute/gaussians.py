"""Log densities and statistics of frames under diagonal Gaussians, on any device (§9.2).

A component's log density is linear in [1, x, x²], so a tile of them is one matrix product with
the mixture's `Projection`. The whole frames × components matrix never exists. This module is the
only interface to the kernels.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.compute.device import Device
from engine.compute.kernels import bounds, cpu, gpu
from engine.core.arrays import Array, DeviceArray

_SUMMED_CHUNK = 6400
"""The frames that one thread sums in float32, before they are added to the float64 totals."""
_CHUNK = 1440
_UNUSED = np.empty((0, 0), np.float32)


@dataclass(frozen=True, eq=False)
class Projection:
    """A (1 + 2D, components) matrix, laid out as its device reads it."""

    values: DeviceArray
    terms: int
    components: int

    @classmethod
    def of(cls, matrix: Array, device: Device) -> "Projection":
        if device.is_cpu:
            return cls(bounds.pack(matrix), *matrix.shape)
        return cls(device.put(np.ascontiguousarray(matrix, np.float32)), *matrix.shape)

    def check(self, frames: DeviceArray) -> None:
        """The kernels do not check bounds, so a wrong shape must be refused here."""
        if frames.ndim != 2 or 1 + 2 * frames.shape[1] != self.terms:
            raise ValueError(f"{frames.shape} frames, {self.terms // 2}-dimensional mixture")


def accumulate(
    frames: DeviceArray, projection: Projection, device: Device, *, order: int
) -> tuple[Array, float]:
    """Σₜ p(component | xₜ)·[1, xₜ, xₜ²] up to `order`, a row a component, and Σₜ log p(xₜ)."""
    projection.check(frames)
    shape = (projection.components, 1 + order * frames.shape[1])
    if not device.is_cpu:
        sums, likelihoods = gpu.e_step(frames, projection.values, shape[1], device)
        return device.get(sums), float(likelihoods.sum(dtype=np.float64))

    def of_chunk(chunk: Array) -> tuple[Array, float]:
        sums = bounds.padded_zeros(*shape)
        likelihoods = _e_step(chunk, projection, sums=sums)
        return sums[:, : shape[1]], float(likelihoods.sum(dtype=np.float64))

    sums, total = np.zeros(shape), 0.0
    for chunk_sums, chunk_total in device.map(of_chunk, _chunks(frames, _SUMMED_CHUNK)):
        sums += chunk_sums
        total += chunk_total
    return sums, total


def log_likelihoods(frames: DeviceArray, projection: Projection, device: Device) -> Array:
    """(frames,) log p(xₜ)."""
    projection.check(frames)
    if not device.is_cpu:
        return device.get(gpu.e_step(frames, projection.values, 0, device)[1])
    return _map_chunks(lambda chunk: _e_step(chunk, projection), frames, device)


def expect(frames: DeviceArray, projection: Projection, values: Array, device: Device) -> Array:
    """(frames, K) Σᵢ p(i | xₜ)·valuesᵢ, for (components, K) values."""
    projection.check(frames)
    table = np.ascontiguousarray(values, np.float32).reshape(projection.components, -1)
    if not device.is_cpu:
        return device.get(gpu.expect(frames, projection.values, device.put(table), device))
    padded, width = bounds.padded_zeros(*table.shape), table.shape[1]
    padded[:, :width] = table

    def of_chunk(chunk: Array) -> Array:
        expected = bounds.padded_zeros(len(chunk), width)
        _e_step(chunk, projection, table=padded, expected=expected)
        return expected[:, :width]

    return _map_chunks(of_chunk, frames, device)


def best(frames: DeviceArray, projection: Projection, count: int, device: Device) -> Array:
    """(frames, count) int32: each frame's likeliest components, best first."""
    projection.check(frames)
    count = min(count, projection.components)
    if not device.is_cpu:
        return device.get(gpu.best(frames, projection.values, count, device))

    def of_chunk(chunk: Array) -> Array:
        chosen = np.zeros((len(chunk), count), np.int32)
        cpu.best(chunk, projection.values, bounds.tile_for(projection.values), chosen)
        return chosen

    return _map_chunks(of_chunk, frames, device)


def shortlisted(
    frames: DeviceArray,
    shortlist: Array,
    shift: Array,
    models: tuple[DeviceArray, DeviceArray, DeviceArray],
    device: Device,
) -> Array:
    """(models,) Σₜ log p(xₜ) over each frame's shortlist, with all means moved by `shift`.

    `models` is the means and 1/2σ², each (components, models, D), and the log of weight over
    normaliser, (components, models).
    """
    if device.is_cpu:
        return cpu.shortlisted(frames, shortlist, shift, *models)
    on_device = map(device.put, (frames, shortlist, shift))
    return device.get(gpu.shortlisted(*on_device, *models, device=device))


def _e_step(
    chunk: Array,
    projection: Projection,
    *,
    sums: Array = _UNUSED,
    table: Array = _UNUSED,
    expected: Array = _UNUSED,
) -> Array:
    packed, likelihoods = projection.values, np.empty(len(chunk), np.float32)
    cpu.e_step(chunk, packed, bounds.tile_for(packed), likelihoods, sums, table, expected)
    return likelihoods


def _map_chunks(of_chunk: Callable[[Array], Array], frames: Array, device: Device) -> Array:
    return np.concatenate(list(device.map(of_chunk, _chunks(frames, _CHUNK))))


def _chunks(frames: Array, most: int) -> list[Array]:
    """Nearly equal chunks, one or an even number, whose bounds do not depend on the threads."""
    count = 1 if len(frames) <= most else 2 * -(-len(frames) // (2 * most))
    return np.array_split(np.ascontiguousarray(frames, np.float32), count)
