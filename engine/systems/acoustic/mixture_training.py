"""Training background models and other mixtures, sized to a fold's speech."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from engine.analysis.features import FrameCount
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.corpus.recording import Sex
from engine.frontend import features
from engine.frontend.settings import FrontEnd
from engine.gmm import em
from engine.gmm.mixture import Gmm, concatenate
from engine.gmm.session import SessionSubspace
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.acoustic.genders import of_sex
from engine.systems.acoustic.sampling import sample_frames
from engine.systems.setting_problem import SettingProblem
from engine.systems.training_set import Pool, Supervised, TrainingSet, Unsupervised

Components: TypeAlias = Annotated[int, Field(ge=1, le=24_576)] | Literal["auto"]

MIN_FRAMES = 20
"""The fewest training frames that a mixture needs for each component."""
MAX_COMPONENTS = 65_536
_MAX_AUTO_COMPONENTS = 2048
_FRAMES_ALWAYS_USED = 50_000
_MIN_SPEECH_SHARE = 0.1
"""Until frames are counted, advice assumes that at least this share of them is speech."""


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


@dataclass(frozen=True)
class Ubm(Unsupervised[BackgroundModel]):
    """A universal background model: one mixture of all the speech of a sex, or of everyone."""

    settings: BackgroundSettings
    front_end: FrontEnd
    sex: Sex | None

    def fit(self, pool: Pool) -> BackgroundModel:
        groups, size = [of_sex(pool.speech, self.sex)], self.settings.components
        (ubm,) = train_mixtures(groups, size, self.settings, self.front_end, pool)
        return BackgroundModel(self.front_end, ubm)


@dataclass(frozen=True)
class Mlm(Supervised[BackgroundModel]):
    """A multi-language model (equation 5.31): one mixture for each label, concatenated."""

    settings: BackgroundSettings
    front_end: FrontEnd

    def fit(self, training: TrainingSet) -> BackgroundModel:
        groups, size = training.by_label(), self.settings.components
        mixtures = train_mixtures(groups, size, self.settings, self.front_end, training.pool)
        return BackgroundModel(self.front_end, concatenate(mixtures))


def train_mixtures(
    groups: Sequence[Sequence[Speech]],
    size: Components,
    settings: BackgroundSettings,
    front_end: FrontEnd,
    pool: Pool,
    session: SessionSubspace | None = None,
) -> list[Gmm]:
    """A mixture of `size` components for each group, on frames compensated by `session`.

    The pool gives only the scheduler, the seed and the checkpoints.
    """
    counts = _frame_counts(groups, front_end, pool.scheduler)
    if size == "auto":
        target = max(settings.scale * np.sqrt(3 * np.mean(counts)), 1)
        limit = min(_MAX_AUTO_COMPONENTS, max(1, _largest_size(counts) // 4))
        size = min(2 ** round(np.log2(target)), 2 ** int(np.log2(limit)))
    max_frames = max(settings.sample * size, _FRAMES_ALWAYS_USED)
    subspace = hashlib.sha256()
    for array in (session.ubm.matrix, session.loadings) if session else ():
        subspace.update(array.tobytes())
    mixtures = []
    for group in groups:
        # Everything that decides the mixture. The device and its threads change only the rounding.
        key = (
            (version("isogloss"), np.__version__, features.VERSION),
            (settings, front_end, size, pool.seed, subspace.hexdigest()),
            [(item.digest, item.span) for item in group],
        )
        rng = np.random.default_rng(pool.seed)
        mixture = em.train(
            sample_frames(
                group, front_end, session, pool.scheduler, max_frames=max_frames, rng=rng
            ),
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
