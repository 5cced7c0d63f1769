"""What the acoustic systems share in a fold: features, a background model and its statistics."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import TypeVar

import numpy as np

from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.gmm.adaptation import mean_shift
from engine.gmm.mixture import Gmm, Statistics
from engine.gmm.session import SessionSubspace
from engine.systems.protocol import Workspace

T = TypeVar("T")


@stored("acoustics")
@dataclass(frozen=True, eq=False)
class Acoustics:
    front_end: FrontEnd
    ubm: Gmm
    session: SessionSubspace | None = None
    """Takes each recording's session out of its features, before anything else sees them."""

    def frames(self, speech: Speech, work: Workspace) -> Array:
        frames = speech.features(self.front_end, work.device).frames
        if (session := self.session) is None or not len(frames):
            return frames

        def factors(_: Speech) -> Array:
            plain = replace(self, session=None).statistics([speech], work)[0]
            return session.factors(plain, work.device)

        found = work.of(session).each("factors", [speech], factors)[0]
        return session.compensate(frames, found, work.device)

    def statistics(
        self, speech: Sequence[Speech], work: Workspace, *, order: int = 1
    ) -> Sequence[Statistics]:
        return self._shelved(_statistics, order, speech, work)

    def total(self, speech: Sequence[Speech], work: Workspace, *, order: int = 1) -> Statistics:
        return reduce(add, self.statistics(speech, work, order=order))

    def shifts(self, speech: Sequence[Speech], work: Workspace, *, relevance: float) -> Array:
        """(speech, components, D): MAP-adapted means less the background's, in its deviations."""
        shifts = np.empty((len(speech), *self.ubm.means.shape), np.float32)
        for row, statistics in zip(shifts, self.statistics(speech, work), strict=True):
            row[:] = mean_shift(self.ubm, statistics, relevance=relevance)
        return shifts

    def shortlists(self, speech: Sequence[Speech], work: Workspace, count: int) -> Sequence[Array]:
        """For each speech, (frames, count): the background's likeliest components."""
        return self._shelved(_shortlist, count, speech, work)

    def mean_log_likelihoods(self, speech: Sequence[Speech], work: Workspace) -> Array:
        """(speech,) per frame under the background."""
        found = self.statistics(speech, work)
        return np.array([one.log_likelihood / max(one.counts.sum(), 1) for one in found])

    def _shelved(
        self, make: Callable[..., T], setting: int, speech: Sequence[Speech], work: Workspace
    ) -> Sequence[T]:
        def of(new: list[Speech]) -> Iterator[T]:
            if work.device.cluster and len(new) > 1:
                return work.device.cluster.map(_elsewhere, new, make, self, setting)
            return work.device.map(lambda one: make(self, one, setting, work), new)

        return work.of(self.session or self.ubm).shelved((make, setting), speech, of)


def _statistics(acoustics: Acoustics, speech: Speech, order: int, work: Workspace) -> Statistics:
    frames = acoustics.frames(speech, work)
    return acoustics.ubm.statistics(frames, work.device, order=order).compact()


def _shortlist(acoustics: Acoustics, speech: Speech, count: int, work: Workspace) -> Array:
    return acoustics.ubm.best(acoustics.frames(speech, work), count, work.device).astype(np.uint16)


def _elsewhere(
    speech: Speech, device: Device, make: Callable[..., T], acoustics: Acoustics, setting: int
) -> T:
    return make(acoustics, speech, setting, Workspace(device))


def frame_counts(speech: Sequence[Speech], front_end: FrontEnd, work: Workspace) -> list[int]:
    def count(one: Speech) -> int:
        return len(one.features(front_end, work.device).frames)

    return work.each(("frames", front_end), speech, count)


def audible(speech: Sequence[Speech], front_end: FrontEnd, work: Workspace) -> list[Speech]:
    """Those in which the front end finds speech."""
    counts = frame_counts(speech, front_end, work)
    return [one for one, count in zip(speech, counts, strict=True) if count]
