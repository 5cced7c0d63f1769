"""Defining, queueing and cancelling jobs.

There are two queues, or lanes, so that a short job never waits behind an experiment.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from huey import PostgresHuey, SqliteHuey
from sqlalchemy import event, make_url, update
from sqlalchemy.orm import Session

from app.platform.database import lock, now
from app.platform.jobs.orm import Job, Lane
from app.platform.settings import Settings
from engine.core.progress import Progress

log = logging.getLogger("isogloss")

_TASK_NAME = {"__module__": "app.jobs.queue", "name": "run_job"}
"""huey stores this in each queued message, so it must stay as the first release had it."""


class JobQueue:
    """One lane's huey queue, which carries job ids. Only a worker passes `perform`."""

    def __init__(
        self, settings: Settings, lane: Lane, perform: Callable[[int], None] = lambda job_id: None
    ) -> None:
        url = make_url(settings.database_url)
        self.huey: Any
        if url.get_backend_name() == "sqlite":
            queue_file = settings.data_dir / "queue.db"
            self.huey = SqliteHuey(lane, filename=str(queue_file), results=False)
        else:
            address = url.set(drivername="postgresql").render_as_string(hide_password=False)
            self.huey = PostgresHuey(lane, dsn=address, results=False)
        self.send: Callable[[int], object] = self.huey.task(**_TASK_NAME)(perform)


class CancelledError(Exception):
    """Raised inside a job that has been cancelled, to stop it."""


@dataclass(frozen=True)
class JobContext:
    """The first argument of every job's function."""

    db: Session
    """The job commits for itself. It must hold no uncommitted write when it calls `progress`."""
    settings: Settings
    progress: Progress
    """Raises CancelledError once the job has been cancelled."""
    job_id: int

    def finish(self) -> Job:
        """Mark the job done, in the transaction that stores its outcome. Raises if cancelled."""
        job = self.db.get_one(Job, self.job_id)
        lock(self.db, job)
        if job.state != "running":
            raise CancelledError
        job.state, job.stage, job.share, job.finished_at = "done", "", 1.0, now()
        return job


JobFunction: TypeAlias = Callable[..., dict[str, Any] | None]


@dataclass(frozen=True)
class JobKind:
    kind: str
    lane: Lane
    perform: JobFunction

    def followed_by(self, then: Callable[[Session, Any], None]) -> "JobKind":
        """Give the job its `then` argument, which it calls just before it commits its outcome."""
        return replace(self, perform=partial(self.perform, then=then))

    def enqueue(self, db: Session, **arguments: Any) -> Job:
        """Add a job to the caller's transaction. It is sent to the worker when that commits."""
        job = Job(kind=self.kind, lane=self.lane, arguments=arguments)
        db.add(job)
        db.flush()
        job_id = job.id
        event.listen(db, "after_commit", lambda _: self._send(db, job_id), once=True)
        return job

    def _send(self, db: Session, job_id: int) -> None:
        try:
            queue = JobQueue(db.info["settings"], self.lane)
            queue.send(job_id)
            queue.huey.storage.close()
        except Exception as error:  # The job is committed, so the worker will still find it.
            log.warning("Job %d could not be sent yet (%s)", job_id, type(error).__name__)


def job_kind(kind: str, lane: Lane = "short") -> Callable[[JobFunction], JobKind]:
    """Decorate a function of a `JobContext` and JSON arguments. It must be safe to run twice."""
    return partial(JobKind, kind, lane)


def cancel(db: Session, job: Job) -> None:
    """Cancel a job. A running one stops when it next reports progress. The caller commits."""
    db.execute(
        update(Job)
        .where(Job.id == job.id, Job.state.in_(("queued", "running")))
        .values(state="cancelled", finished_at=now())
    )
