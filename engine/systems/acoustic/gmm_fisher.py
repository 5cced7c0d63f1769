"""Fisher vectors: how a recording pulls on the background's variances as well as on its means."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, svm_duals
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.mixture import Gmm, Statistics
from engine.systems.acoustic.background_model import Acoustics
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.acoustic.supervectors import Supervectors
from engine.systems.protocol import Training, Workspace

_LENGTHS = (1.0, 0.5**0.5)
"""Of the means' part and the variances', which is the noisier."""


def fisher_vector(ubm: Gmm, statistics: Statistics) -> Array:
    """The log likelihood's gradient, over √count, so that chance moves every entry alike."""
    assert statistics.second is not None
    counts = statistics.counts[:, None]
    squares = statistics.second - (2 * statistics.first - counts * ubm.means) * ubm.means
    gradients = (ubm.offsets(statistics), squares / ubm.variances - counts)
    parts = [(gradient / np.sqrt(counts + 1)).ravel() for gradient in gradients]
    scaled = [n * p / max(np.linalg.norm(p), 1e-12) for n, p in zip(_LENGTHS, parts, strict=True)]
    return np.concatenate(scaled, dtype=np.float32)


@stored("fisher-svms")
@dataclass(frozen=True, eq=False)
class FisherSvms:
    acoustics: Acoustics
    svms: Linear

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        return self.svms.score(_vectors(self.acoustics, speech, work))


@dataclass(frozen=True, kw_only=True)
class GmmFisher(AcousticSystem):
    cost: Annotated[float, Field(gt=0, le=1e4)] = 10.0

    def fit_on(self, acoustics: Acoustics, training: Training) -> FisherSvms:
        make = partial(_vectors, acoustics, work=training.work)
        vectors = Supervectors(make, 2 * acoustics.ubm.means.size, "fisher", acoustics, training)
        duals, offsets = svm_duals(
            vectors.products(), training.truth, len(training.labels), self.cost
        )
        return FisherSvms(acoustics, Linear(vectors.rows().combine(duals).T, offsets))


def _vectors(acoustics: Acoustics, speech: Sequence[Speech], work: Workspace) -> Array:
    statistics = acoustics.statistics(speech, work, order=2)
    return np.stack([fisher_vector(acoustics.ubm, one) for one in statistics])
