"""ACCDIST's idea with no transcript: speakers are compared in each of an encoder's own units."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from engine.analysis.encoders.encoder import FRAME_SECONDS
from engine.analysis.phones.alignment import Aligner, PhoneSettings
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, check_kernel_size, fit_ridge
from engine.compute.block_matrix import BlockMatrix
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.phonetics import units
from engine.systems.neural.base import EncoderSystem
from engine.systems.neural.learned_units import LearnedUnits, UnitSupervectors, learn_units
from engine.systems.neural.pooled import PooledFrames, PooledSpace, pooled_space
from engine.systems.neural.stretches import telling_stretches
from engine.systems.neural.word_evidence import WordEvidence
from engine.systems.protocol import Abstainer, Scorer, Strength
from engine.systems.training_set import Pool, TrainingSet, shared


@stored("unit-embedding")
@dataclass(frozen=True, eq=False)
class UnitScorer(Scorer):
    labels: tuple[str, ...]
    units: LearnedUnits
    linear: Linear
    space: PooledSpace
    """It measures novelty, which shows best in the mean that the units leave out."""
    aligner: Aligner
    """It only names the words in explanations. No score depends on it."""

    def inputs(self) -> list[PooledFrames]:
        return [self.space.pooler]

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        vectors = UnitSupervectors(self.units)

        def scores(item: Speech) -> Array:
            """Only training speech's vectors are needed again, so no others are kept."""
            kept = scheduler.has(vectors, item)
            vector = scheduler.get(vectors, item) if kept else vectors.measure(item, scheduler)
            return self.linear.score(vector.astype(np.float32))

        return np.array(list(scheduler.device.map(scores, speech)))

    def novelty(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        return self.space.novelty(speech, scheduler)

    def explain(self, speech: Speech, scheduler: Scheduler) -> dict[str, Any]:
        if not np.isfinite(scores := self.score([speech], scheduler)[0]).all():
            return {}
        best = int(scores.argmax())
        support = self._support(speech, best, scheduler)
        words = scheduler.get(self.aligner, speech).words
        stretches = telling_stretches(support, words, speech.seconds)
        return {"resembles": self.labels[best], "stretches": stretches}

    def evidence(self, speech: Sequence[Speech], scheduler: Scheduler) -> WordEvidence | None:
        """Only from alignments that another system has made, since they are slow."""

        def by_word(item: Speech) -> tuple[Recording, dict[str, float]]:
            support = self._support(item, self.labels.index(item.recording.label), scheduler)
            totals: dict[str, float] = defaultdict(float)
            for word in units.words(scheduler.get(self.aligner, item)):
                first, last = round(word.start / FRAME_SECONDS), round(word.end / FRAME_SECONDS)
                totals[word.name] += float(support[first:last].sum())
            return item.recording, totals

        aligned = [item for item in speech if scheduler.has(self.aligner, item)]
        aligned = [item for item in aligned if scheduler.get(self.aligner, item).words]
        return WordEvidence(list(scheduler.device.map(by_word, aligned))) if aligned else None

    def _support(self, speech: Speech, label: int, scheduler: Scheduler) -> Array:
        """What each 40 ms of the speech adds to a label's score. A pause adds nothing."""
        encoding = scheduler.get(self.units.encoded, speech)
        terms = self.units.terms(encoding, self.linear.weights[:, label])
        return np.bincount(encoding.positions, terms)


@dataclass(frozen=True, kw_only=True)
class UnitEmbedding(EncoderSystem):
    phones: PhoneSettings = field(default_factory=PhoneSettings)
    units: Annotated[int, Field(ge=2, le=1024)] = 128
    penalty: Strength = 0.1
    emphasis: Annotated[float, Field(ge=0, le=4)] = 2.0
    """How strongly a second fit favours the units that the first found useful."""

    def require(self, recordings: Sequence[Recording]) -> None:
        check_kernel_size(recordings)
        super().require(recordings)
        Aligner.of(self.front_end, self.phones)

    def fit(self, training: TrainingSet) -> UnitScorer | Abstainer:
        labels, scheduler = training.labels, training.scheduler
        pooler = self.pooler(scheduler)
        if not (space := pooled_space(training, pooler)):
            return Abstainer(len(labels))
        vectors = UnitSupervectors(learn_units(training.pool, pooler.encoded, self.units))
        _, counts = pooler.of(training.speech, scheduler)
        usable = training.where(counts > 0)
        aligner = Aligner.of(self.front_end, self.phones)
        return UnitScorer(labels, vectors.units, self._classifier(vectors, usable), space, aligner)

    def _classifier(self, vectors: UnitSupervectors, training: TrainingSet) -> Linear:
        """Two close accents may differ in a few sounds, which the other units' noise would hide."""
        speech, scheduler, labels = training.speech, training.scheduler, len(training.labels)
        fit = partial(
            fit_ridge,
            truth=training.truth,
            labels=labels,
            penalty=self.penalty,
            device=scheduler.device,
        )
        first = fit(vectors.rows(speech, scheduler), kernel=vectors.gram(training))
        if not self.emphasis:
            return first
        count, width = vectors.units.means.shape
        usefulness = (first.weights.reshape(count, width, labels) ** 2).sum(axis=1, dtype=float)
        usefulness /= _energies(training.pool, vectors)[:, None]
        usefulness /= usefulness.mean(axis=0) + 1e-300
        scales = np.repeat(usefulness.mean(axis=1) ** (self.emphasis / 2), width).astype(np.float32)

        def scaled(rows: slice) -> Array:
            block = vectors.of(speech[rows], scheduler)
            block *= scales
            return block

        second = fit(BlockMatrix(scaled, len(speech), vectors.width))
        return Linear(second.weights * scales[:, None], second.offsets)


@shared
def _energies(pool: Pool, vectors: UnitSupervectors) -> Array:
    """(units,): the sum of squares of each unit's part of the pool's supervectors."""
    energies = np.full(len(vectors.units.means), 1e-12)
    for vector in pool.scheduler.map(vectors, pool.speech):
        parts = vector.astype(np.float32).reshape(len(energies), -1)
        energies += np.nan_to_num(np.einsum("ij,ij->i", parts, parts))
    return energies
