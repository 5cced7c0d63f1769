"""A process beside the web process, for arithmetic that someone is waiting for.

In a thread it would hold Python's lock, and with it every listener's request.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing.util import Finalize
from typing import Any, TypeVar

from fastapi import HTTPException

Result = TypeVar("Result")


class ProcessPool:
    """Starts with its first task, and again after it has died."""

    def __init__(self, processes: int = 1, prepare: Callable[[], None] | None = None) -> None:
        self._new_pool = partial(_new_pool, processes, prepare)
        self._pool = self._new_pool()
        self.upload_slots = asyncio.Semaphore(2)
        """Hold this while a task's large arguments are in memory."""

    def submit(self, task: Callable[..., Result], *arguments: Any) -> Future[Result]:
        try:
            return self._pool.submit(task, *arguments)
        except BrokenProcessPool:
            self._pool = self._new_pool()
            return self._pool.submit(task, *arguments)

    async def run(self, task: Callable[..., Result], *arguments: Any) -> Result:
        try:
            return await asyncio.wrap_future(self.submit(task, *arguments))
        except BrokenProcessPool:
            message = "The analysis was killed, perhaps for lack of memory. Try again."
            raise HTTPException(503, message) from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _new_pool(processes: int, prepare: Callable[[], None] | None) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _begin, (prepare,))


def _begin(prepare: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(5)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    Finalize(None, _end_children, exitpriority=100)
    if prepare:
        prepare()


def _end_children() -> None:
    """The aligner's idle workers would keep a stopping server waiting for a minute."""
    for child in multiprocessing.active_children():
        child.terminate()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
