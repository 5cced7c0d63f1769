"""Jobs done in the test's own process, with no worker."""

from app.platform.jobs.running import job_ids, run
from app.workflows.jobs import JOB_KINDS


def run_queued(database):
    """Do every queued job, and those that they queue."""
    done = 0
    while waiting := [number for number in job_ids(database, "queued") if number > done]:
        run(database, JOB_KINDS, done := waiting[0])
