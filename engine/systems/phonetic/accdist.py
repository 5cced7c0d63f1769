"""ACCDIST (§10.1.3, §10.1.4): speakers of one accent have similar tables of vowel distances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from engine.analysis.phones.alignment import Aligner, PhoneSettings, has_given_text
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, check_kernel_size, column_moments, fit_ridge, fit_svms
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.frontend.settings import FrontEnd
from engine.phonetics.units import Context
from engine.systems.corpus_checks import require_every_label, supported, unused_text_notes
from engine.systems.phonetic.distance_tables import (
    MIN_UNITS,
    DistanceTables,
    UnitCepstra,
    cepstra_only,
    fit_tables,
)
from engine.systems.phonetic.vowel_evidence import VowelEvidence, vowel_pairs
from engine.systems.protocol import Abstainer, Need, Scorer, SettingProblem, Strength, System
from engine.systems.training_set import Pool, TrainingSet

_MIN_SPREAD = 0.05
_PENALTY = 0.3


@stored("accdist")
@dataclass(frozen=True, eq=False)
class AccdistScorer(Scorer):
    labels: tuple[str, ...]
    tables: DistanceTables
    means: Array
    """(labels, pairs): each label's mean table."""
    centre: Array
    spread: Array
    """(pairs,): the mean and deviation over all the training speakers."""
    linear: Linear | None
    """With None, it scores by correlation."""

    def inputs(self) -> list[UnitCepstra]:
        return [self.tables.measurer]

    @property
    def need(self) -> Need:
        return Need.TRANSCRIPT if self.tables.measurer.aligner else Need.SPEECH

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        tables = self.tables.of(speech, scheduler)
        if self.linear:
            scores = self.linear.score(_standardised(tables, self.centre, self.spread))
        else:
            scores = np.column_stack([correlations(tables, mean) for mean in self.means])
        return np.where(np.isfinite(tables).any(axis=1, keepdims=True), scores, np.nan)

    def text_problem(self, speech: Speech, scheduler: Scheduler) -> str | None:
        return scheduler.get(self.tables.measurer, speech).problem

    def explain(self, speech: Speech, scheduler: Scheduler) -> dict[str, Any]:
        """The pairs in which the speech differs from the average as its label's speakers do."""
        if not (self.linear and np.isfinite(scores := self.score([speech], scheduler)[0]).all()):
            return {}
        table = _standardised(self.tables.of([speech], scheduler)[0], self.centre, self.spread)
        typical = _standardised(self.means[scores.argmax()], self.centre, self.spread)
        pairs = vowel_pairs(self.tables.examples, table, np.clip(table, -2, 2) * typical)
        return {"resembles": self.labels[scores.argmax()], "vowel_pairs": pairs}

    def evidence(self, speech: Sequence[Speech], scheduler: Scheduler) -> VowelEvidence:
        return VowelEvidence(self.tables)


