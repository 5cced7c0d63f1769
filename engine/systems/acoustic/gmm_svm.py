"""GMM-SVM (§5.5.3): a recording's adapted means, as one supervector, go to linear SVMs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import MIN_LENGTH, Linear, svm_duals, unit_length
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.mixture import Gmm
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.acoustic.supervectors import Supervectors
from engine.systems.protocol import Scorer
from engine.systems.training_set import TrainingSet


def supervectors(shifts: Array, ubm: Gmm) -> Array:
    """φ of equations 5.19 to 5.21, √wᵢ·μᵢ/σᵢ, minus the UBM's own, which changes no SVM."""
    return np.asarray((shifts * np.sqrt(ubm.weights)[:, None]).reshape(len(shifts), -1))


@dataclass(frozen=True)
class KlSupervectors(Supervectors):
    """Supervectors whose inner product is the KL-divergence kernel."""

    relevance: float

    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        shifts = self.background.shifts(speech, scheduler, relevance=self.relevance)
        return supervectors(shifts, self.background.ubm)


@stored("supervector-svms")
@dataclass(frozen=True, eq=False)
class SupervectorSvms(Scorer):
    acoustics: BackgroundModel
    relevance: float
    unit_length: bool
    svms: Linear

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        vectors = KlSupervectors(self.acoustics, self.relevance).of(speech, scheduler)
        return self.svms.score(unit_length(vectors) if self.unit_length else vectors)


@dataclass(frozen=True, kw_only=True)
class GmmSvm(AcousticSystem):
    relevance: Annotated[float, Field(gt=0, le=1e4)] = 2.0
    cost: Annotated[float, Field(gt=0, le=1e4)] = 10.0
    unit_length: bool = True

    def fit_under(self, background: BackgroundModel, training: TrainingSet) -> SupervectorSvms:
        vectors = KlSupervectors(background, self.relevance)
        kernel, lengths = vectors.gram(training), np.ones((len(training.speech), 1))
        if self.unit_length:
            lengths = np.maximum(np.sqrt(kernel.diagonal()), MIN_LENGTH)[:, None]
            kernel /= lengths
            kernel /= lengths.T
        duals, offsets = svm_duals(kernel, training.truth, len(training.labels), self.cost)
        del kernel
        rows = vectors.rows(training.speech, training.scheduler)
        svms = Linear(rows.combine(duals / lengths).T, offsets)
        return SupervectorSvms(background, self.relevance, self.unit_length, svms)
