"""What the page of trials calls: a trial's sound, and the saving of its plays and answer.

These take most of a busy server's time. So each reads its own parameters, and passes to another
thread only once.
"""

import asyncio
from functools import lru_cache, partial
from typing import Any, TypeVar

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, ValidationError
from sqlalchemy import Row
from starlette.requests import ClientDisconnect

from app.listening import answers, check_audio, entry, plays
from app.listening.group_commit import GroupCommitter
from app.platform.database import Database, find
from app.platform.refusals import NotFoundError
from app.platform.web.access import public
from app.studies.clips import make_wav
from app.studies.listeners.service import takes_answers
from app.studies.orm import StoredClip, stored_design
from app.studies.rendering import wav

Body = TypeVar("Body", bound=BaseModel)

router = APIRouter(prefix="/listen/{link}", include_in_schema=False)

_CLIP_HEADERS = {
    "Accept-Ranges": "bytes",
    # A file's own date and tag would tell the order in which the clips were made.
    "Last-Modified": "Thu, 01 Jan 1970 00:00:00 GMT",
    "ETag": '"clip"',
}


@lru_cache(maxsize=1)
def _writer(database: Database) -> GroupCommitter:
    return GroupCommitter(database.engine)


def _names(request: Request) -> dict[str, Any]:
    return {"key": request.cookies.get(entry.COOKIE, ""), **request.path_params}


async def _body(request: Request, form: type[Body]) -> Body:
    try:
        return form.model_validate_json(await request.body())
    except ValidationError:
        raise HTTPException(422, "This is not an answer as the study's page sends it.") from None
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut short.") from None


@router.post("/plays/{token}")
@public
async def count_play(request: Request) -> Response:
    work = partial(plays.store, playback=await _body(request, plays.Playback), **_names(request))
    await _writer(request.app.state.database).commit(work)
    return Response(status_code=204)


@router.post("/answers/{token}")
@public
async def answer(request: Request) -> Response:
    submitted = await _body(request, answers.Submitted)
    work = partial(answers.store, submitted=submitted, **_names(request))
    reply = await _writer(request.app.state.database).commit(work)
    return JSONResponse(reply, 200 if "saved" in reply else 422 if "problems" in reply else 404)


@router.get("/sounds/{token}")
@public
async def sound(request: Request) -> Response:
    return await asyncio.to_thread(_sound, request)


def _sound(request: Request) -> Response:
    database: Database = request.app.state.database
    with database.engine.connect() as connection:
        trial = answers.own_trial(connection, **_names(request))
    if trial is None or not (
        trial.preview or takes_answers(stored_design(trial.design_json), trial.closed_at)
    ):
        raise NotFoundError("There is no such sound.")
    if trial.file is None:
        made = _made_now(database, trial, request.path_params["token"])
        return Response(made, media_type="audio/wav")
    path = database.settings.data_dir / trial.file
    if "range" in request.headers:
        return FileResponse(path, 200, _CLIP_HEADERS, "audio/wav", stat_result=path.stat())
    return Response(path.read_bytes(), 200, _CLIP_HEADERS, "audio/wav")


def _made_now(database: Database, trial: Row[Any], token: str) -> bytes:
    if trial.kind == "volume":
        return check_audio.volume_tune()
    if trial.kind == "attention":
        return check_audio.beeps(trial.target)
    if trial.kind != "clip":
        return wav(check_audio.huggins(trial.target, int(token, 16)), check_audio.HUGGINS_RATE)
    with database.session() as db:  # A draft's clip, in a preview.
        clip = find(db, StoredClip, trial.clip_id)
    return make_wav(database.settings, stored_design(trial.design_json), clip, trial.rate)[1]
