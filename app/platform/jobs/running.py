"""Runs a job, and detects jobs whose worker has died.

The process that runs a job holds a file lock, which the operating system releases however the
process ends. So a "running" job whose lock is free has lost its worker.
"""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

from filelock import Timeout
from sqlalchemy import select, update
from sqlalchemy.exc import OperationalError

from app.platform.database import Database, describe_outage, now
from app.platform.jobs.orm import Job, JobState
from app.platform.jobs.reporting import REFRESH_SECONDS, JobProgress
from app.platform.jobs.service import CancelledError, JobContext, JobKind
from app.platform.locks import temporary_lock
from app.platform.rewording import without_paths
from engine.core.errors import IsoglossError
from engine.core.progress import Progress, no_progress
from engine.core.progress_lines import every

log = logging.getLogger("isogloss")

ABANDONED = (
    "The worker stopped before this was finished: it was killed, ran out of memory or lost the "
    "database. Nothing half-done was kept."
)

JobKinds = Mapping[str, JobKind]


def run(database: Database, kinds: JobKinds, job_id: int, progress: Progress = no_progress) -> None:
    """Run a queued job in this thread. Do nothing if it is running elsewhere, or has ended."""
    with suppress(Timeout), _lock(database, job_id):
        if update_if(database, job_id, "queued", state="running", started_at=now(), estimate=None):
            record = JobProgress(job_id, partial(update_if, database, job_id, "running"))

            def report(stage: str, share: float) -> None:
                progress(stage, share)
                record(stage, share)

            with every(REFRESH_SECONDS, record.refresh):
                outcome = _attempt(database, kinds, job_id, report)
            record.lines.end(outcome["state"].capitalize())
            update_if(database, job_id, "running", finished_at=now(), **outcome)


def fail_abandoned(database: Database) -> None:
    """Mark as failed every running job whose worker has died."""
    for job_id in job_ids(database, "running"):
        with suppress(Timeout), _lock(database, job_id):
            update_if(
                database, job_id, "running", state="failed", error=ABANDONED, finished_at=now()
            )


def job_ids(database: Database, state: JobState, **filters: object) -> list[int]:
    with database.session() as db:
        return list(db.scalars(select(Job.id).filter_by(state=state, **filters).order_by(Job.id)))


def update_if(database: Database, job_id: int, expected: JobState, /, **changes: Any) -> bool:
    """Update a job if it is still in the expected state, and return whether it was."""
    change = update(Job).where(Job.id == job_id, Job.state == expected).values(changes)
    with database.engine.begin() as connection:
        return connection.execute(change).rowcount == 1


def _lock(database: Database, job_id: int) -> AbstractContextManager[None]:
    return temporary_lock(database.settings.locks_dir / f"job-{job_id}.lock", blocking=False)


def _attempt(
    database: Database, kinds: JobKinds, job_id: int, progress: Progress
) -> dict[str, Any]:
    """Call the job's function, and return the changes to make to its row."""
    try:
        with database.session() as db:
            job = db.get_one(Job, job_id)
            db.commit()
            context = JobContext(db, database.settings, progress, job_id)
            result = kinds[job.kind].perform(context, **job.arguments)
        return {"state": "done", "share": 1.0, "stage": "", "result": result}
    except CancelledError:
        return {"state": "cancelled"}
    except IsoglossError as error:
        cause = without_paths(str(error), database.settings.data_dir)
    except (OperationalError, OSError) as error:
        cause = f"{describe_outage(error)} Nothing half-done was kept."
        log.error("Job %d: %s", job_id, cause)
    except MemoryError:
        cause = "The worker ran out of memory. Nothing half-done was kept."
    except Exception:
        log.exception("Job %d failed", job_id)
        cause = "This is a fault in Isogloss. The worker's log has the details."
    return {"state": "failed", "error": cause}
