"""Group commit: one thread commits, in one transaction, all the answers that have queued up.

A commit waits for the disk, and SQLite allows one writer at a time. With a shared commit, many
listeners wait for the disk once instead of in turn.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeAlias

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import OperationalError

Write: TypeAlias = Callable[[Connection], Any]
_QueuedWrite: TypeAlias = tuple[Write, Future[Any]]


class GroupCommitter:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._queue: deque[_QueuedWrite] = deque()
        self._thread = ThreadPoolExecutor(1, "answers")

    async def commit(self, write: Write) -> Any:
        """Return the result of `write` once it is committed. `write` may be run twice."""
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._queue.append((write, future))
        self._thread.submit(self._drain)
        return await asyncio.wrap_future(future)

    def _drain(self) -> None:
        if batch := [self._queue.popleft() for _ in range(len(self._queue))]:
            self._commit_batch(batch)

    def _commit_batch(self, batch: list[_QueuedWrite]) -> None:
        try:
            with self._engine.begin() as connection:
                results = [write(connection) for write, _ in batch]
        except Exception as error:
            for item in batch:
                if len(batch) == 1 or isinstance(error, OperationalError):
                    item[1].set_exception(error)
                else:  # Retry separately, so that one bad write does not fail the others.
                    self._commit_batch([item])
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
