"""ACCDIST's distance tables (§10.1.2): how far each of a speaker's vowels is from every other."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import pdist

from engine.analysis.features import FeatureFrames
from engine.analysis.phones.alignment import Aligner
from engine.analysis.phones.recognition import RecognisedPhones
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.phonetics import units
from engine.phonetics.tiers import Alignment
from engine.systems.pooling import common_units, means_by_name, span_means
from engine.systems.training_set import Pool, shared

MIN_UNITS = 5
"""A recording with fewer of the table's units is not scored."""


@dataclass(frozen=True, eq=False)
class MeasuredUnits:
    """One recording's vowels or phones."""

    vectors: dict[str, Array]
    """By name: the mean cepstra of each half, then the duration, averaged over repetitions."""
    units: list[units.Unit]
    problem: str | None
    """Why the recording's text was not used."""


@stored("sound-measurer")
@dataclass(frozen=True)
class UnitCepstra(Input[MeasuredUnits]):
    aligner: Aligner | None
    """With None, the units are recognised phones."""
    front_end: FrontEnd
    context: units.Context
    only_vowels: bool
    standardise: bool

    @property
    def slow_step(self) -> str:
        return self.aligner.slow_step if self.aligner else "recognising phones"

    def compute(self, speech: Speech, scheduler: Scheduler) -> MeasuredUnits:
        front_end = self.front_end
        if self.aligner:
            alignment = scheduler.get(self.aligner, speech)
        else:
            alignment = Alignment(phones=scheduler.get(RecognisedPhones(front_end), speech))
        phones = self._phones(alignment)
        if len(phones) < MIN_UNITS:
            return MeasuredUnits({}, [], alignment.problem)
        features = scheduler.get(FeatureFrames(front_end), speech)
        if not len(features.frames):
            return MeasuredUnits({}, [], alignment.problem)
        edges = np.array([(unit.start, (unit.start + unit.end) / 2, unit.end) for unit in phones])
        hop = front_end.hop / front_end.rate
        first = float(front_end.times(features.positions[:1])[0]) - hop / 2
        starts, middles, ends = ((edges - first) / hop).T
        halves = [
            span_means(features.frames, *span) for span in [(starts, middles), (middles, ends)]
        ]
        return self._measured(phones, np.hstack(halves), edges[:, 2] - edges[:, 0])

    def _phones(self, alignment: Alignment) -> list[units.Unit]:
        return units.phones(alignment, self.context, only_vowels=self.only_vowels)

    def _measured(self, phones: list[units.Unit], cepstra: Array, seconds: Array) -> MeasuredUnits:
        vectors = np.column_stack([cepstra, seconds])
        if self.standardise:
            vectors = standardised_columns(vectors)
        return MeasuredUnits(means_by_name(phones, vectors), phones, None)


def standardised_columns(vectors: Array) -> Array:
    return np.asarray((vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-9))


@stored("distance-tables")
@dataclass(frozen=True, eq=False)
class DistanceTables:
    """The units that a table compares, and how they are measured."""

    measurer: UnitCepstra
    names: tuple[str, ...]
    examples: tuple[tuple[str, str], ...]
    """For each unit, its phone and the word that it most often occurs in."""
    dtype: ClassVar[type] = np.float64

    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """(speech, pairs): upper triangles at mean 0 and deviation 1, with NaN where missing."""
        pairs = len(self.names) * (len(self.names) - 1) // 2
        tables: Array = np.full((len(speech), pairs), np.nan, self.dtype)
        for row, measured in enumerate(scheduler.map(self.measurer, speech)):
            present = [name for name in self.names if name in measured.vectors]
            if len(present) >= MIN_UNITS:
                missing = np.full_like(measured.vectors[present[0]], np.nan)
                vectors = [measured.vectors.get(name, missing) for name in self.names]
                table = self._distances(np.array(vectors))
                tables[row] = (table - np.nanmean(table)) / (np.nanstd(table) + 1e-9)
        return tables

    def _distances(self, vectors: Array) -> Array:
        return np.asarray(pdist(vectors))


@shared
def fit_tables(pool: Pool, measurer: UnitCepstra, count: int) -> DistanceTables:
    """Tables of the `count` units that occur in the most recordings."""
    recordings = pool.scheduler.map(measurer, pool.speech)
    names = common_units([measured.vectors for measured in recordings], count)
    seen: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for measured in recordings:
        for unit in measured.units:
            seen[unit.name][unit.phone, unit.word] += 1
    examples = tuple(max(sorted(seen[name]), key=seen[name].__getitem__) for name in names)
    return DistanceTables(measurer, names, examples)


def cepstra_only(front_end: FrontEnd, cepstra: int) -> FrontEnd:
    """The recipe's analysis and band, keeping every frame and with no filtering across frames."""
    return replace(
        front_end,
        cepstra=cepstra,
        filters=max(front_end.filters, cepstra),
        c0="keep",
        statics=True,
        deltas=False,
        double_deltas=False,
        sdc=False,
        vad="none",
        rasta=False,
        cmn=False,
        mvn=False,
        warp=False,
    )
