"""Estimates the time left from reports of progress, for every place that shows it."""

import threading
import time
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from engine.core.progress import Step, step_of

Clock: TypeAlias = Callable[[], float]
Scope: TypeAlias = Literal["whole", "folds", "step"]

_SCOPES: dict[Scope, str] = {"whole": "in all", "folds": "for the folds", "step": "in this step"}
_LEAST_EVIDENCE_SECONDS = 3.0
_STRETCH_SECONDS = 10.0
_STRETCH_ADVANCES = 5
"""Paces are compared between stretches that have at least this much of each."""
_POINT_SECONDS = 0.25
"""Advances that are closer than this are merged."""
_STALL_SECONDS = 30.0


@dataclass(frozen=True)
class Estimate:
    seconds: float
    scope: Scope
    """What will then have ended."""
    at_most: bool = False
    """Whether it rests on a first fold alone, which also pays for compiling and shared inputs."""

    @property
    def text(self) -> str:
        """Rounded, since it is no more exact than that."""
        unit = 5 if self.seconds < 55 else 60 if self.seconds < 3600 else 300
        rounded = duration(unit * max(1, round(self.seconds / unit)))
        return f"{'up to' if self.at_most else 'about'} {rounded} left {_SCOPES[self.scope]}"


class Status(NamedTuple):
    stage: str
    share: float
    elapsed: float
    estimate: Estimate | None

    @property
    def done(self) -> str:
        """It is never 100%, since work goes on for as long as this is shown."""
        return f"{min(99, int(100 * self.share))}% after {duration(self.elapsed)}"

    def __str__(self) -> str:
        left = f" ({self.estimate.text})" if self.estimate else ""
        return f"{self.done}: {self.stage or 'Starting'}{left}"


def duration(seconds: float) -> str:
    """`40 s`, `3 min 5 s`, `2 h 10 min`."""
    minutes, rest = divmod(round(seconds), 60)
    parts = [(minutes // 60, "h"), (minutes % 60, "min"), (rest if minutes < 60 else 0, "s")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"


class _Point(NamedTuple):
    time: float
    share: float


class Estimator:
    """A `Progress` that keeps the status of the work. Any thread may call it or read it."""

    def __init__(self, clock: Clock = time.monotonic) -> None:
        self._clock, self._started, self._lock = clock, clock(), threading.Lock()
        self._stage, self._share, self._step = "", 0.0, Step("", 0.0)
        self._step_started = self._started
        self._advances: list[_Point] = []
        """When the step's share rose. Compiling comes before the first, and so is not timed."""

    def __call__(self, stage: str, share: float) -> None:
        step = step_of(stage, share)
        with self._lock:
            now, advances = self._clock(), self._advances
            if step.name != self._step.name or step.share < self._step.share:
                self._step_started = now
                self._advances = [_Point(now, step.share)] if step.share else []
            elif step.share > self._step.share:
                if len(advances) > 1 and advances[-1].time - advances[-2].time < _POINT_SECONDS:
                    advances.pop()
                advances.append(_Point(now, step.share))
            self._stage, self._share, self._step = str(stage), float(share), step

    def status(self) -> Status:
        with self._lock:
            now = self._clock()
            return Status(self._stage, self._share, now - self._started, self._estimate(now))

    def _estimate(self, now: float) -> Estimate | None:
        """None until there is evidence, and again once the work is well behind its pace."""
        step, points = self._step, self._advances
        if at_most := step.kind == "folds" and len(points) == 1:
            points = [_Point(self._step_started, 0.0), *points]
        if len(points) < 2 or points[-1].time - points[0].time < _LEAST_EVIDENCE_SECONDS:
            return None
        points = _steady(points)
        usual_wait = (points[-1].time - points[0].time) / (len(points) - 1)
        waited = now - points[-1].time
        seconds = _pace(points[0], points[-1]) * (1 - step.share) - min(waited, usual_wait)
        if seconds < 1 or waited > max(_STALL_SECONDS, 3 * usual_wait):
            return None
        return Estimate(seconds, "whole" if step.last else step.kind, at_most)


def _steady(points: list[_Point]) -> list[_Point]:
    """The later half of the step, but none of it from before a threefold change of pace.

    That happens when cached recordings give way to new ones.
    """

    def index_at(moment: float) -> int:
        return max(0, bisect_right(points, moment, key=lambda point: point.time) - 1)

    def stretch_before(end: int) -> int:
        return max(0, min(index_at(points[end].time - _STRETCH_SECONDS), end - _STRETCH_ADVANCES))

    half = index_at((points[0].time + points[-1].time) / 2)
    first = later = stretch_before(len(points) - 1)
    while first > 0 and later > half:
        earlier = stretch_before(first)
        change = _pace(points[earlier], points[first]) / _pace(points[first], points[-1])
        if not 1 / 3 < change < 3:  # The change may lie inside the stretch from `first`.
            return points[later:]
        first, later = earlier, first
    return points[half:]


def _pace(first: _Point, last: _Point) -> float:
    """The seconds that the whole step would take."""
    return (last.time - first.time) / (last.share - first.share)
