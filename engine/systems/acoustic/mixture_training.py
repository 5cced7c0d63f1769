"""Training background models and other mixtures, sized to a fold's speech."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Annotated, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from engine.analysis.features import FrameCount
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.corpus.recording import Sex
from engine.frontend import features
from engine.frontend.settings import FrontEnd
from engine.gmm import em
from engine.gmm.mixture import Gmm, concatenate
from engine.gmm.session import SessionSubspace
from engine.gmm.shards import Shards
from engine.systems.acoustic.background_model import BackgroundModel, compensated_frames
from engine.systems.acoustic.feature_space import FeatureSpace
from engine.systems.protocol import SettingProblem
from engine.systems.training_set import Pool, TrainingSet, of_sex, shared

Components: TypeAlias = Annotated[int, Field(ge=1, le=24_576)] | Literal["auto"]

MIN_FRAMES = 20
"""The fewest training frames that a mixture needs for each component."""
MAX_COMPONENTS = 65_536
_MAX_AUTO_COMPONENTS = 2048
_FRAMES_ALWAYS_USED = 50_000
_MIN_SPEECH_SHARE = 0.1
"""Until frames are counted, advice assumes that at least this share of them is speech."""
SHARD_FRAMES = 1 << 16
_SHARD_RECORDINGS = 256


@dataclass(frozen=True, kw_only=True)
class BackgroundSettings:
    """A recipe's `[background]` table."""

    model: Literal["ubm", "mlm"] = "ubm"
    components: Components = "auto"
    scale: Annotated[float, Field(gt=0, le=64)] = 1.0
    """`auto` is the power of two nearest to scale · √(3 · frames)."""
    initialisation: em.Initialisation = "k-means"
    iterations: Annotated[int, Field(ge=0, le=200)] = 4
    sample: Annotated[int, Field(ge=MIN_FRAMES)] = 300
    """The most frames that EM uses for each component."""
    gender_dependent: bool = False


@shared
def fit_ubm(
    pool: Pool, settings: BackgroundSettings, space: FeatureSpace, sex: Sex | None
) -> BackgroundModel:
    """A universal background model: one mixture of all the speech of a sex, or of everyone."""
    groups = [of_sex(pool.speech, sex)]
    (ubm,) = train_mixtures(groups, settings.components, settings, space, pool)
    return BackgroundModel.over(space, ubm)


@shared
def fit_mlm(
    training: TrainingSet, settings: BackgroundSettings, space: FeatureSpace
) -> BackgroundModel:
    """A multi-language model (equation 5.31): one mixture for each label, concatenated."""
    groups = training.by_label()
    mixtures = train_mixtures(groups, settings.components, settings, space, training.pool)
    return BackgroundModel.over(space, concatenate(mixtures))


