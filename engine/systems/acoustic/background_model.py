"""A background model, and the inputs that acoustic systems compute under it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from engine.analysis.features import FrameCount
from engine.analysis.scheduler import BatchedInput, Scheduler
from engine.analysis.speech import Speech
from engine.compute.segments import framewise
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

    def frames(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Array]:
        return compensated_frames(speech, self.space, self.session, scheduler)

    def tokens(
        self, gmm: Gmm, count: int, speech: Sequence[Speech], scheduler: Scheduler
    ) -> list[Array]:
        """For each speech in a batch, (frames, count): a mixture's likeliest components."""
        best = partial(gmm.best, count=count, device=scheduler.device)
        return [each.astype(np.uint16) for each in framewise(best, self.frames(speech, scheduler))]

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
class UbmStatistics(BatchedInput[Statistics]):
    """Baum-Welch statistics up to the first or second order, which all systems share."""

    space: FeatureSpace
    ubm: Gmm
    session: SessionSubspace | None
    order: int
    large = True

    def compute_batch(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Statistics]:
        frames = compensated_frames(speech, self.space, self.session, scheduler)
        return self.ubm.statistics_of_each(frames, scheduler.device, order=self.order)


@dataclass(frozen=True)
class TopComponents(BatchedInput[Array]):
    """(frames, count): the UBM's likeliest components for each frame."""

    background: BackgroundModel
    count: int
    large = True

    def compute_batch(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Array]:
        return self.background.tokens(self.background.ubm, self.count, speech, scheduler)


@dataclass(frozen=True)
class SessionFactors(BatchedInput[Array]):
    """(eigenchannels,): x of equation 5.28, from the statistics of the uncompensated features."""

    space: FeatureSpace
    session: SessionSubspace

    def compute_batch(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        wanted = UbmStatistics(self.space, self.session.ubm, None, 1)
        return self.session.factors(scheduler.get_batch(wanted, speech), scheduler.device)


def compensated_frames(
    speech: Sequence[Speech],
    space: FeatureSpace,
    session: SessionSubspace | None,
    scheduler: Scheduler,
) -> list[Array]:
    """A batch's frames, minus each session's offset (equation 5.30) if there is a subspace."""
    frames = space.frames(speech, scheduler)
    if session is None:
        return frames
    factors = np.stack(scheduler.get_batch(SessionFactors(space, session), speech))
    return session.compensate(frames, factors, scheduler.device)


def audible(speech: Sequence[Speech], front_end: FrontEnd, scheduler: Scheduler) -> list[Speech]:
    """Those in which the front end finds speech."""
    counts = scheduler.map(FrameCount(front_end), speech)
    return [item for item, count in zip(speech, counts, strict=True) if count]
