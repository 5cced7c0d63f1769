"""A recipe's settings for HLDA (§12.2), and fitting it on a fold.

The mathematics is in `engine.gmm.hlda`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from engine.frontend.settings import FrontEnd
from engine.gmm import em
from engine.gmm.hlda import ClassCovariances, Hlda
from engine.systems.acoustic.feature_space import FeatureSpace
from engine.systems.acoustic.mixture_training import affordable_size, sample_frames
from engine.systems.protocol import UNUSABLE, SettingProblem, Strength
from engine.systems.training_set import Pool, shared

_MAX_FEATURES = 200
_MAX_FRAMES = 250_000


@dataclass(frozen=True, kw_only=True)
class HldaSettings:
    """A recipe's `[hlda]` table."""

    enabled: bool = False
    dimensions: Annotated[int, Field(ge=1, le=_MAX_FEATURES)] | Literal["auto"] = "auto"
    """`auto` keeps three quarters of the front end's."""
    components: Annotated[int, Field(ge=2, le=512)] = 128
    """The classes are the components of a mixture, so they need no label."""
    smoothing: Strength = 100.0
    iterations: Annotated[int, Field(ge=0, le=200)] = 20

    def setting_problems(self, front_end: FrontEnd) -> Iterator[SettingProblem]:
        if not self.enabled:
            return
        features = front_end.dimensions
        if features > _MAX_FEATURES:
            reason = (
                f"it holds a full covariance for each class, of at most {_MAX_FEATURES} features, "
                f"and the front end gives {features}"
            )
            yield SettingProblem("hlda.enabled", True, False, reason, UNUSABLE)
        elif self.dimensions != "auto" and self.dimensions > features:
            reason = f"it is the number of dimensions to keep, and the front end gives {features}"
            yield SettingProblem("hlda.dimensions", self.dimensions, "auto", reason)

    def fit(self, pool: Pool, space: FeatureSpace) -> FeatureSpace:
        """The space with a projection fitted to its frames, if this is enabled."""
        return replace(space, hlda=_fit_projection(pool, self, space)) if self.enabled else space


@shared
def _fit_projection(pool: Pool, settings: HldaSettings, space: FeatureSpace) -> Hlda:
    """Train a mixture, and give each frame the class of its likeliest component."""
    rng, scheduler = np.random.default_rng(pool.seed), pool.scheduler
    frames = sample_frames(pool.speech, space, None, scheduler, _MAX_FRAMES, rng)
    size = affordable_size(settings.components, len(frames))
    mixture = em.train(
        frames, size, initialisation="k-means", iterations=2, rng=rng, device=scheduler.device
    )
    classes = ClassCovariances.of(frames.class_moments(mixture), settings.smoothing)
    kept = settings.dimensions
    if kept == "auto":
        kept = -(-3 * space.front_end.dimensions // 4)
    return Hlda.fit(classes, kept, settings.iterations)
