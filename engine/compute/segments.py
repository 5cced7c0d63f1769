"""Several recordings' frames, end to end in one array, so that one launch serves them all."""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.compute.device import ONE_CORE, Device
from engine.core.arrays import Array, DeviceArray


@dataclass(frozen=True, eq=False)
class Segments:
    """Which rows of such an array belong to each recording, and the device that holds it."""

    lengths: Array
    device: Device = ONE_CORE

    @classmethod
    def of(cls, recordings: Sequence[Sized], device: Device = ONE_CORE) -> "Segments":
        return cls(np.array([len(frames) for frames in recordings], np.int64), device)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    @cached_property
    def owners(self) -> DeviceArray:
        """(rows,) int32: the recording of each row."""
        if len(self) == 1:
            return self.device.xp.zeros(int(self.lengths[0]), np.int32)
        return self.device.put(np.repeat(np.arange(len(self), dtype=np.int32), self.lengths))

    def split(self, rows: Array) -> list[Array]:
        """Views of a host array, one for each recording."""
        return np.split(rows, self.starts[1:])

    def sums(self, rows: DeviceArray) -> DeviceArray:
        """(recordings, columns) float64."""
        if len(self) == 1:
            return rows.sum(axis=0, dtype=np.float64, keepdims=True)
        xp = self.device.xp
        running = xp.pad(rows, ((1, 0), (0, 0))).cumsum(axis=0, dtype=np.float64)
        at_bounds = running[self.device.put(np.r_[self.starts, len(rows)])]
        return at_bounds[1:] - at_bounds[:-1]

    def means(self, rows: DeviceArray) -> DeviceArray:
        """(recordings, columns) float32."""
        return (self.sums(rows) / self.device.put(self.lengths[:, None])).astype(np.float32)

    def to_rows(self, values: DeviceArray) -> DeviceArray:
        """Each recording's values, in a form that broadcasts over its rows."""
        return values if len(self) == 1 else values.take(self.owners, axis=0)

    def padded(self, rows: DeviceArray, before: int, after: int) -> tuple[DeviceArray, DeviceArray]:
        """The rows, with each recording's first repeated `before` times and its last `after`.

        Also (rows,): where the window from `before` to `after` about each row begins in them.
        """
        margin = before + after
        sources = [
            np.arange(start - before, start + length + after).clip(start, start + length - 1)
            for start, length in zip(self.starts, self.lengths, strict=True)
        ]
        windows = self.device.xp.arange(len(rows)) + margin * self.owners
        return rows.take(self.device.put(np.concatenate(sources)), axis=0), windows


def joined(recordings: Sequence[Array]) -> Array:
    """The recordings' rows end to end. A single recording is not copied."""
    return recordings[0] if len(recordings) == 1 else np.concatenate(recordings)


def framewise(function: Callable[[Array], Array], recordings: Sequence[Array]) -> list[Array]:
    """For each recording, the rows of a function that treats every frame by itself."""
    return Segments.of(recordings).split(function(joined(recordings)))
