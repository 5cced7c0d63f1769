"""The API for corpora, recordings and uploads."""

import io
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import soundfile
from fastapi import Form, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import Field
from sqlalchemy import select

from app.corpora import service, uploads
from app.corpora.orm import StoredCorpus, StoredRecording, Upload
from app.platform.database import find
from app.platform.jobs.routes import JobReply
from app.platform.settings import Settings
from app.platform.web import access
from app.platform.web.api import Page, Paging, Reply, api_router, file_reply
from app.platform.web.column_choices import ApiColumns, ApiRows
from app.platform.web.dependencies import AppSettings, Db
from engine.analysis.cache import locate
from engine.core.files import replacing
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.recording import Recording, Sex, Split
from engine.corpus.samples import load_audio
from engine.formats.tables.mapping import ColumnMapping

router = api_router("Corpora")

takes_a_corpus = access.uploads(lambda settings: settings.max_corpus_mb)


class Size(Reply):
    recordings: int = Field(examples=[196])
    speakers: int = Field(examples=[196])
    seconds: float = Field(examples=[4810.5])


class CorpusReply(Reply):
    id: int = Field(examples=[1])
    name: str = Field(examples=["Regions"])
    labels: list[str] = Field(examples=[["Irish", "Scottish", "Welsh"]])
    synthetic: bool = Field(examples=[False])
    digest: str
    """A hash of the content. `isogloss evaluate` gives the same one for the imported files."""
    created_at: datetime
    size: Size


class RecordingReply(Reply):
    id: int = Field(examples=[17])
    name: str = Field(examples=["audio/s017.wav"])
    """The `recording` column of scores and judgements."""
    speaker: str = Field(examples=["s017"])
    label: str = Field(examples=["Welsh"])
    seconds: float = Field(examples=[24.2])
    sex: Sex | None
    age: float | None
    transcript: str | None
    split: Split | None
    details: dict[str, str]
    """The manifest's other columns."""


class LabelBalance(Size):
    label: str
    female: int
    male: int


class Findings(Size):
    synthetic: bool
    problem_count: int
    problems: list[str] = Field(examples=[["row 7: audio/s006.wav: the file was not found"]])
    """The first 1,000 problems."""
    notes: list[str]
    balance: list[LabelBalance]
    speaker_seconds: dict[str, float] = Field(default={}, examples=[{"s017": 24.2}])
    """The seconds of audio of each speaker. In an interview, only their own turns count."""
    tiers: list[str] = Field(default=[], examples=[["Informant", "Interviewer"]])
    """The possible values of `tier`, when an annotation has no tier named after its speaker."""


class UploadReply(Reply):
    id: int = Field(examples=[1])
    name: str = Field(examples=["Regions"])
    job: JobReply
    """The job that checks the upload or, once that is requested, imports it."""
    findings: Findings | None
    """Null until the upload has been checked."""
    corpus_id: int | None
    """Null until the upload has been imported."""


def _corpus_reply(corpus: StoredCorpus, size: dict[str, float]) -> CorpusReply:
    return CorpusReply.model_validate(vars(corpus) | {"size": size})


@router.get("/corpora")
def list_corpora(db: Db, paging: Paging) -> Page[CorpusReply]:
    query = select(StoredCorpus).order_by(StoredCorpus.id)
    corpora = paging.of(db, query, lambda corpus: corpus)
    sizes = service.sizes_of(db, corpora.items)
    replies = [_corpus_reply(corpus, sizes[corpus.id]) for corpus in corpora.items]
    return Page(items=replies, total=corpora.total, limit=paging.limit, offset=paging.offset)


@router.get("/corpora/{corpus_id}")
def get_corpus(db: Db, corpus_id: int) -> CorpusReply:
    corpus = find(db, StoredCorpus, corpus_id)
    return _corpus_reply(corpus, service.size_of(db, corpus))


@router.get("/corpora/{corpus_id}/recordings")
def list_recordings(db: Db, paging: Paging, corpus_id: int) -> Page[RecordingReply]:
    query = select(StoredRecording).filter_by(corpus_id=find(db, StoredCorpus, corpus_id).id)
    return paging.of(db, query.order_by(StoredRecording.id), RecordingReply.model_validate)


@router.get("/recordings/{recording_id}/audio", **file_reply("audio/wav"))
def get_audio(db: Db, settings: AppSettings, recording_id: int) -> Response:
    """The recording as a 16-bit WAV file."""
    recording = service.as_recording(find(db, StoredRecording, recording_id), settings)
    return FileResponse(_playable_wav(recording, settings), media_type="audio/wav")


def _playable_wav(recording: Recording, settings: Settings) -> Path:
    """A WAV copy that every browser plays. It is cached with the features, and erased with them."""
    path = locate(settings.cache_dir, recording.digest, "playable", None).with_suffix(".wav")
    if abs(_duration(path) - recording.seconds) > 0.001:
        audio, encoded = load_audio(recording), io.BytesIO()
        soundfile.write(encoded, audio.samples.clip(-1, 1), audio.rate, "PCM_16", format="WAV")
        with replacing(path) as partial:
            partial.write_bytes(encoded.getbuffer())
    return path


def _duration(path: Path) -> float:
    try:
        return float(soundfile.info(path).duration)
    except soundfile.LibsndfileError:  # It has not been made yet, or is damaged.
        return 0.0


@router.post("/uploads", status_code=202, response_model=UploadReply)
@takes_a_corpus
def upload_corpus(
    db: Db,
    settings: AppSettings,
    archive: UploadFile,
    name: Annotated[str, Form()] = "",
    column: ApiColumns = None,
    rows: ApiRows = None,
    per_speaker: Annotated[
        int | None, Form(ge=1, description="The most recordings to take from one speaker.")
    ] = None,
    tier: Annotated[
        str, Form(description="The annotation tier that holds the labelled speaker.")
    ] = "",
) -> Any:
    """Send a zip of a corpus. Poll the upload until it has `findings`, and then import it."""
    options = ManifestOptions(ColumnMapping.from_options(column, rows), per_speaker, tier.strip())
    return uploads.receive(db, settings, archive, name, options, keep_files=False)


@router.get("/uploads/{upload_id}", response_model=UploadReply)
def get_upload(db: Db, upload_id: int) -> Any:
    return find(db, Upload, upload_id)


@router.post("/uploads/{upload_id}/import", status_code=202, response_model=UploadReply)
def import_upload(db: Db, upload_id: int) -> Any:
    """Poll the upload until it has a `corpus_id`."""
    upload = find(db, Upload, upload_id)
    uploads.accept(db, upload)
    return upload


@router.delete("/uploads/{upload_id}", status_code=204)
def discard_upload(db: Db, settings: AppSettings, upload_id: int) -> None:
    uploads.discard(db, settings, find(db, Upload, upload_id))
