"""Commits answers from one thread, together with any others that came in meanwhile.

A commit waits for the disk, and SQLite has one writer at a time. With shared commits a crowd of
listeners waits for the disk once, where with a commit each they would queue for it.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeAlias

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import OperationalError

Work: TypeAlias = Callable[[Connection], Any]
Item: TypeAlias = tuple[Work, Future[Any]]


class GroupCommitter:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._queue: deque[Item] = deque()
        self._thread = ThreadPoolExecutor(1, "answers")

    async def commit(self, work: Work) -> Any:
        """What `work` returned, once its transaction is committed. It may be tried twice."""
        done: Future[Any] = Future()
        done.set_running_or_notify_cancel()
        self._queue.append((work, done))
        self._thread.submit(self._drain)
        return await asyncio.wrap_future(done)

    def _drain(self) -> None:
        if batch := [self._queue.popleft() for _ in range(len(self._queue))]:
            self._together(batch)

    def _together(self, batch: list[Item]) -> None:
        try:
            with self._engine.begin() as connection:
                results = [work(connection) for work, _ in batch]
        except Exception as error:
            for item in batch:
                if len(batch) == 1 or isinstance(error, OperationalError):
                    item[1].set_exception(error)
                else:  # One listener's fault must not fail the others.
                    self._together([item])
        else:
            for (_, done), result in zip(batch, results, strict=True):
                done.set_result(result)
