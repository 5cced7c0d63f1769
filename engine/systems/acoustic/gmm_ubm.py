"""GMM-UBM (§5.4): a mixture for each label, adapted from the background."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.adaptation import AdaptedModels, Parameter, adapt
from engine.gmm.mixture import Gmm
from engine.gmm.session import SessionSubspace
from engine.systems.acoustic.background_model import BackgroundModel, TopComponents
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.protocol import Scorer, Strength
from engine.systems.training_set import TrainingSet


@stored("likelihood-ratios")
@dataclass(frozen=True, eq=False)
class LikelihoodRatios(Scorer):
    """Equation 5.24: the mean log likelihood ratio of each label's mixture to its rival."""

    acoustics: BackgroundModel
    targets: tuple[Gmm, ...]
    rivals: tuple[Gmm, ...]
    """One for each label, or one for all."""
    top: int
    session: SessionSubspace | None

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        device, best = scheduler.device, TopComponents(self.acoustics, self.top)
        models = AdaptedModels([*self.targets, *self.rivals], device)

        def log_likelihoods(batch: Sequence[Speech]) -> Array:
            shifts = None
            if self.session:
                statistics = list(self.acoustics.statistics(batch, scheduler))
                shifts = self.session.shifts(self.session.factors(statistics, device), device)
            frames = self.acoustics.frames(batch, scheduler)
            return models.mean_log_likelihoods(frames, scheduler.get_batch(best, batch), shifts)

        scheduler.map(best, speech)  # All at once, which a cluster can share.
        means = np.stack(scheduler.map_batches(log_likelihoods, speech))
        return np.asarray(means[:, : len(self.targets)] - means[:, len(self.targets) :])


@dataclass(frozen=True, kw_only=True)
class GmmUbm(AcousticSystem):
    pairwise: ClassVar[bool] = False

    relevance: Strength = 16.0
    adapt: Annotated[tuple[Parameter, ...], Field(min_length=1)] = ("means",)
    top: Annotated[int, Field(ge=1, le=4096)] = 5

    def fit_under(self, background: BackgroundModel, training: TrainingSet) -> LikelihoodRatios:
        order = 2 if "variances" in self.adapt else 1
        targets = tuple(
            adapt(
                background.ubm,
                background.total(speech, training.scheduler, order=order),
                relevance=self.relevance,
                parameters=self.adapt,
            )
            for speech in training.by_label()
        )
        session = self.compensation.in_models(background, training)
        return LikelihoodRatios(background, targets, (background.ubm,), self.top, session)