def train_mixtures(
    groups: Sequence[Sequence[Speech]],
    size: Components,
    settings: BackgroundSettings,
    space: FeatureSpace,
    pool: Pool,
    session: SessionSubspace | None = None,
) -> list[Gmm]:
    """A mixture of `size` components for each group, on frames compensated by `session`.

    The pool gives only the scheduler, the seed and the checkpoints.
    """
    counts = _frame_counts(groups, space.front_end, pool.scheduler)
    if size == "auto":
        target = max(settings.scale * np.sqrt(3 * np.mean(counts)), 1)
        limit = min(_MAX_AUTO_COMPONENTS, max(1, _largest_size(counts) // 4))
        size = min(2 ** round(np.log2(target)), 2 ** int(np.log2(limit)))
    max_frames = max(settings.sample * size, _FRAMES_ALWAYS_USED)
    transforms = hashlib.sha256()
    subspace = [session.ubm.matrix, session.loadings] if session else []
    for array in space.fitted_arrays() + subspace:
        transforms.update(array.tobytes())
    mixtures = []
    for group in groups:
        # Everything that decides the mixture. The device and its threads change only the rounding.
        key = (
            (version("isogloss"), np.__version__, features.VERSION),
            (settings, space.front_end, size, pool.seed, transforms.hexdigest()),
            [(item.digest, item.span, *item.alteration) for item in group],
        )
        rng = np.random.default_rng(pool.seed)
        mixture = em.train(
            sample_frames(group, space, session, pool.scheduler, max_frames, rng),
            size,
            initialisation=settings.initialisation,
            iterations=settings.iterations,
            rng=rng,
            device=pool.scheduler.device,
            state=pool.checkpoints.read(key),
            keep=partial(pool.checkpoints.write, key),
        )
        mixtures.append(mixture)
    return mixtures


def affordable_size(components: int, frames: int) -> int:
    """Fewer components than were asked for, if the frames are too few for them."""
    return min(components, _largest_size([frames]))


def too_many_components(
    setting: str,
    size: Components,
    groups: Sequence[Sequence[Speech]],
    front_end: FrontEnd,
    scheduler: Scheduler,
    *,
    measured: bool,
) -> Iterator[SettingProblem]:
    """Until the frames are counted, `auto` is the only size that is sure to fit."""
    if size == "auto":
        return
    if measured:
        counts = [count for count in _frame_counts(groups, front_end, scheduler) if count]
    else:
        rate = front_end.rate / front_end.hop
        counts = [math.ceil(rate * sum(item.seconds for item in g)) for g in groups if g]
    if not counts:
        return
    remedy = 2 ** int(np.log2(_largest_size(counts))) if measured else "auto"
    have = f"{min(counts):,} frames of speech" if measured else f"at most {min(counts):,} frames"
    reason = f"each of a mixture's Gaussians needs {MIN_FRAMES} frames, and one mixture has {have}"
    if size * len(counts) > MAX_COMPONENTS:
        reason = f"{len(counts)} mixtures may have at most {MAX_COMPONENTS:,} Gaussians in all"
    if size > _largest_size(counts):
        yield SettingProblem(setting, size, remedy, reason)
    elif not measured and size * MIN_FRAMES > _MIN_SPEECH_SHARE * min(counts):
        reason += ", pauses included"
        yield SettingProblem(setting, size, remedy, reason, "may be too high", certain=False)


def _frame_counts(
    groups: Sequence[Sequence[Speech]], front_end: FrontEnd, scheduler: Scheduler
) -> list[int]:
    return [sum(scheduler.map(FrameCount(front_end), group)) for group in groups]


def _largest_size(counts: Sequence[int]) -> int:
    """The most components that mixtures with these numbers of frames may each have."""
    return max(1, min(min(counts) // MIN_FRAMES, MAX_COMPONENTS // len(counts)))


class _Draw(NamedTuple):
    speech: Speech
    size: int
    seed: int


def sample_frames(
    speech: Sequence[Speech],
    space: FeatureSpace,
    session: SessionSubspace | None,
    scheduler: Scheduler,
    max_frames: int,
    rng: np.random.Generator,
) -> Shards:
    """About `max_frames` frames, or all of them. Each speech gives the same share of its own."""
    counts = scheduler.map(FrameCount(space.front_end), speech)
    share = min(1, max_frames / sum(counts))
    shards: list[list[_Draw]] = [[]]
    for item, count in zip(speech, counts, strict=True):
        if _shard_size(shards[-1]) >= SHARD_FRAMES or len(shards[-1]) == _SHARD_RECORDINGS:
            shards.append([])
        shards[-1].append(_Draw(item, int(np.ceil(share * count)), int(rng.integers(2**63))))
    load = partial(_load_shard, space, session, scheduler)
    loaders = [(partial(load, draws), _shard_size(draws)) for draws in shards]
    return Shards.of(loaders, scheduler.device, scheduler.runtime.cache)


def _shard_size(draws: Sequence[_Draw]) -> int:
    return sum(draw.size for draw in draws)


def _load_shard(
    space: FeatureSpace,
    session: SessionSubspace | None,
    scheduler: Scheduler,
    draws: Sequence[_Draw],
    device: Device,
) -> Array:
    """One shard's frames. This may run on a worker."""

    def take(batch: Sequence[_Draw]) -> Iterator[Array]:
        speech = [draw.speech for draw in batch]
        recordings = compensated_frames(speech, space, session, scheduler.on(device))
        for draw, frames in zip(batch, recordings, strict=True):
            yield frames[np.random.default_rng(draw.seed).permutation(len(frames))[: draw.size]]

    return np.concatenate(list(device.map_batches(take, draws, lambda draw: draw.speech.seconds)))
