"""Puts a running job's progress in its row, for its page and the API, and in the worker's log."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from math import inf

from sqlalchemy.exc import OperationalError

from app.platform.jobs.service import CancelledError
from engine.core.progress_lines import ProgressLines
from engine.core.time_left import Clock, Estimator

log = logging.getLogger("isogloss.jobs")

REFRESH_SECONDS = 2.0
_RECORD_EVERY_SECONDS = 0.5


class JobProgress:
    """`update` changes the job's row, and returns False if the job is no longer running."""

    def __init__(
        self, job_id: int, update: Callable[..., bool], clock: Clock = time.monotonic
    ) -> None:
        self._update, self._clock, self._estimator = update, clock, Estimator(clock)
        self._recorded_at = -inf
        self.lines = ProgressLines(
            self._estimator, lambda line: log.info("Job %d: %s", job_id, line)
        )

    def __call__(self, stage: str, share: float) -> None:
        self._estimator(stage, share)
        due = self._clock() - self._recorded_at >= _RECORD_EVERY_SECONDS or share >= 1
        if due and not self._record():
            raise CancelledError

    def refresh(self) -> None:
        """Keep the log and the estimate going while a slow step reports nothing."""
        self.lines.write_if_due()
        if self._clock() - self._recorded_at >= REFRESH_SECONDS:
            with suppress(OperationalError):  # The job's own next report meets an outage too.
                self._record()

    def _record(self) -> bool:
        stage, share, _, estimate = self._estimator.status()
        if running := self._update(
            stage=stage, share=share, estimate=estimate and asdict(estimate)
        ):
            self._recorded_at = self._clock()
        return running
