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

from engine.analysis.speech import Speech
from engine.frontend import features
from engine.frontend.settings import FrontEnd
from engine.gmm import em
from engine.gmm.mixture import Gmm, concatenate
from engine.gmm.session import SessionSubspace
from engine.systems.acoustic.background_model import Acoustics, frame_counts
from engine.systems.acoustic.sampling import FramesOf, plain_frames, sample_frames
from engine.systems.misfit import Misfit
from engine.systems.protocol import Training, Workspace

Components: TypeAlias = Annotated[int, Field(ge=1, le=24_576)] | Literal["auto"]

LEAST_FRAMES = 20
"""The fewest frames a component that a mixture is trained on."""
MOST_COMPONENTS = 65_536
_MOST_AUTO_COMPONENTS = 2048
_FRAMES_ALWAYS_USED = 50_000
_LEAST_SPEECH = 0.1
"""The share of the frames that advice counts on being speech, before they are measured."""


@dataclass(frozen=True, kw_only=True)
class Background:
    model: Literal["ubm", "mlm"] = "ubm"
    components: Components = "auto"
    scale: Annotated[float, Field(gt=0, le=64)] = 1.0
    """`auto` is the power of two nearest to scale · √(3 · frames)."""
    initialisation: em.Initialisation = "k-means"
    iterations: Annotated[int, Field(ge=0, le=200)] = 4
    sample: Annotated[int, Field(ge=LEAST_FRAMES)] = 300
    """The most frames a component that EM looks at."""
    gender_dependent: bool = False


@dataclass(frozen=True, eq=False)
class MixtureTrainer:
    settings: Background
    front_end: FrontEnd
    training: Training
    session: SessionSubspace | None = None
    """To take out of the frames first."""

    def background(self, pool: Sequence[Speech]) -> Gmm:
        """A UBM of the pool, which reads no label, or an MLM of the training speech (5.31)."""
        if self.settings.model == "ubm":
            return self.mixtures([pool], self.settings.components)[0]
        return concatenate(self.mixtures(self.training.by_label(), self.settings.components))

    def mixtures(self, groups: Sequence[Sequence[Speech]], size: Components) -> list[Gmm]:
        """One for each group, of `size` components."""
        counts = [sum(frame_counts(g, self.front_end, self.training.work)) for g in groups]
        if size == "auto":
            aim = max(self.settings.scale * np.sqrt(3 * np.mean(counts)), 1)
            most = min(_MOST_AUTO_COMPONENTS, max(1, _most(counts) // 4))
            size = min(2 ** round(np.log2(aim)), 2 ** int(np.log2(most)))
        return [self._train(group, size) for group in groups]

    def _train(self, speech: Sequence[Speech], components: int) -> Gmm:
        work, rng = self.training.work, np.random.default_rng(self.training.seed)
        counts = dict(zip(speech, frame_counts(speech, self.front_end, work), strict=True))
        most = max(self.settings.sample * components, _FRAMES_ALWAYS_USED)
        checkpoints, inputs = self.training.checkpoints, self._inputs(speech, components)
        return em.train(
            sample_frames(counts, self._frames_of(), most, rng, work.device),
            components,
            initialisation=self.settings.initialisation,
            iterations=self.settings.iterations,
            rng=rng,
            device=work.device,
            state=checkpoints.read(inputs),
            keep=partial(checkpoints.write, inputs),
        )

    def _frames_of(self) -> FramesOf:
        if self.session:
            return Acoustics(self.front_end, self.session.ubm, self.session).frames
        return partial(plain_frames, self.front_end)

    def _inputs(self, speech: Sequence[Speech], components: int) -> object:
        """All that decides a mixture. The device and its threads change only the rounding."""
        subspace = hashlib.sha256()
        if session := self.session:
            for array in (session.ubm.matrix, session.loadings):
                subspace.update(array.tobytes())
        return (
            (version("isogloss"), np.__version__, features.VERSION),
            (self.settings, self.front_end, components, self.training.seed, subspace.hexdigest()),
            [(one.digest, one.span) for one in speech],
        )


def too_many_components(
    setting: str,
    size: Components,
    groups: Sequence[Sequence[Speech]],
    front_end: FrontEnd,
    work: Workspace,
    *,
    measured: bool,
) -> Iterator[Misfit]:
    """Until the frames are counted, `auto` is the only size that is sure to fit."""
    if size == "auto":
        return
    if measured:
        counts = [count for g in groups if (count := sum(frame_counts(g, front_end, work)))]
    else:
        rate = front_end.rate / front_end.hop
        counts = [math.ceil(rate * sum(one.seconds for one in g)) for g in groups if g]
    if not counts:
        return
    remedy = 2 ** int(np.log2(_most(counts))) if measured else "auto"
    have = f"{min(counts):,} frames of speech" if measured else f"at most {min(counts):,} frames"
    reason = (
        f"each of a mixture's Gaussians needs {LEAST_FRAMES} frames, and one mixture has {have}"
    )
    if size * len(counts) > MOST_COMPONENTS:
        reason = f"{len(counts)} mixtures may have at most {MOST_COMPONENTS:,} Gaussians in all"
    if size > _most(counts):
        yield Misfit(setting, size, remedy, reason)
    elif not measured and size * LEAST_FRAMES > _LEAST_SPEECH * min(counts):
        yield Misfit(setting, size, remedy, f"{reason}, pauses included", "may be too high", False)


def _most(counts: Sequence[int]) -> int:
    return max(1, min(min(counts) // LEAST_FRAMES, MOST_COMPONENTS // len(counts)))
