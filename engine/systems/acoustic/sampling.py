"""Sampling a mixture's training frames from the cache, a shard at a time."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.analysis.features import FrameCount
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.frontend.settings import FrontEnd
from engine.gmm.session import SessionSubspace
from engine.gmm.shards import Shards
from engine.systems.acoustic.background_model import compensated_frames

SHARD_FRAMES = 1 << 16
_SHARD_RECORDINGS = 256


class _Draw(NamedTuple):
    speech: Speech
    size: int
    seed: int


def sample_frames(
    speech: Sequence[Speech],
    front_end: FrontEnd,
    session: SessionSubspace | None,
    scheduler: Scheduler,
    *,
    max_frames: int,
    rng: np.random.Generator,
) -> Shards:
    """About `max_frames` frames, or all of them. Each speech gives the same share of its own."""
    counts = scheduler.map(FrameCount(front_end), speech)
    share = min(1, max_frames / sum(counts))
    shards: list[list[_Draw]] = []
    for item, count in zip(speech, counts, strict=True):
        if not shards or _size(shards[-1]) >= SHARD_FRAMES or len(shards[-1]) == _SHARD_RECORDINGS:
            shards.append([])
        shards[-1].append(_Draw(item, int(np.ceil(share * count)), int(rng.integers(2**63))))
    load = partial(_load, front_end, session, scheduler)
    loaders = [(partial(load, draws), _size(draws)) for draws in shards]
    return Shards.of(loaders, scheduler.device, scheduler.runtime.cache)


def _size(draws: Sequence[_Draw]) -> int:
    return sum(draw.size for draw in draws)


def _load(
    front_end: FrontEnd,
    session: SessionSubspace | None,
    scheduler: Scheduler,
    draws: Sequence[_Draw],
    device: Device,
) -> Array:
    """One shard's frames. This may run on a worker."""

    def take(draw: _Draw) -> Array:
        frames = compensated_frames(draw.speech, front_end, session, scheduler.on(device))
        return frames[np.random.default_rng(draw.seed).permutation(len(frames))[: draw.size]]

    return np.concatenate(list(device.map(take, draws)))
