"""What the requests for a trial's audio, plays and answer have in common.

These requests take most of a busy server's time. So they read their own parameters instead of
using FastAPI's dependencies, and each passes to another thread only once.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from typing import Annotated, Any, TypeAlias, TypeVar

from fastapi import HTTPException, Request
from pydantic import AfterValidator, BaseModel, Field, ValidationError
from sqlalchemy import Connection, Engine, Row, bindparam, select
from sqlalchemy.exc import OperationalError
from starlette.requests import ClientDisconnect

from app.listening.admission import COOKIE, PREVIEW, digest
from app.studies.listeners.orm import Listener, Trial
from app.studies.orm import StoredClip, Study

Body = TypeVar("Body", bound=BaseModel)

# A computer's clock can be put back in the middle of a clip, and the answer is still wanted.
Seconds = Annotated[
    float, Field(allow_inf_nan=False), AfterValidator(lambda time: round(max(time, 0.0), 3))
]

_TRIAL = (
    select(Trial.id, Trial.listener_id, Trial.block, Trial.kind, Trial.clip_id, Trial.target)
    .add_columns(Study.design_json, Study.labels, Study.closed_at, Study.rate, Listener.preview)
    .add_columns(StoredClip.file, Listener.study_id, Listener.key_digest, Trial.second_clip_id)
    .join_from(Trial, Listener)
    .join(Study)
    .outerjoin(StoredClip, StoredClip.id == Trial.clip_id)
    .where(Trial.token == bindparam("token"), Listener.has_key(bindparam("key")))
    .where(Study.link == bindparam("link"))
)

_LONGEST_PAUSE_SECONDS = 0.25

Write: TypeAlias = Callable[[Connection], Any]
_QueuedWrite: TypeAlias = tuple[Write, Future[Any]]


def key_digest(request: Request) -> str:
    return digest(request.cookies.get(COOKIE, ""))


def find_trial(connection: Connection, request: Request) -> Row[Any] | None:
    """The trial in the request's address, with its study's settings, if it is this listener's."""
    link, token = request.path_params["link"], request.path_params["token"]
    if not (token + link).isprintable():
        return None
    parameters = {"token": token, "key": key_digest(request), "link": link.removesuffix(PREVIEW)}
    return connection.execute(_TRIAL, parameters).first()


async def read_body(request: Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await request.body())
    except ValidationError:
        raise HTTPException(422, "This is not an answer as the study's page sends it.") from None
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut short.") from None


async def commit(request: Request, write: Write) -> Any:
    """Run `write` in a transaction, and return its result once that is committed."""
    return await _committer(request.app.state.database.engine).commit(write)


def give_way_to_answers(request: Request) -> None:
    """Pause this thread while a backlog of answers is being written.

    A listener waits for each answer to be saved. Sounds are fetched well ahead, and someone who is
    only arriving has nothing to lose, so in an overloaded server those can wait.
    """
    _committer(request.app.state.database.engine).no_backlog.wait(_LONGEST_PAUSE_SECONDS)


class GroupCommitter:
    """One thread commits, in one transaction, all the writes that have queued up.

    A commit waits for the disk, and SQLite allows one writer at a time. With a shared commit, many
    listeners wait for the disk once instead of in turn.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._queue: deque[_QueuedWrite] = deque()
        self._thread = ThreadPoolExecutor(1, "answers")
        self.no_backlog = threading.Event()
        self.no_backlog.set()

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

    def _write_all(self, batch: list[_QueuedWrite], connection: Connection) -> list[Any]:
        """Others go on during the commit, so that a slow disk does not hold them up too."""
        if len(batch) > 1:
            self.no_backlog.clear()
        try:
            return [write(connection) for write, _ in batch]
        finally:
            self.no_backlog.set()

    def _commit_batch(self, batch: list[_QueuedWrite]) -> None:
        try:
            with self._engine.begin() as connection:
                results = self._write_all(batch, connection)
        except Exception as error:
            for item in batch:
                if len(batch) == 1 or isinstance(error, OperationalError):
                    item[1].set_exception(error)
                else:  # Retry separately, so that one bad write does not fail the others.
                    self._commit_batch([item])
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)


_committer = lru_cache(maxsize=1)(GroupCommitter)
