"""Process pools for computation that a web request is waiting for.

In a thread, the computation would hold the GIL and delay every listener's request.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.util import Finalize
from typing import Any, TypeVar

from fastapi import HTTPException

Returned = TypeVar("Returned")

_KILLED = "The analysis was killed, perhaps for lack of memory. Try again."


class ProcessPool:
    """Starts its processes on first use, and restarts them if one dies.

    Each new process calls `prepare` first.
    """

    def __init__(self, processes: int = 1, prepare: Callable[[], None] | None = None) -> None:
        self._new_pool = partial(_new_pool, processes, prepare)
        self._pool = self._new_pool()
        self.upload_slots = asyncio.Semaphore(4)
        """Limits how many requests hold a large upload in memory at once."""

    def submit(self, function: Callable[..., Returned], *arguments: Any) -> Future[Returned]:
        try:
            return self._pool.submit(function, *arguments)
        except BrokenProcessPool:
            self._pool = self._new_pool()
            return self._pool.submit(function, *arguments)

    def start(self) -> None:
        """Start a process now, so that the first request need not wait for that."""
        self.submit(os.getpid)

    async def run(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        try:
            return await asyncio.wrap_future(self.submit(function, *arguments))
        except BrokenProcessPool:
            raise HTTPException(503, _KILLED) from None

    async def run_in_thread(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        """Like `run`, but the process takes other work meanwhile, with the models that it holds."""
        receiver = await self.run(_start_thread, partial(function, *arguments))
        returned: Returned = await asyncio.to_thread(_receive, receiver)
        return returned

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _new_pool(processes: int, prepare: Callable[[], None] | None) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        processes, multiprocessing.get_context("spawn"), _start_process, (prepare,)
    )


def _start_thread(work: Callable[[], Any]) -> Connection:
    """Returns the pipe from which to read the result."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def reply() -> None:
        with sender:
            try:
                sender.send(work())
            except Exception as error:
                error.add_note(traceback.format_exc())  # A traceback does not pickle.
                sender.send(error)

    threading.Thread(target=reply, daemon=True).start()
    return receiver


def _receive(receiver: Connection) -> Any:
    with receiver:
        try:
            reply = receiver.recv()
        except EOFError:
            raise HTTPException(503, _KILLED) from None
    if isinstance(reply, BrokenProcessPool):  # One of the aligner's own workers died.
        raise HTTPException(503, _KILLED)
    if isinstance(reply, Exception):
        raise reply
    return reply


def _start_process(prepare: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(5)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    Finalize(None, end_children, exitpriority=100)
    if prepare:
        prepare()


def end_children() -> None:
    """Without this, the aligner's idle workers outlast the process by a minute."""
    for child in multiprocessing.active_children():
        child.terminate()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        end_children()
        os._exit(0)
