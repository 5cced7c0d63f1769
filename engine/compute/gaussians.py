"""Log densities and statistics of frames under diagonal Gaussians, on any device (§9.2).

A component's log density is linear in [1, x, x²], so a tile of them is one matrix product with
the mixture's `Projection`. The whole frames × components matrix never exists. This module is the
only interface to the kernels.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import numpy as np

from engine.compute.device import Device
from engine.compute.kernels import bounds, cpu, gpu
from engine.compute.segments import Segments, joined
from engine.core.arrays import Array, DeviceArray

_SUMMED_CHUNK = 6400
"""The frames that one thread sums in float32, before they are added to the float64 totals."""
_CHUNK, _UNPRUNED_CHUNK = 1440, 5120
_MOST_UNPRUNED = 80
"""With so few components, finding the likely ones takes longer than computing them all."""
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

    def sums_shape(self, order: int) -> tuple[int, int]:
        return self.components, 1 + order * (self.terms // 2)

    def check(self, frames: DeviceArray) -> None:
        """The kernels do not check bounds, so a wrong shape must be refused here."""
        if frames.ndim != 2 or 1 + 2 * frames.shape[1] != self.terms:
            raise ValueError(f"{frames.shape} frames, {self.terms // 2}-dimensional mixture")


def accumulate(
    pieces: Iterable[DeviceArray], projection: Projection, device: Device, *, order: int
) -> tuple[Array, float]:
    """Σₜ p(component | xₜ)·[1, xₜ, xₜ²] up to `order`, a row a component, and Σₜ log p(xₜ).

    The sums are over all the pieces of frames. A GPU is waited for only after the last.
    """
    shape = projection.sums_shape(order)
    both = device.xp.zeros(shape[0] * shape[1] + 1)  # One array, for one transfer.
    sums, total = both[:-1].reshape(1, *shape), both[-1:]
    for frames in pieces:
        projection.check(frames)
        if device.is_cpu:
            piece_sums, piece_total = _accumulate_on_cores(frames, projection, order, device)
            sums += piece_sums
            total += piece_total
        else:
            whole = Segments.of([frames], device)
            total += gpu.e_step(frames, projection.values, whole, sums=sums).sum(dtype=np.float64)
    both = device.get(both)
    return both[:-1].reshape(shape), float(both[-1])


def accumulate_each(
    recordings: Sequence[Array], projection: Projection, device: Device, *, order: int
) -> Iterator[tuple[Array, float]]:
    """What `accumulate` gives for each recording, with the sums in float32."""
    shape = projection.sums_shape(order)
    for run in device.runs(len(recordings), shape[0] * shape[1]):
        projection.check(frames := joined(recordings[run]))
        segments = Segments.of(recordings[run], device)
        if device.is_cpu:
            for piece in segments.split(frames):
                sums, total = _accumulate_on_cores(piece, projection, order, device)
                yield sums.astype(np.float32), total
        else:
            sums = device.xp.zeros((len(segments), *shape))
            likelihoods = device.get(gpu.e_step(frames, projection.values, segments, sums=sums))
            totals = [float(piece.sum(dtype=np.float64)) for piece in segments.split(likelihoods)]
            yield from zip(map(np.copy, device.get(sums.astype(np.float32))), totals, strict=True)


def log_likelihoods(frames: DeviceArray, projection: Projection, device: Device) -> Array:
    """(frames,) log p(xₜ)."""
    projection.check(frames)
    if not device.is_cpu:
        return device.get(gpu.e_step(frames, projection.values, Segments.of([frames], device)))
    if projection.components <= _MOST_UNPRUNED:
        unpruned = partial(cpu.unpruned_log_likelihoods, mixture=projection.values)
        return _map_chunks(unpruned, frames, device, _UNPRUNED_CHUNK)
    return _map_chunks(lambda chunk: _e_step(chunk, projection), frames, device)


def expect(
    recordings: Sequence[DeviceArray], projection: Projection, tables: DeviceArray, device: Device
) -> list[Array]:
    """Each recording's (frames, K) Σᵢ p(i | xₜ)·tableᵢ, from (recordings, components, K) tables."""
    projection.check(frames := joined(recordings))
    if tables.shape[:2] != (len(recordings), projection.components):
        raise ValueError(f"{tables.shape} tables for {len(recordings)} recordings")
    if device.is_cpu:
        pairs = zip(recordings, tables, strict=True)
        return [_expect_on_cores(piece, projection, table, device) for piece, table in pairs]
    segments = Segments.of(recordings, device)
    tables = device.xp.ascontiguousarray(device.put(tables), dtype=np.float32)
    expected = device.xp.zeros((len(frames), tables.shape[2]), np.float32)
    gpu.e_step(frames, projection.values, segments, tables=tables, expected=expected)
    return segments.split(device.get(expected))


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
    recordings: Sequence[Array],
    shortlists: Sequence[Array],
    shifts: DeviceArray,
    models: tuple[DeviceArray, DeviceArray, DeviceArray],
    device: Device,
) -> Array:
    """(recordings, models) Σₜ log p(xₜ) over each frame's shortlist, with the means shifted.

    `shifts` is (recordings or 1, components, D). `models` is the means and 1/2σ², each
    (components, models, D), and the log of weight over normaliser, (components, models).
    """
    if device.is_cpu:
        jobs = zip(recordings, shortlists, cycle(shifts))
        return np.stack([cpu.shortlisted(*job, *models) for job in jobs])
    segments = Segments.of(recordings, device)
    frames = device.put(np.ascontiguousarray(joined(recordings), np.float32))
    shortlist = device.put(np.ascontiguousarray(joined(shortlists), np.int32))
    likelihoods = gpu.shortlisted(frames, shortlist, device.put(shifts), models, segments)
    return device.get(segments.sums(likelihoods))


def _accumulate_on_cores(
    frames: Array, projection: Projection, order: int, device: Device
) -> tuple[Array, float]:
    shape = projection.sums_shape(order)

    def of_chunk(chunk: Array) -> tuple[Array, float]:
        sums = bounds.padded_zeros(*shape)
        likelihoods = _e_step(chunk, projection, sums=sums)
        return sums[:, : shape[1]], float(likelihoods.sum(dtype=np.float64))

    sums, total = np.zeros(shape), 0.0
    for chunk_sums, chunk_total in device.map(of_chunk, _chunks(frames, _SUMMED_CHUNK)):
        sums += chunk_sums
        total += chunk_total
    return sums, total


def _expect_on_cores(frames: Array, projection: Projection, table: Array, device: Device) -> Array:
    padded, width = bounds.padded_zeros(*table.shape), table.shape[1]
    padded[:, :width] = table

    def of_chunk(chunk: Array) -> Array:
        expected = bounds.padded_zeros(len(chunk), width)
        _e_step(chunk, projection, table=padded, expected=expected)
        return expected[:, :width]

    return _map_chunks(of_chunk, frames, device)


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


def _map_chunks(
    of_chunk: Callable[[Array], Array], frames: Array, device: Device, most: int = _CHUNK
) -> Array:
    return np.concatenate(list(device.map(of_chunk, _chunks(frames, most))))


def _chunks(frames: Array, most: int) -> list[Array]:
    """Nearly equal chunks, one or an even number, whose bounds do not depend on the threads."""
    count = 1 if len(frames) <= most else 2 * -(-len(frames) // (2 * most))
    return np.array_split(np.ascontiguousarray(frames, np.float32), count)
