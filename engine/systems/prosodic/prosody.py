"""The prosodic recogniser that §12.2 asks for: syllables' contours, with rhythm and rate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.analysis.conditioning import band
from engine.analysis.prosody import ProsodicAnalysis
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, fit_ridge
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.systems.corpus_checks import require_every_label
from engine.systems.prosodic.syllable_types import (
    MIN_SYLLABLES,
    ProsodicSupervectors,
    learn_supervectors,
)
from engine.systems.protocol import Abstainer, Scorer, Strength, System
from engine.systems.training_set import TrainingSet

_SHAPES_WEIGHT, _SHARES_WEIGHT, _MEASURES_WEIGHT = 1.0, 0.2, 0.6
"""The total variance that each part of the supervector is given."""


@stored("prosody")
@dataclass(frozen=True, eq=False)
class ProsodyScorer(Scorer):
    vectors: ProsodicSupervectors
    linear: Linear

    def inputs(self) -> list[ProsodicAnalysis]:
        return [self.vectors.analysis]

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        return self.linear.score(self.vectors.of(speech, scheduler))


@dataclass(frozen=True, kw_only=True)
class Prosody(System):
    front_end: FrontEnd = field(default_factory=FrontEnd)
    """Only its band counts."""
    types: Annotated[int, Field(ge=1, le=512)] = 96
    """Of syllable. There are fewer where the training speech is too short for them."""
    penalty: Strength = 2.0

    family = "prosodic"

    @property
    def analysis(self) -> ProsodicAnalysis:
        return ProsodicAnalysis(*band(self.front_end))

    def quick_inputs(self) -> list[ProsodicAnalysis]:
        return [self.analysis]

    def check(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[str]:
        analysed = zip(speech, scheduler.map(self.analysis, speech), strict=True)
        usable = [item for item, features in analysed if features.shapes.shape[1] >= MIN_SYLLABLES]
        require_every_label(usable, speech, f"{MIN_SYLLABLES} voiced syllables")
        return []

    def fit(self, training: TrainingSet) -> ProsodyScorer | Abstainer:
        labels, scheduler = len(training.labels), training.scheduler
        if not (supervectors := learn_supervectors(training.pool, self.analysis, self.types)):
            return Abstainer(labels)
        vectors = supervectors.of(training.speech, scheduler)
        if training.lacks_a_label(rows := np.flatnonzero(np.isfinite(vectors[:, 0]))):
            return Abstainer(labels)
        vectors, truth = vectors[rows], training.truth[rows]
        scales = _scales(vectors, supervectors)
        vectors *= scales
        linear = fit_ridge(vectors, truth, labels, penalty=self.penalty, device=scheduler.device)
        return ProsodyScorer(supervectors, Linear(scales[:, None] * linear.weights, linear.offsets))


def _scales(vectors: Array, supervectors: ProsodicSupervectors) -> Array:
    """Standardise each dimension, but for those that hardly vary, and then weight the parts."""
    weights = [_SHAPES_WEIGHT, _SHARES_WEIGHT] * len(supervectors.types) + [_MEASURES_WEIGHT]
    parts = np.split(vectors.var(axis=0), np.cumsum(supervectors.widths)[:-1])
    return np.concatenate(
        [
            np.sqrt(weight / len(variances) / (variances + 0.1 * variances.mean() + 1e-9))
            for weight, variances in zip(weights, parts, strict=True)
        ]
    )
