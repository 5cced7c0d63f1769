"""Classifying an upload at once or as a job, with the schemas of the request and its replies."""

import json
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path, PureWindowsPath
from typing import Any

from fastapi import Request, UploadFile
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from app.classify.answering import WAITING_SECONDS, ClassifyOptions, answer
from app.classify.jobs import classify_later
from app.experiments.api import ErasureMark
from app.experiments.maps import SpeakerOnMap, identity, playable_by_fingerprint
from app.experiments.models import service as models
from app.experiments.orm import StoredModel
from app.platform import storage
from app.platform.database import Database
from app.platform.jobs.orm import Job
from app.platform.jobs.routes import JobReply
from app.platform.process_pool import ProcessPool
from app.platform.settings import Settings
from app.platform.web.dependencies import in_session
from engine.core.errors import IsoglossError
from engine.core.names import name_key

MAX_BYTES_IN_MEMORY = 32 * 2**20
_EXAMPLE = {"Irish": 0.07, "Scottish": 0.81, "Welsh": 0.12}


class Submission(BaseModel):
    audio: UploadFile = Field(description="A recording of one speaker, in any common format.")
    model: str = Field(
        "", max_length=200, description="A published model's id or name. Left out: the default."
    )
    transcript: str = Field("", max_length=100_000, description="What is said, if it is known.")
    labels: list[str] = Field(
        [], description="Choose among these labels only. Repeat the field for each."
    )
    explain: bool = Field(False, description="Also work out what the answer rests on.")
    map: bool = Field(False, description="Also name the corpus's speakers who sound most like it.")


class NearSpeaker(SpeakerOnMap):
    fingerprint: str = Field(description="Of that recording.", examples=["5d41402abc4b2a76"])
    distance: float = Field(description="In the whole space, not on the map.", examples=[0.52])


class PlaceOnMap(BaseModel):
    x: float = Field(examples=[0.38])
    y: float = Field(examples=[-0.2])
    neighbours: list[NearSpeaker] = Field(description="The nearest speakers, nearest first.")


class Classification(ErasureMark):
    file: str = Field(examples=["interview.wav"])
    label: str = Field(description="The label that the speech most resembles.")
    probabilities: dict[str, float] = Field(description="Calibrated.", examples=[_EXAMPLE])
    flags: list[str] = Field(description="Reasons for caution.", examples=[[]])
    familiarity: float | None = Field(
        None,
        description="The share of held-out training speakers whose speech was less familiar to "
        "the model. Null if the model's file has format 1.",
        examples=[0.62],
    )
    systems: dict[str, dict[str, float]] = Field(
        description="Each system's own probabilities.", examples=[{"gmm-ubm": _EXAMPLE}]
    )
    explanation: dict[str, Any] = Field(
        description="With `explain`, from the systems that give one.", examples=[{}]
    )
    map: PlaceOnMap | None = Field(
        None, description="With `map`, its place on `/models/{id}/map`, if the model has one."
    )
    model: int = Field(description="The id of the model that answered.", examples=[3])
    model_name: str = Field("", examples=["British accents"])
    held_out_accuracy: float | None = Field(
        None, description="That model's accuracy on speakers it had not heard.", examples=[0.91]
    )
    synthetic: bool = Field(description="Whether that model was trained on synthetic speech.")
    seconds: float = Field(description="The length of the audio.", examples=[31.5])


class ClassificationJob(JobReply):
    result: Classification | None = Field(description="Null until `state` is `done`.")


async def classify_now(request: Request, submission: Submission) -> Classification:
    """While it waits, this holds no request thread or connection that a listener might need."""
    database: Database = request.app.state.database
    pool: ProcessPool = request.app.state.analysis_pool
    options = await in_session(request, lambda db: _options_of(db, submission))
    async with pool.upload_slots, _audio_source(database.settings, submission.audio) as source:
        reply = await pool.run_in_thread(
            answer, database.settings, options, source, WAITING_SECONDS
        )
    return await in_session(
        request, lambda db: _with_names(db, Classification.model_validate(reply))
    )


def _with_names(db: Session, reply: Classification) -> Classification:
    """Names are looked up for each reply, so that neither a model nor a job holds any."""
    if not (reply.map and (model := db.get(StoredModel, reply.model))):
        return reply
    wanted = [speaker.fingerprint for speaker in reply.map.neighbours]
    stored = playable_by_fingerprint(db, model.experiment, among=wanted)
    reply.map.neighbours = [
        speaker.model_copy(update=identity(stored.get(speaker.fingerprint)))
        for speaker in reply.map.neighbours
    ]
    return reply


@asynccontextmanager
async def _audio_source(settings: Settings, upload: UploadFile) -> AsyncIterator[bytes | Path]:
    """The audio to pass to another process: its bytes, or a temporary file if it is large."""
    if (upload.size or 0) <= MAX_BYTES_IN_MEMORY:
        yield await upload.read()
        return
    with storage.new_folder(settings, "pending") as folder:
        yield await run_in_threadpool(_save, upload, folder)
        await run_in_threadpool(shutil.rmtree, folder)


def _save(upload: UploadFile, folder: Path) -> Path:
    with (folder / "audio").open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return folder / "audio"


def queue(db: Session, settings: Settings, submission: Submission) -> Job:
    """The upload is on disk until its job ends."""
    options = _options_of(db, submission)
    with storage.new_folder(settings, "pending") as folder:
        _save(submission.audio, folder)
        (folder / "question.json").write_text(json.dumps(asdict(options)))
        job = classify_later.enqueue(db, folder=storage.relative_path(settings, folder))
        db.commit()
    return job


def job_reply(db: Session, job: Job) -> ClassificationJob:
    """The answer gets the model's current erasure mark, which may be newer than the job."""
    reply = ClassificationJob.model_validate(job)
    if reply.result and (model := db.get(StoredModel, reply.result.model)):
        mark = ErasureMark.model_validate(model).model_dump()
        reply.result = _with_names(db, reply.result.model_copy(update=mark))
    return reply


def _options_of(db: Session, submission: Submission) -> ClassifyOptions:
    model = models.choose(db, submission.model)
    return ClassifyOptions(
        file=PureWindowsPath(submission.audio.filename or "").name[-200:] or "audio",
        model_id=model.id,
        model_file=model.file,
        transcript=submission.transcript.strip() or None,
        labels=_labels(submission.labels, model.labels),
        mark=ErasureMark.model_validate(model).model_dump(),
        explain=submission.explain,
        map=submission.map,
        model_name=model.name,
        accuracy=(model.experiment.headline or {}).get("accuracy"),
    )


def _labels(typed: list[str], known: list[str]) -> list[str] | None:
    """Each field is one label, or else several separated by commas. Case does not matter."""
    spellings = {name_key(label): label for label in known}
    wanted = [
        part.strip()
        for field in typed
        for part in ([field] if name_key(field) in spellings else field.split(","))
        if part.strip()
    ]
    if unknown := [label for label in wanted if name_key(label) not in spellings]:
        raise IsoglossError(f"The model has no label {unknown[0]!r}. It has: {', '.join(known)}.")
    chosen = sorted({spellings[name_key(label)] for label in wanted})
    if len(chosen) == 1:
        raise IsoglossError("Choose at least two labels, or leave them out to use them all.")
    return chosen or None
