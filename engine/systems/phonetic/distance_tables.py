"""ACCDIST's picture of a speaker (§10.1.2): how far each of their vowels is from every other."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist

from engine.analysis.phones.alignment import Aligner
from engine.analysis.phones.recognition import recognised_phones
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.phonetics import units
from engine.phonetics.tiers import Alignment
from engine.systems.pooling import by_name, span_means
from engine.systems.protocol import Workspace

LEAST_UNITS = 5
"""With fewer of the table's units, a recording is not scored."""
_LEAST_SHARE = 0.1
"""Of the training recordings, that must have a unit for it to be in the table."""


@dataclass(frozen=True, eq=False)
class Sounds:
    """One recording's units."""

    vectors: dict[str, Array]
    """By name: the mean cepstra of each half, then the duration, averaged over repetitions."""
    units: list[units.Unit]
    problem: str | None


@stored("sound-measurer")
@dataclass(frozen=True)
class Measurer:
    aligner: Aligner | None
    """None takes the phones that the recogniser hears."""
    front_end: FrontEnd
    context: units.Context
    only_vowels: bool
    standardise: bool

    def alignment(self, speech: Speech) -> Alignment:
        if self.aligner:
            return self.aligner.align(speech)
        return Alignment(phones=recognised_phones(speech, self.front_end))

    def measure(self, speech: Sequence[Speech], work: Workspace) -> list[Sounds]:
        return work.each(self, speech, self._measure)

    def _measure(self, speech: Speech) -> Sounds:
        alignment = self.alignment(speech)
        found = units.phones(alignment, self.context, only_vowels=self.only_vowels)
        if len(found) < LEAST_UNITS or not len(
            (features := speech.features(self.front_end)).frames
        ):
            return Sounds({}, [], alignment.problem)
        edges = np.array([(one.start, (one.start + one.end) / 2, one.end) for one in found])
        hop = self.front_end.hop / self.front_end.rate
        first = float(self.front_end.times(features.positions[:1])[0]) - hop / 2
        halves = [
            span_means(
                features.frames, (edges[:, k] - first) / hop, (edges[:, k + 1] - first) / hop
            )
            for k in (0, 1)
        ]
        vectors = np.column_stack([*halves, edges[:, 2] - edges[:, 0]])
        if self.standardise:
            vectors = (vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-9)
        return Sounds(by_name(found, vectors), found, None)


@stored("distance-tables")
@dataclass(frozen=True, eq=False)
class Tables:
    measurer: Measurer
    names: tuple[str, ...]
    """The units that most training recordings have."""
    examples: tuple[tuple[str, str], ...]
    """For each, its phone and the word that it is most often in."""

    @classmethod
    def fit(
        cls, measurer: Measurer, speech: Sequence[Speech], most: int, work: Workspace
    ) -> "Tables":
        sounds = measurer.measure(speech, work)
        least = max(2, round(_LEAST_SHARE * sum(bool(one.vectors) for one in sounds)))
        names = units.commonest((one.vectors for one in sounds), most, least)
        seen: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for one in sounds:
            for unit in one.units:
                seen[unit.name][unit.phone, unit.word] += 1
        examples = tuple(max(sorted(seen[name]), key=seen[name].__getitem__) for name in names)
        return cls(measurer, names, examples)

    def of(self, speech: Sequence[Speech], work: Workspace) -> Array:
        """(speech, pairs): upper triangles at mean 0 and deviation 1, with NaN where missing."""
        tables = np.full((len(speech), len(self.names) * (len(self.names) - 1) // 2), np.nan)
        for row, sounds in enumerate(self.measurer.measure(speech, work)):
            present = [name for name in self.names if name in sounds.vectors]
            if len(present) >= LEAST_UNITS:
                missing = np.full_like(sounds.vectors[present[0]], np.nan)
                table = pdist([sounds.vectors.get(name, missing) for name in self.names])
                tables[row] = (table - np.nanmean(table)) / (np.nanstd(table) + 1e-9)
        return tables


def cepstra_only(front_end: FrontEnd, cepstra: int) -> FrontEnd:
    """The recipe's analysis and band, for every frame, with nothing that mixes frames."""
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


def column_moments(tables: Array) -> tuple[Array, Array]:
    """Each column's mean and deviation over the rows that have it; NaN where none has."""
    present = np.isfinite(tables)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(tables, axis=0) / present.sum(axis=0)
        return mean, np.sqrt(np.nansum((tables - mean) ** 2, axis=0) / present.sum(axis=0))