@dataclass(frozen=True, kw_only=True)
class Accdist(System):
    front_end: FrontEnd = field(default_factory=FrontEnd)
    phones: PhoneSettings = field(default_factory=PhoneSettings)
    classifier: Literal["correlation", "svm", "ridge"] = "svm"
    context: Context = "triphone"
    units: Annotated[int, Field(ge=MIN_UNITS, le=400)] = 105
    only_vowels: bool = True
    cepstra: Annotated[int, Field(ge=2, le=40)] = 10
    standardise: bool = True
    cost: Strength = 1.0

    family = "accdist"
    text: ClassVar[bool] = True
    measurer_type: ClassVar[type[UnitCepstra]] = UnitCepstra

    def require(self, recordings: Sequence[Recording]) -> None:
        if self.classifier != "correlation":
            check_kernel_size(recordings)
        if self.text:
            if not any(r.transcript or has_given_text(r) for r in recordings):
                raise IsoglossError("It needs a transcript or alignment column in the manifest.")
            Aligner.of(self.front_end, self.phones)

    def setting_problems(
        self, training: TrainingSet, *, measured: bool
    ) -> Iterator[SettingProblem]:
        if self.cepstra > (limit := self.front_end.most_filters):
            reason = f"each cepstrum needs a filter, and the front end's band has room for {limit}"
            yield SettingProblem("cepstra", self.cepstra, limit, reason)

    def slow_inputs(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Input[Any]]:
        """The alignments are named too, so that a cluster returns them for explanations."""
        measurer = self._measurer()
        return [measurer, measurer.aligner] if measurer.aligner else [measurer]

    def check(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[str]:
        problems = [measured.problem for measured in scheduler.map(self._measurer(), speech)]
        notes = unused_text_notes(speech, problems)
        layout = self.tables(Pool(speech, scheduler))
        usable = [item for item in speech if np.isfinite(layout.of([item], scheduler)).any()]
        needed = f"{MIN_UNITS} aligned vowels that others also say"
        require_every_label(usable, speech, needed, notes)
        return notes

    def tables(self, pool: Pool) -> DistanceTables:
        return fit_tables(pool, self._measurer(), self.units)

    def fit(self, training: TrainingSet) -> AccdistScorer | Abstainer:
        layout, device = self.tables(training.pool), training.scheduler.device
        tables = layout.of(training.speech, training.scheduler)
        rows = np.flatnonzero(np.isfinite(tables).any(axis=1))
        if training.lacks_a_label(rows):
            return Abstainer(len(training.labels))
        tables, truth, count = tables[rows], training.truth[rows], len(training.labels)
        centre, spread = column_moments(tables)
        spread = np.fmax(spread, _MIN_SPREAD)
        means = np.array([column_moments(tables[truth == label])[0] for label in range(count)])
        linear = self._linear(_standardised(tables, centre, spread), truth, count, device)
        known = np.isfinite(means)
        if linear:  # The means then serve only explanations, which need enough speakers.
            speech = [training.speech[row] for row in rows.tolist()]
            known &= _shared_pairs(tables, speech, training.labels)
        means = np.where(known, means, centre)
        return AccdistScorer(training.labels, layout, means, centre, spread, linear)

    def _linear(self, vectors: Array, truth: Array, labels: int, device: Device) -> Linear | None:
        if self.classifier == "correlation":
            return None
        if self.classifier == "svm":
            return fit_svms(vectors, truth, labels, cost=self.cost, device=device)
        return fit_ridge(vectors, truth, labels, penalty=_PENALTY / self.cost, device=device)

    def _measurer(self) -> UnitCepstra:
        return self.measurer_type(
            Aligner.of(self.front_end, self.phones) if self.text else None,
            cepstra_only(self.front_end, self.cepstra),
            self.context,
            self.only_vowels,
            self.standardise,
        )


@dataclass(frozen=True, kw_only=True)
class AccdistFree(Accdist):
    """ACCDIST on recognised phones, with no transcript (future work in §12.2).

    Recognised triphones seldom recur, so its table is of single phones, consonants included.
    """

    context: Literal["triphone", "phone"] = "phone"
    only_vowels: bool = False

    text = False


def correlations(tables: Array, mean: Array) -> Array:
    """Equation 10.1 as Pearson's r, over the pairs that each table shares with the mean."""
    shared = np.isfinite(tables + mean)
    with np.errstate(invalid="ignore"):
        x, y = (np.where(shared, side, 0) for side in (tables, mean))
        x, y = (v - shared * (v.sum(axis=1) / shared.sum(axis=1))[:, None] for v in (x, y))
        return np.asarray((x * y).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1)))


def _shared_pairs(tables: Array, speech: Sequence[Speech], labels: Sequence[str]) -> Array:
    """(labels, pairs): whether enough of the label's speakers have the pair."""
    by_label: dict[str, dict[str, Array]] = {label: {} for label in labels}
    for item, present in zip(speech, np.isfinite(tables), strict=True):
        speakers, name = by_label[item.recording.label], item.recording.speaker
        speakers[name] = present | speakers.get(name, False)
    return np.array([supported(sum(group.values()), len(group)) for group in by_label.values()])


def _standardised(tables: Array, centre: Array, spread: Array) -> Array:
    """A missing pair counts as average, so that one trained SVM serves whatever was said."""
    return np.asarray(np.nan_to_num((tables - centre) / spread), np.float32)
