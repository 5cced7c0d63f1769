"""ACCDIST (§10.1.3, §10.1.4): speakers of one accent have alike tables of vowel distances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from engine.analysis.phones.alignment import Aligner, Phones, has_given_text
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, check_count, fit_svms
from engine.classifiers.ridge import fit_ridge
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.progress import Progress
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.frontend.settings import FrontEnd
from engine.phonetics.units import Context
from engine.systems.abstaining import Abstainer, lacks_a_label
from engine.systems.explanation_support import supported
from engine.systems.misfit import Misfit
from engine.systems.phonetic.distance_tables import (
    LEAST_UNITS,
    Measurer,
    Tables,
    cepstra_only,
    column_moments,
)
from engine.systems.phonetic.vowel_descriptions import vowel_pairs
from engine.systems.precompute import aligner, fill, problem_notes, require_every_label
from engine.systems.protocol import Training, Workspace

_LEAST_SPREAD = 0.05
_PENALTY = 0.3


@stored("accdist")
@dataclass(frozen=True, eq=False)
class AccdistScorer:
    labels: tuple[str, ...]
    tables: Tables
    means: Array
    """(labels, pairs): each label's mean table."""
    centre: Array
    spread: Array
    """(pairs,): over all the training speakers."""
    linear: Linear | None
    """None scores by correlation."""

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        tables = self.tables.of(speech, work)
        if self.linear:
            scores = self.linear.score(_filled(tables, self.centre, self.spread))
        else:
            scores = np.column_stack([correlations(tables, mean) for mean in self.means])
        return np.where(np.isfinite(tables).any(axis=1, keepdims=True), scores, np.nan)

    def explain(self, speech: Sequence[Speech], work: Workspace) -> list[dict[str, Any] | None]:
        """The pairs in which the speech departs from the average as the label's speakers do."""
        found: list[dict[str, Any] | None] = []
        for one, sounds in zip(speech, self.tables.measurer.measure(speech, work), strict=True):
            if sounds.problem:
                found.append({"problem": sounds.problem})
            elif self.linear and np.isfinite(scores := self.score([one], work)[0]).all():
                own = _filled(self.tables.of([one], work)[0], self.centre, self.spread)
                usual = _filled(self.means[scores.argmax()], self.centre, self.spread)
                pairs = vowel_pairs(self.tables.examples, own, np.clip(own, -2, 2) * usual)
                found.append({"resembles": self.labels[scores.argmax()], "vowel_pairs": pairs})
            else:
                found.append(None)
        return found


@dataclass(frozen=True, kw_only=True)
class Accdist:
    front_end: FrontEnd = field(default_factory=FrontEnd)
    phones: Phones = field(default_factory=Phones)
    classifier: Literal["correlation", "svm", "ridge"] = "svm"
    context: Context = "triphone"
    units: Annotated[int, Field(ge=LEAST_UNITS, le=400)] = 105
    only_vowels: bool = True
    cepstra: Annotated[int, Field(ge=2, le=40)] = 10
    standardise: bool = True
    cost: Annotated[float, Field(gt=0, le=1e4)] = 1.0

    family: ClassVar[str] = "accdist"
    pretrained: ClassVar[bool] = False
    text: ClassVar[bool] = True

    def require(self, recordings: Sequence[Recording]) -> None:
        if self.classifier != "correlation":
            check_count(recordings)
        if self.text:
            if not any(r.transcript or has_given_text(r) for r in recordings):
                raise IsoglossError("It needs a transcript or alignment column in the manifest.")
            Aligner.of(self.front_end, self.phones)

    def misfits(self, training: Training, *, measured: bool) -> Iterator[Misfit]:
        if self.cepstra > (most := self.front_end.most_filters):
            reason = f"each cepstrum needs a filter, and the front end's band has room for {most}"
            yield Misfit("cepstra", self.cepstra, most, reason)

    def prepare(self, speech: Sequence[Speech], work: Workspace, progress: Progress) -> list[str]:
        whole = [one for one in speech if one.span is None]
        measurer = self._measurer(work)
        stage = "Aligning transcripts" if self.text else "Recognising phones"
        key = (measurer.aligner, self.front_end.band)
        found = work.once(
            key, lambda: fill(stage, lambda one, _: measurer.alignment(one), speech, work, progress)
        )
        notes = problem_notes(found)
        tables = Tables.fit(measurer, whole, self.units, work)
        usable = [one for one in whole if np.isfinite(tables.of([one], work)).any()]
        need = f"{LEAST_UNITS} aligned vowels that others also say"
        require_every_label(usable, whole, need, notes)
        return notes

    def fit(self, training: Training) -> AccdistScorer | Abstainer:
        work, measurer = training.work, self._measurer(training.work)
        chosen = work.once(
            (measurer, self.units), lambda: Tables.fit(measurer, training.pool, self.units, work)
        )
        tables = chosen.of(training.speech, work)
        rows = np.flatnonzero(np.isfinite(tables).any(axis=1))
        if lacks_a_label(training, rows):
            return Abstainer(len(training.labels))
        tables, truth, count = tables[rows], training.truth[rows], len(training.labels)
        centre, spread = column_moments(tables)
        spread = np.fmax(spread, _LEAST_SPREAD)
        means = np.array([column_moments(tables[truth == label])[0] for label in range(count)])
        linear, vectors = None, _filled(tables, centre, spread)
        if self.classifier == "svm":
            linear = fit_svms(vectors, truth, count, cost=self.cost, device=work.device)
        elif self.classifier == "ridge":
            linear = fit_ridge(
                vectors, truth, count, penalty=_PENALTY / self.cost, device=work.device
            )
        known = np.isfinite(means)
        if linear:  # Its means only explain, and must not pass a few speakers off as their label.
            speech = [training.speech[row] for row in rows.tolist()]
            known &= _shared_pairs(tables, speech, training.labels)
        means = np.where(known, means, centre)
        return AccdistScorer(training.labels, chosen, means, centre, spread, linear)

    def _measurer(self, work: Workspace) -> Measurer:
        return Measurer(
            aligner(self.front_end, self.phones, work) if self.text else None,
            cepstra_only(self.front_end, self.cepstra),
            self.context,
            self.only_vowels,
            self.standardise,
        )


def correlations(tables: Array, mean: Array) -> Array:
    """Equation 10.1 as Pearson's r, over the pairs that each table shares with the mean."""
    shared = np.isfinite(tables + mean)
    with np.errstate(invalid="ignore"):
        x, y = (np.where(shared, side, 0) for side in (tables, mean))
        x, y = (v - shared * (v.sum(axis=1) / shared.sum(axis=1))[:, None] for v in (x, y))
        return np.asarray((x * y).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1)))


def _shared_pairs(tables: Array, speech: Sequence[Speech], labels: Sequence[str]) -> Array:
    """(labels, pairs): whether enough of the label's speakers have the pair."""
    has: dict[str, dict[str, Array]] = {label: {} for label in labels}
    for one, present in zip(speech, np.isfinite(tables), strict=True):
        speakers, name = has[one.recording.label], one.recording.speaker
        speakers[name] = present | speakers.get(name, False)
    return np.array([supported(sum(own.values()), len(own)) for own in has.values()])


def _filled(tables: Array, centre: Array, spread: Array) -> Array:
    """A missing pair counts as average, so one trained SVM serves whatever was said."""
    return np.asarray(np.nan_to_num((tables - centre) / spread), np.float32)
