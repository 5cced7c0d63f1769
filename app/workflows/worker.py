"""The worker process, and the server's care of one."""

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
from app.platform.settings import Settings
from app.workflows.jobs import JOB_KINDS
from app.workflows.schema import open_database
from app.workflows.upkeep import keep_up

log = logging.getLogger("isogloss")

_ROUND_SECONDS = 2.0


def work(settings: Settings) -> NoReturn:
    """Do jobs until told to stop. One that is under way then goes back into the queue."""
    database = open_database(settings)
    under_way: set[int] = set()

    def perform(number: int) -> None:
        under_way.add(number)
        try:
            running.run(database, JOB_KINDS, number)
        finally:
            under_way.discard(number)

    queues = {lane: JobQueue(settings, lane, perform) for lane in get_args(Lane)}
    consumers = [
        queue.huey.create_consumer(workers=1 if lane == "long" else 2, max_delay=0.3)
        for lane, queue in queues.items()
    ]
    for consumer in consumers:
        consumer.start()
    stop = threading.Event()
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: stop.set())
    parent = multiprocessing.parent_process()
    while not stop.is_set() and (parent is None or parent.is_alive()):
        keep_up(database)
        for consumer in consumers:
            consumer.check_worker_health()
        try:
            for lane, queue in queues.items():
                _resend(database, lane, queue, under_way)
            heartbeat.beat(settings)
        except Exception as error:  # huey passes on its driver's own.
            log.warning("The queue cannot be read (%s)", type(error).__name__)
        stop.wait(_ROUND_SECONDS)
    for consumer in consumers:
        consumer.stop_flag.set()
    heartbeat.heartbeat_file(settings).unlink(missing_ok=True)
    with suppress(OperationalError):
        for number in list(under_way):
            running.update_if(database, number, "running", state="queued", stage="", share=0.0)
    os._exit(0)  # Without waiting for the threads of a job's arithmetic.


def _resend(database: Database, lane: Lane, queue: JobQueue, under_way: set[int]) -> None:
    """The queue can lose a job, which our table cannot. Sending one twice does no harm."""
    if not queue.huey.pending_count():
        for number in running.job_ids(database, "queued", lane=lane):
            if number not in under_way:
                queue.send(number)


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    """Keep a worker running for as long as the block does, replacing any that dies."""
    stop = threading.Event()

    def supervise() -> None:
        while not stop.is_set():
            process = multiprocessing.get_context("spawn").Process(target=_child, args=(settings,))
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


def _child(settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)  # Listeners come first.
    log_to_terminal()
    work(settings)
