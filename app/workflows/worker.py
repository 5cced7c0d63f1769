"""The worker process, and the supervisor that keeps one running beside the server."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn, get_args

from sqlalchemy.exc import OperationalError

from app.platform.database import Database
from app.platform.jobs import heartbeat, running
from app.platform.jobs.orm import Lane
from app.platform.jobs.service import JobQueue
from app.platform.logs import log_to_terminal
from app.platform.process_pool import end_children
from app.platform.settings import Settings
from app.workflows.jobs import JOB_KINDS
from app.workflows.schema import open_database
from app.workflows.upkeep import keep_up

log = logging.getLogger("isogloss")

_ROUND_SECONDS = 2.0


def work(settings: Settings) -> NoReturn:
    """Run jobs until SIGINT or SIGTERM. A job that is then in progress goes back into the queue."""
    database = open_database(settings)
    in_progress: set[int] = set()

    def perform(job_id: int) -> None:
        in_progress.add(job_id)
        try:
            running.run(database, JOB_KINDS, job_id)
        finally:
            in_progress.discard(job_id)

    queues = {lane: JobQueue(settings, lane, perform) for lane in get_args(Lane)}
    consumers = [
        queue.huey.create_consumer(workers=1 if lane == "long" else 2, max_delay=0.3)
        for lane, queue in queues.items()
    ]
    for consumer in consumers:
        consumer.start()
    stop = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stop.set())
    parent = multiprocessing.parent_process()
    while not stop.is_set() and (parent is None or parent.is_alive()):
        keep_up(database)
        for consumer in consumers:
            consumer.check_worker_health()
        try:
            for lane, queue in queues.items():
                _resend(database, lane, queue, in_progress)
            heartbeat.beat(settings)
        except Exception as error:  # huey raises its database driver's own exceptions.
            log.warning("The queue cannot be read (%s)", type(error).__name__)
        stop.wait(_ROUND_SECONDS)
    for consumer in consumers:
        consumer.stop_flag.set()
    heartbeat.heartbeat_file(settings).unlink(missing_ok=True)
    with suppress(OperationalError):
        for job_id in list(in_progress):
            running.update_if(database, job_id, "running", state="queued", stage="", share=0.0)
    end_children()
    os._exit(0)  # Do not wait for a job's computing threads.


def _resend(database: Database, lane: Lane, queue: JobQueue, in_progress: set[int]) -> None:
    """Resend queued jobs, in case huey has lost one. Sending a job twice does no harm."""
    if not queue.huey.pending_count():
        for job_id in running.job_ids(database, "queued", lane=lane):
            if job_id not in in_progress:
                queue.send(job_id)


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    """Keep a worker running for as long as the block does, replacing any that dies."""
    stop = threading.Event()

    def supervise() -> None:
        while not stop.is_set():
            process = multiprocessing.get_context("spawn").Process(
                target=_run_child, args=(settings,)
            )
            process.start()
            while process.is_alive() and not stop.wait(0.5):
                pass
            if not stop.wait(1):
                log.warning("The worker ended with status %s. Starting another.", process.exitcode)
        process.terminate()
        process.join(10)
        process.kill()

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()


def _run_child(settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)  # The web process, which serves listeners, has priority.
    log_to_terminal()
    work(settings)
