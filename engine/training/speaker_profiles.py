"""Short vectors of how speakers differ, made without any label, from what a recipe has computed.

They come from an encoder's pooled frames where the recipe has an encoder. Otherwise they come from
GMM supervectors, with ACCDIST's tables if it has those. Sex is a strong direction in all three, so
it is projected out.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from sklearn.utils import gen_batches

from engine.analysis.features import FrameCount
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import column_moments, principal_directions, unit_length
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.acoustic.feature_space import FeatureSpace
from engine.systems.acoustic.gmm_svm import supervectors
from engine.systems.acoustic.mixture_training import BackgroundSettings, fit_ubm
from engine.systems.neural.pooled import PooledFrames
from engine.systems.phonetic.distance_tables import (
    MIN_UNITS,
    DistanceTables,
    UnitCepstra,
    fit_tables,
)
from engine.systems.protocol import Scorer
from engine.systems.training_set import Pool

Source: TypeAlias = BackgroundModel | DistanceTables | PooledFrames

_SAMPLE = 600
"""The most recordings that are fitted on, so that a larger corpus costs only one more pass."""
_RANK, _RECORDINGS_PER_DIMENSION = 32, 4
_COMPONENTS, _FRAMES_PER_COMPONENT, _RELEVANCE = 256, 1000, 4.0
_TABLE_UNITS = 105
_MIN_SPREAD = 0.05
_BATCH = 256


@stored("profile-part")
@dataclass(frozen=True, eq=False)
class ProfilePart:
    source: Source
    centre: Array
    projection: Array
    """(width, rank)."""

    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """(speech, rank) at unit length, or zeros where the source has nothing."""
        centred = np.nan_to_num(_vectors(self.source, speech, scheduler) - self.centre)
        return unit_length(centred @ self.projection)


@stored("profiler")
@dataclass(frozen=True, eq=False)
class Profiler:
    parts: tuple[ProfilePart, ...]

    @classmethod
    def fit(
        cls, speech: Iterable[Speech], scorers: Iterable[Scorer], scheduler: Scheduler, seed: int
    ) -> Self:
        """It reads the inputs of these scorers, and nothing that they have learned."""
        sample = sorted(speech, key=lambda item: item.digest)[:_SAMPLE]
        pool = Pool(sample, scheduler, seed % 2**32)
        parts: list[ProfilePart] = []
        voices = None
        for source in _sources(pool, scorers):
            vectors = _vectors(source, pool.speech, scheduler)
            if (count := np.isfinite(vectors).any(axis=1).sum()) < 3:
                continue
            centre, spread = column_moments(vectors)
            scale = 1 if isinstance(source, BackgroundModel) else np.fmax(spread, _MIN_SPREAD)
            rows = unit_length(np.nan_to_num((vectors - centre) / scale))
            if voices is None:
                # The supervectors' first component follows sex, which a manifest need not give.
                voices = principal_directions(rows.T, 1)[0]
            rank = np.clip(count // _RECORDINGS_PER_DIMENSION, min(3, count - 2), _RANK)
            if isinstance(source, PooledFrames):
                parts = []  # Beside it, the others add more of the voice than of the accent.
            projection = (_directions(rows, voices, int(rank)) / scale).T
            parts.append(ProfilePart(source, centre, np.ascontiguousarray(projection, np.float32)))
        return cls(tuple(parts))

    @property
    def width(self) -> int:
        return sum(part.projection.shape[1] for part in self.parts)

    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """(speech, width)."""
        profiles = np.empty((len(speech), self.width), np.float32)
        for rows in gen_batches(len(speech), _BATCH) if self.parts else ():
            profiles[rows] = np.hstack([part.of(speech[rows], scheduler) for part in self.parts])
        return profiles


def _sources(pool: Pool, scorers: Iterable[Scorer]) -> Iterator[Source]:
    """The supervectors come first, since they show which direction to project out of each."""
    inputs = [wanted for scorer in scorers for wanted in scorer.inputs()]
    counters = (wanted for wanted in inputs if isinstance(wanted, FrameCount))
    poolers = [wanted for wanted in inputs if isinstance(wanted, PooledFrames)]
    measurers = [wanted for wanted in inputs if isinstance(wanted, UnitCepstra)]
    counter = next(counters, FrameCount(poolers[0].front_end if poolers else FrontEnd()))
    if frames := sum(pool.scheduler.map(counter, pool.speech)):
        size = 2 ** int(np.log2(np.clip(frames // _FRAMES_PER_COMPONENT, 1, _COMPONENTS)))
        settings = BackgroundSettings(components=size)
        yield fit_ubm(pool, settings, FeatureSpace(counter.front_end), None)
    if poolers:
        yield poolers[0]
    elif measurers:
        aligned = (measurer for measurer in measurers if measurer.aligner)
        tables = fit_tables(pool, next(aligned, measurers[0]), _TABLE_UNITS)
        if len(tables.names) >= MIN_UNITS:
            yield tables


def _vectors(source: Source, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
    """(speech, width), with NaN for what is missing."""
    if isinstance(source, PooledFrames):
        return source.of(speech, scheduler)[0]
    if isinstance(source, DistanceTables):
        return source.of(speech, scheduler)
    # A fork frees the statistics, which are never read again. Speech with no frames has no shift.
    shifts = source.shifts(speech, scheduler.fork(), relevance=_RELEVANCE)
    shifts[~shifts.any(axis=(1, 2))] = np.nan
    return supervectors(shifts, source.ubm).astype(np.float32)


def _directions(rows: Array, nuisance: Array, rank: int) -> Array:
    """(rank, width): the rows' principal directions, across the one that follows `nuisance`."""
    unwanted = unit_length(nuisance[None] @ rows)
    rows = rows - rows @ unwanted.T @ unwanted
    return unit_length(principal_directions(rows.T, rank) @ rows)
