"""GMM-UBM (§5.4): a mixture for each label, adapted from the background."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.adaptation import AdaptedModels, Parameter, adapt
from engine.gmm.mixture import Gmm
from engine.gmm.session import SessionSubspace
from engine.systems.acoustic.background_model import Acoustics
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.protocol import Training, Workspace


@stored("likelihood-ratios")
@dataclass(frozen=True, eq=False)
class LikelihoodRatios:
    """Each label's mixture against a rival (equation 5.24), as a mean over frames."""

    acoustics: Acoustics
    targets: tuple[Gmm, ...]
    rivals: tuple[Gmm, ...]
    """One for each label, or one for all."""
    top: int
    session: SessionSubspace | None

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        models = AdaptedModels([*self.targets, *self.rivals], work.device)

        def of(job: tuple[Speech, Array]) -> Array:
            one, shortlist = job
            shift = None
            if self.session:
                statistics = self.acoustics.statistics([one], work)[0]
                shift = self.session.shift(self.session.factors(statistics, work.device))
            return models.mean_log_likelihoods(self.acoustics.frames(one, work), shortlist, shift)

        jobs = zip(speech, self.acoustics.shortlists(speech, work, self.top), strict=True)
        found = np.stack(list(work.device.map(of, jobs)))
        return np.asarray(found[:, : len(self.targets)] - found[:, len(self.targets) :])


@dataclass(frozen=True, kw_only=True)
class GmmUbm(AcousticSystem):
    pairwise: ClassVar[bool] = False

    relevance: Annotated[float, Field(gt=0, le=1e4)] = 16.0
    adapt: Annotated[tuple[Parameter, ...], Field(min_length=1)] = ("means",)
    top: Annotated[int, Field(ge=1, le=4096)] = 5

    def fit_on(self, acoustics: Acoustics, training: Training) -> LikelihoodRatios:
        order = 2 if "variances" in self.adapt else 1
        targets = tuple(
            adapt(
                acoustics.ubm,
                acoustics.total(own, training.work, order=order),
                relevance=self.relevance,
                parameters=self.adapt,
            )
            for own in training.by_label()
        )
        session = self.compensation.in_models(acoustics, training)
        return LikelihoodRatios(acoustics, targets, (acoustics.ubm,), self.top, session)
