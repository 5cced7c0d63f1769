"""What the requests for a trial's audio, plays and answer have in common.

These requests take most of a busy server's time. So they read their own parameters instead of
using FastAPI's dependencies, and each passes to another thread only once.
"""

from functools import lru_cache
from typing import Annotated, Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import AfterValidator, BaseModel, Field, ValidationError
from sqlalchemy import Connection, Row, bindparam, select
from starlette.requests import ClientDisconnect

from app.listening.admission import COOKIE, PREVIEW
from app.listening.group_commit import GroupCommitter, Write
from app.listening.tickets import digest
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
    .add_columns(StoredClip.file, Listener.study_id)
    .join_from(Trial, Listener)
    .join(Study)
    .outerjoin(StoredClip, StoredClip.id == Trial.clip_id)
    .where(Trial.token == bindparam("token"), Listener.has_key(bindparam("key")))
    .where(Study.link == bindparam("link"))
)
_committer = lru_cache(maxsize=1)(GroupCommitter)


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
