"""Training frames in pieces, which need not fit in memory or be on this machine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from engine.compute.device import Device
from engine.compute.spill import SpillCache
from engine.core.arrays import Array, DeviceArray
from engine.gmm.hlda import class_moments
from engine.gmm.mixture import Gmm, Statistics

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class _Shard:
    """A loader of some frames. A Dask worker is sent the loader, never the frames."""

    load: Callable[[Device], Array]
    size: int
    cache: SpillCache[DeviceArray]
    key: int

    def frames(self, device: Device) -> DeviceArray:
        if self.key not in self.cache:
            self.cache.put(self.key, self.load(device), device)
        return self.cache[self.key]


@dataclass(frozen=True, eq=False)
class Shards:
    """Training frames. Shards' statistics are added in order, so a cluster gives the same sums."""

    shards: Sequence[_Shard]
    device: Device
    folder: Path | None

    @classmethod
    def of(
        cls,
        loaders: Sequence[tuple[Callable[[Device], Array], int]],
        device: Device,
        folder: Path | None,
    ) -> "Shards":
        """From loaders of (frames, D) arrays, with their lengths. Excess spills to `folder`."""
        cache: SpillCache[DeviceArray] = SpillCache(folder)
        return cls([_Shard(*job, cache, key) for key, job in enumerate(loaders)], device, folder)

    @classmethod
    def of_array(cls, frames: Array, device: Device) -> "Shards":
        return cls.of([(lambda _: frames, len(frames))], replace(device, cluster=None), None)

    def __len__(self) -> int:
        return sum(shard.size for shard in self.shards)

    def statistics(self, gmm: Gmm) -> Statistics:
        if self.device.cluster:
            return reduce(add, self._map(_statistics, gmm))
        return gmm.total_statistics(
            (shard.frames(self.device) for shard in self.shards), self.device
        )

    def class_moments(self, gmm: Gmm) -> Array:
        """For HLDA: the moments of the frames for which each component is the likeliest."""
        return reduce(add, self._map(_class_moments, gmm))

    def subset(self, indices: Array) -> "Shards":
        """The frames at ascending indices."""
        starts = np.cumsum([0, *(shard.size for shard in self.shards[:-1])])
        parts = np.split(indices, np.searchsorted(indices, starts[1:]))
        loaders = [
            (partial(_pick, shard, part - start), len(part))
            for shard, part, start in zip(self.shards, parts, starts, strict=True)
        ]
        return Shards.of(loaders, self.device, self.folder)

    def gather(self) -> Array:
        return np.concatenate(list(self._map(_load)))

    def _map(self, function: Callable[..., T], *shared: Any) -> Iterator[T]:
        if self.device.cluster:
            return self.device.cluster.map(function, self.shards, *shared)
        # One at a time, since each spreads over the cores by itself.
        return (function(shard, self.device, *shared) for shard in self.shards)


def _statistics(shard: _Shard, device: Device, gmm: Gmm) -> Statistics:
    return gmm.statistics(shard.frames(device), device)


def _class_moments(shard: _Shard, device: Device, gmm: Gmm) -> Array:
    frames = shard.frames(device)
    return class_moments(device.get(frames), gmm.best(frames, 1, device)[:, 0], len(gmm))


def _load(shard: _Shard, device: Device) -> Array:
    return shard.load(device)


def _pick(shard: _Shard, rows: Array, device: Device) -> Array:
    frames = shard.frames(device)
    return frames[rows] if isinstance(frames, np.ndarray) else device.get(frames[device.put(rows)])
