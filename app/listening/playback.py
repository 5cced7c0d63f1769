"""Serves a trial's audio, and counts its plays so that a limit on plays holds in any browser."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from fastapi import Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, update
from starlette.routing import Route

from app.listening import checks
from app.listening.trial_requests import Seconds, commit, find_trial, give_way_to_answers, read_body
from app.platform.database import Database, find
from app.platform.refusals import NotFoundError
from app.platform.web.access import public
from app.studies.clip_maker import ClipMaker
from app.studies.clips import babble_of, clip_audio
from app.studies.listeners.orm import Trial
from app.studies.listeners.service import takes_answers
from app.studies.orm import StoredClip, stored_design
from engine.conditions.level import wav_bytes

_CLIP_HEADERS = {
    "Accept-Ranges": "bytes",
    # A file's real date and tag would reveal the order in which the clips were made.
    "Last-Modified": "Thu, 01 Jan 1970 00:00:00 GMT",
    "ETag": '"clip"',
}

_THREADS = ThreadPoolExecutor(2, "sounds")
"""Few, since every busy thread takes a share of the interpreter from the one that saves answers."""


class PlayReport(BaseModel):
    plays: int = Field(ge=1, le=1_000_000)
    position: Seconds | None
    """None once the play has ended."""


@public
async def count_play(request: Request) -> Response:
    report = await read_body(request, PlayReport)
    await commit(request, partial(_store_play, request, report))
    return Response(status_code=204)


def _store_play(request: Request, report: PlayReport, connection: Connection) -> None:
    """Reports can arrive out of order, so one is stored only if it is later than the last."""
    if (trial := find_trial(connection, request)) is None:
        return
    position = report.position
    behind = Trial.played_to.is_not(None) if position is None else Trial.played_to < position
    earlier = (Trial.plays < report.plays) | ((Trial.plays == report.plays) & behind)
    values = {"plays": report.plays, "played_to": position}
    connection.execute(update(Trial).where(Trial.id == trial.id, earlier).values(values))


@public
async def get_audio(request: Request) -> Response:
    found = await asyncio.get_running_loop().run_in_executor(_THREADS, _audio, request)
    if isinstance(found, Response):
        return found
    return Response(await asyncio.to_thread(found), media_type="audio/wav")


def _audio(request: Request) -> Response | Callable[[], bytes]:
    """The reply, or a function that makes the sound if that is slow."""
    give_way_to_answers(request)
    database: Database = request.app.state.database
    with database.single_query() as connection:
        trial = find_trial(connection, request)
    if trial is None or not (
        trial.preview or takes_answers(stored_design(trial.design_json), trial.closed_at)
    ):
        raise NotFoundError("There is no such sound.")
    if trial.file is None or trial.second_clip_id:
        generate = partial(_generate_wav, database, trial, request.path_params["token"])
        cached = trial.kind in ("volume", "attention")
        return Response(generate(), media_type="audio/wav") if cached else generate
    path = database.settings.data_dir / trial.file
    if "range" in request.headers:
        return FileResponse(path, 200, _CLIP_HEADERS, "audio/wav", stat_result=path.stat())
    return Response(path.read_bytes(), 200, _CLIP_HEADERS, "audio/wav")


def _generate_wav(database: Database, trial: Row[Any], token: str) -> bytes:
    """The audio that has no file: a check's, a pair of clips, or a draft's clip in a preview."""
    if trial.kind == "volume":
        return checks.volume_tune()
    if trial.kind == "attention":
        return checks.beeps(trial.target)
    if trial.kind != "clip":
        return wav_bytes(checks.huggins(trial.target, int(token, 16)), checks.HUGGINS_RATE)
    with database.session() as db:
        clips = [find(db, StoredClip, i) for i in (trial.clip_id, trial.second_clip_id) if i]
        voices = babble_of(db, trial.study_id) if trial.file is None else []
    settings = database.settings
    if trial.file:
        sounds = [clip_audio(settings, clip).samples for clip in clips]
    else:
        maker = ClipMaker(settings, stored_design(trial.design_json), trial.rate, voices)
        sounds = [maker.preview(c.recording, c.seconds, c.condition).samples for c in clips]
    if sounds[1:]:
        sounds.insert(1, checks.between_speakers(trial.rate))
    return wav_bytes(np.concatenate(sounds), trial.rate)


ROUTES = [
    Route("/listen/{link}/sounds/{token}", get_audio),
    Route("/listen/{link}/plays/{token}", count_play, methods=["POST"]),
]
