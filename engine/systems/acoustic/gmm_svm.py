"""GMM-SVM (§5.5.3): a recording's adapted means, as one supervector, go to linear SVMs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.analysis.speech import Speech
from engine.classifiers.linear import SHORTEST, Linear, svm_duals, unit_length
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.mixture import Gmm
from engine.systems.acoustic.background_model import Acoustics
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.acoustic.supervectors import Supervectors
from engine.systems.protocol import Training, Workspace


def supervectors(shifts: Array, ubm: Gmm) -> Array:
    """φ of equations 5.19 to 5.21, √wᵢ·μᵢ/σᵢ, less the background's, which no SVM can tell."""
    return np.asarray((shifts * np.sqrt(ubm.weights)[:, None]).reshape(len(shifts), -1))


def kl_supervectors(acoustics: Acoustics, training: Training, relevance: float) -> Supervectors:
    def make(speech: Sequence[Speech]) -> Array:
        shifts = acoustics.shifts(speech, training.work, relevance=relevance)
        return supervectors(shifts, acoustics.ubm)

    return Supervectors(make, acoustics.ubm.means.size, ("kl", relevance), acoustics, training)


@stored("supervector-svms")
@dataclass(frozen=True, eq=False)
class SupervectorSvms:
    acoustics: Acoustics
    relevance: float
    unit_length: bool
    svms: Linear

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        shifts = self.acoustics.shifts(speech, work, relevance=self.relevance)
        vectors = supervectors(shifts, self.acoustics.ubm)
        return self.svms.score(unit_length(vectors) if self.unit_length else vectors)


@dataclass(frozen=True, kw_only=True)
class GmmSvm(AcousticSystem):
    relevance: Annotated[float, Field(gt=0, le=1e4)] = 2.0
    cost: Annotated[float, Field(gt=0, le=1e4)] = 10.0
    unit_length: bool = True

    def fit_on(self, acoustics: Acoustics, training: Training) -> SupervectorSvms:
        vectors = kl_supervectors(acoustics, training, self.relevance)
        kernel, lengths = vectors.products(), np.ones((len(training.speech), 1))
        if self.unit_length:
            lengths = np.maximum(np.sqrt(kernel.diagonal()), SHORTEST)[:, None]
            kernel /= lengths
            kernel /= lengths.T
        duals, offsets = svm_duals(kernel, training.truth, len(training.labels), self.cost)
        del kernel
        svms = Linear(vectors.rows().combine(duals / lengths).T, offsets)
        return SupervectorSvms(acoustics, self.relevance, self.unit_length, svms)
