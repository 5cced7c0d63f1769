"""Frames against diagonal Gaussians, a tile at a time (§9.2).

A component's log density is linear in [1, x, x²], so a tile of them is one matrix product with
the mixture's `Projection`. The whole frames × components matrix never exists.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.compute.device import Device
from engine.compute.kernels import bounds, cpu, gpu
from engine.core.arrays import Array, DeviceArray

_SUMMED_RUN = 6400
"""Frames summed in float32 before they join the float64 totals. One run is one thread's task."""
_RUN = 1440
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
        """The kernels index without bounds."""
        if frames.ndim != 2 or 1 + 2 * frames.shape[1] != self.terms:
            raise ValueError(f"{frames.shape} frames, {self.terms // 2}-dimensional mixture")


def accumulate(
    frames: DeviceArray, projection: Projection, device: Device, *, order: int
) -> tuple[Array, float]:
    """Σₜ p(component | xₜ)·[1, xₜ, xₜ²] up to `order`, a row a component, and Σₜ log p(xₜ)."""
    projection.check(frames)
    shape = (projection.components, 1 + order * frames.shape[1])
    if not device.is_cpu:
        sums, likelihoods = gpu.weigh(frames, projection.values, shape[1], device)
        return device.get(sums), float(likelihoods.sum(dtype=np.float64))

    def of_run(run: Array) -> tuple[Array, float]:
        sums = bounds.rows_of_vectors(*shape)
        likelihoods = _weigh(run, projection, sums=sums)
        return sums[:, : shape[1]], float(likelihoods.sum(dtype=np.float64))

    sums, total = np.zeros(shape), 0.0
    for run_sums, run_total in device.map(of_run, _runs(frames, _SUMMED_RUN)):
        sums += run_sums
        total += run_total
    return sums, total


def log_likelihoods(frames: DeviceArray, projection: Projection, device: Device) -> Array:
    """(frames,) log p(xₜ)."""
    projection.check(frames)
    if not device.is_cpu:
        return device.get(gpu.weigh(frames, projection.values, 0, device)[1])
    return _joined(lambda run: _weigh(run, projection), frames, device)


def expect(frames: DeviceArray, projection: Projection, values: Array, device: Device) -> Array:
    """(frames, K) Σᵢ p(i | xₜ)·valuesᵢ, for (components, K) values."""
    projection.check(frames)
    table = np.ascontiguousarray(values, np.float32).reshape(projection.components, -1)
    if not device.is_cpu:
        return device.get(gpu.expect(frames, projection.values, device.put(table), device))
    padded, width = bounds.rows_of_vectors(*table.shape), table.shape[1]
    padded[:, :width] = table

    def of_run(run: Array) -> Array:
        expected = bounds.rows_of_vectors(len(run), width)
        _weigh(run, projection, table=padded, expected=expected)
        return expected[:, :width]

    return _joined(of_run, frames, device)


def best(frames: DeviceArray, projection: Projection, count: int, device: Device) -> Array:
    """(frames, count) int32: each frame's likeliest components, best first."""
    projection.check(frames)
    count = min(count, projection.components)
    if not device.is_cpu:
        return device.get(gpu.best(frames, projection.values, count, device))

    def of_run(run: Array) -> Array:
        chosen = np.zeros((len(run), count), np.int32)
        cpu.best(run, projection.values, bounds.tile_for(projection.values), chosen)
        return chosen

    return _joined(of_run, frames, device)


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
    given = map(device.put, (frames, shortlist, shift))
    return device.get(gpu.shortlisted(*given, *models, device=device))


def _weigh(
    run: Array,
    projection: Projection,
    *,
    sums: Array = _UNUSED,
    table: Array = _UNUSED,
    expected: Array = _UNUSED,
) -> Array:
    packed, likelihoods = projection.values, np.empty(len(run), np.float32)
    cpu.weigh(run, packed, bounds.tile_for(packed), likelihoods, sums, table, expected)
    return likelihoods


def _joined(of_run: Callable[[Array], Array], frames: Array, device: Device) -> Array:
    return np.concatenate(list(device.map(of_run, _runs(frames, _RUN))))


def _runs(frames: Array, most: int) -> list[Array]:
    """Nearly equal runs, one or an even number, whose bounds do not depend on the threads."""
    count = 1 if len(frames) <= most else 2 * -(-len(frames) // (2 * most))
    return np.array_split(np.ascontiguousarray(frames, np.float32), count)
