"""A background model, and the inputs that acoustic systems compute under it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from engine.analysis.features import FrameCount
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.gmm.adaptation import mean_shift
from engine.gmm.hlda import Hlda
from engine.gmm.mixture import Gmm, Statistics
from engine.gmm.session import SessionSubspace
from engine.systems.acoustic.feature_space import FeatureSpace, WarpChooser


@stored("acoustics", {2: lambda old: old | {"vtln": None, "hlda": None}})
@dataclass(frozen=True, eq=False)
class BackgroundModel:
    """A UBM or MLM, with the front end, transforms and compensation that give it its frames."""

    front_end: FrontEnd
    ubm: Gmm
    session: SessionSubspace | None = None
    """If given, features are compensated for the session before anything else reads them."""
    vtln: WarpChooser | None = None
    hlda: Hlda | None = None

    @classmethod
    def over(cls, space: FeatureSpace, ubm: Gmm) -> "BackgroundModel":
        return cls(space.front_end, ubm, vtln=space.vtln, hlda=space.hlda)

    @property
    def space(self) -> FeatureSpace:
        return FeatureSpace(self.front_end, self.vtln, self.hlda)

    def frames(self, speech: Speech, scheduler: Scheduler) -> Array:
        return compensated_frames(speech, self.space, self.session, scheduler)

    def statistics(
        self, speech: Sequence[Speech], scheduler: Scheduler, *, order: int = 1
    ) -> Sequence[Statistics]:
        return scheduler.map(UbmStatistics(self.space, self.ubm, self.session, order), speech)

    def total(self, speech: Sequence[Speech], scheduler: Scheduler, order: int = 1) -> Statistics:
        return reduce(add, self.statistics(speech, scheduler, order=order))

    def shifts(self, speech: Sequence[Speech], scheduler: Scheduler, *, relevance: float) -> Array:
        """(speech, components, D): MAP-adapted means minus the UBM's, over the UBM's deviations."""
        shifts = np.empty((len(speech), *self.ubm.means.shape), np.float32)
        for row, statistics in zip(shifts, self.statistics(speech, scheduler), strict=True):
            row[:] = mean_shift(self.ubm, statistics, relevance=relevance)
        return shifts

    def mean_log_likelihoods(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """(speech,): the log likelihood of a frame under the UBM."""
        statistics = self.statistics(speech, scheduler)
        return np.array([sums.log_likelihood / max(sums.counts.sum(), 1) for sums in statistics])


@dataclass(frozen=True)
class UbmStatistics(Input[Statistics]):
    """Baum-Welch statistics up to the first or second order, which all systems share."""

    space: FeatureSpace
    ubm: Gmm
    session: SessionSubspace | None
    order: int
    large = True

    def compute(self, speech: Speech, scheduler: Scheduler) -> Statistics:
        frames = compensated_frames(speech, self.space, self.session, scheduler)
        return self.ubm.statistics(frames, scheduler.device, order=self.order).compact()


@dataclass(frozen=True)
class TopComponents(Input[Array]):
    """(frames, count): the UBM's likeliest components for each frame."""

    background: BackgroundModel
    count: int
    large = True

    def compute(self, speech: Speech, scheduler: Scheduler) -> Array:
        frames = self.background.frames(speech, scheduler)
        return self.background.ubm.best(frames, self.count, scheduler.device).astype(np.uint16)


@dataclass(frozen=True)
class SessionFactors(Input[Array]):
    """(eigenchannels,): x of equation 5.28, from the statistics of the uncompensated features."""

    space: FeatureSpace
    session: SessionSubspace

    def compute(self, speech: Speech, scheduler: Scheduler) -> Array:
        statistics = scheduler.get(UbmStatistics(self.space, self.session.ubm, None, 1), speech)
        return self.session.factors(statistics, scheduler.device)


def compensated_frames(
    speech: Speech, space: FeatureSpace, session: SessionSubspace | None, scheduler: Scheduler
) -> Array:
    """The space's frames, minus the session's offset (equation 5.30) if there is a subspace."""
    frames = space.frames(speech, scheduler)
    if session is None or not len(frames):
        return frames
    factors = scheduler.get(SessionFactors(space, session), speech)
    return session.compensate(frames, factors, scheduler.device)


def audible(speech: Sequence[Speech], front_end: FrontEnd, scheduler: Scheduler) -> list[Speech]:
    """Those in which the front end finds speech."""
    counts = scheduler.map(FrameCount(front_end), speech)
    return [item for item, count in zip(speech, counts, strict=True) if count]
