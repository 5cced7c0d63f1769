"""Defining, queueing and cancelling jobs."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from sqlalchemy import event, update
from sqlalchemy.orm import Session

from app.platform.database import lock, now
from app.platform.jobs.orm import Job, Lane
from app.platform.jobs.queue import JobQueue
from app.platform.settings import Settings
from engine.core.progress import Progress

log = logging.getLogger("isogloss")


class CancelledError(Exception):
    """Ends the work of a job that is no longer wanted."""


@dataclass(frozen=True)
class JobContext:
    """What a job works with."""

    db: Session
    """The job commits for itself. Hold no uncommitted write while calling `progress`."""
    settings: Settings
    progress: Progress
    """Raises once the job has been cancelled."""
    number: int

    def finish(self) -> Job:
        """Mark the job done in the transaction that stores its outcome, unless it was cancelled."""
        job = self.db.get_one(Job, self.number)
        lock(self.db, job)
        if job.state != "running":
            raise CancelledError
        job.state, job.stage, job.share, job.finished_at = "done", "", 1.0, now()
        return job


Perform: TypeAlias = Callable[..., dict[str, Any] | None]


@dataclass(frozen=True)
class JobKind:
    kind: str
    lane: Lane
    perform: Perform

    def followed_by(self, then: Callable[[Session, Any], None]) -> "JobKind":
        """Give the job its `then` argument, which it calls just before it commits its outcome."""
        return replace(self, perform=partial(self.perform, then=then))

    def enqueue(self, db: Session, **arguments: Any) -> Job:
        """Add a job to the caller's transaction. It is sent to the worker when that commits."""
        job = Job(kind=self.kind, lane=self.lane, arguments=arguments)
        db.add(job)
        db.flush()
        number = job.id
        event.listen(db, "after_commit", lambda _: self._send(db, number), once=True)
        return job

    def _send(self, db: Session, number: int) -> None:
        try:
            queue = JobQueue(db.info["settings"], self.lane)
            queue.send(number)
            queue.huey.storage.close()
        except Exception as error:  # The job is committed, and the worker looks for lost ones.
            log.warning("Job %d could not be sent yet (%s)", number, type(error).__name__)


def job_kind(kind: str, lane: Lane = "short") -> Callable[[Perform], JobKind]:
    """Define a kind of job: a function of a `JobContext` and JSON arguments. It may be rerun."""
    return partial(JobKind, kind, lane)


def cancel(db: Session, job: Job) -> None:
    """A running job stops when it next reports progress. The caller commits."""
    db.execute(
        update(Job)
        .where(Job.id == job.id, Job.state.in_(("queued", "running")))
        .values(state="cancelled", finished_at=now())
    )
