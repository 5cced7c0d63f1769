"""Drawing a mixture's training frames from the cache, a shard at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.frontend.settings import FrontEnd
from engine.gmm.shards import Shards
from engine.systems.protocol import Workspace

FramesOf: TypeAlias = Callable[[Speech, Workspace], Array]
"""It may be sent to a worker, so it holds no workspace of its own."""

SHARD_FRAMES = 1 << 16
_SHARD_RECORDINGS = 256


class _Draw(NamedTuple):
    speech: Speech
    size: int
    seed: int


def plain_frames(front_end: FrontEnd, speech: Speech, work: Workspace) -> Array:
    return speech.features(front_end, work.device).frames


def sample_frames(
    counts: dict[Speech, int],
    frames_of: FramesOf,
    most: int,
    rng: np.random.Generator,
    device: Device,
) -> Shards:
    """About `most` frames, or all: the same share of each speech, which has `counts` frames."""
    share = min(1, most / sum(counts.values()))
    groups: list[list[_Draw]] = []
    for speech, count in counts.items():
        if not groups or _size(groups[-1]) >= SHARD_FRAMES or len(groups[-1]) == _SHARD_RECORDINGS:
            groups.append([])
        groups[-1].append(_Draw(speech, int(np.ceil(share * count)), int(rng.integers(2**63))))
    loaders = [(partial(_load, group, frames_of), _size(group)) for group in groups]
    return Shards.of(loaders, device, next(iter(counts)).cache)


def _size(draws: Sequence[_Draw]) -> int:
    return sum(draw.size for draw in draws)


def _load(draws: Sequence[_Draw], frames_of: FramesOf, device: Device) -> Array:
    def take(draw: _Draw) -> Array:
        frames = frames_of(draw.speech, work)
        return frames[np.random.default_rng(draw.seed).permutation(len(frames))[: draw.size]]

    work = Workspace(device)
    return np.concatenate(list(device.map(take, draws)))
