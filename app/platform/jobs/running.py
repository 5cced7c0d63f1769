"""Runs a job, and notices those whose worker has died.

Whoever runs a job holds a lock on a file. The system frees it however the process ends, so a job
that is "running" with its lock free has lost its worker.
"""

import logging
from collections.abc import Mapping
from contextlib import suppress
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import select, update
from sqlalchemy.exc import OperationalError

from app.platform.database import Database, now
from app.platform.jobs.orm import Job, State
from app.platform.jobs.service import CancelledError, JobContext, JobKind
from app.platform.outages import describe_outage
from app.platform.rewording import without_paths
from engine.core.errors import IsoglossError
from engine.core.progress import Progress, no_progress

log = logging.getLogger("isogloss")

ABANDONED = (
    "The worker stopped before this was finished: it was killed, ran out of memory or lost the "
    "database. Nothing half-done was kept."
)
_REPORT_SECONDS = 0.5


def run(
    database: Database, kinds: Mapping[str, JobKind], number: int, watch: Progress = no_progress
) -> None:
    """Do a queued job here and now. If it is being done elsewhere, or has been, do nothing."""
    lock = _lock(database, number)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return
    try:
        if move(database, number, "queued", state="running", started_at=now()):
            outcome = _attempt(database, kinds, number, _reporter(database, number, watch))
            move(database, number, "running", finished_at=now(), **outcome)
            Path(lock.lock_file).unlink(missing_ok=True)
    finally:
        lock.release()


def fail_abandoned(database: Database) -> None:
    for number in numbers(database, "running"):
        with suppress(Timeout), _lock(database, number).acquire(blocking=False):
            move(database, number, "running", state="failed", error=ABANDONED, finished_at=now())


def numbers(database: Database, state: State, **equal: object) -> list[int]:
    with database.session() as db:
        return list(db.scalars(select(Job.id).filter_by(state=state, **equal).order_by(Job.id)))


def move(database: Database, number: int, expected: State, /, **changes: Any) -> bool:
    """Change a job, if it is still in the state expected."""
    change = update(Job).where(Job.id == number, Job.state == expected).values(changes)
    with database.engine.begin() as connection:
        return connection.execute(change).rowcount == 1


def _lock(database: Database, number: int) -> FileLock:
    return FileLock(database.settings.locks_dir / f"job-{number}.lock")


def _attempt(
    database: Database, kinds: Mapping[str, JobKind], number: int, progress: Progress
) -> dict[str, Any]:
    try:
        with database.session() as db:
            job = db.get_one(Job, number)
            db.commit()
            work = JobContext(db, database.settings, progress, number)
            result = kinds[job.kind].perform(work, **job.arguments)
        return {"state": "done", "share": 1.0, "stage": "", "result": result}
    except CancelledError:
        return {"state": "cancelled"}
    except IsoglossError as error:
        cause = without_paths(str(error), database.settings.data_dir)
    except (OperationalError, OSError) as error:
        cause = f"{describe_outage(error)} Nothing half-done was kept."
        log.error("Job %d: %s", number, cause)
    except MemoryError:
        cause = "The worker ran out of memory. Nothing half-done was kept."
    except Exception:
        log.exception("Job %d failed", number)
        cause = "This is a fault in Isogloss. The worker's log has the details."
    return {"state": "failed", "error": cause}


def _reporter(database: Database, number: int, watch: Progress) -> Progress:
    reported = -inf

    def report(stage: str, share: float) -> None:
        nonlocal reported
        watch(stage, share)
        if monotonic() - reported >= _REPORT_SECONDS or share >= 1:
            if not move(database, number, "running", stage=stage, share=float(share)):
                raise CancelledError
            reported = monotonic()

    return report
