"""Corpora through the API."""

from typing import Annotated, Any

from fastapi import Form, Response, UploadFile
from fastapi.responses import FileResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora import service, uploads
from app.corpora.orm import StoredCorpus, StoredRecording, Upload
from app.corpora.playback import playable
from app.corpora.schemas import CorpusReply, RecordingReply, UploadReply
from app.platform.database import find
from app.platform.web import access
from app.platform.web.api import Page, Paging, api_router, file_reply
from app.platform.web.column_choices import ApiColumns, ApiRows
from app.platform.web.dependencies import AppSettings, Db
from engine.corpus.manifest_options import ManifestOptions
from engine.formats.tables.mapping import ColumnMapping

router = api_router("Corpora")

takes_a_corpus = access.uploads(lambda settings: settings.max_corpus_mb)


def _described(db: Session, corpus: StoredCorpus) -> CorpusReply:
    return CorpusReply.model_validate(vars(corpus) | {"size": service.size_of(db, corpus)})


@router.get("/corpora")
def list_corpora(db: Db, paging: Paging) -> Page[CorpusReply]:
    query = select(StoredCorpus).order_by(StoredCorpus.id)
    return paging.of(db, query, lambda corpus: _described(db, corpus))


@router.get("/corpora/{corpus_id}")
def get_corpus(db: Db, corpus_id: int) -> CorpusReply:
    return _described(db, find(db, StoredCorpus, corpus_id))


@router.get("/corpora/{corpus_id}/recordings")
def list_recordings(db: Db, paging: Paging, corpus_id: int) -> Page[RecordingReply]:
    query = select(StoredRecording).filter_by(corpus_id=find(db, StoredCorpus, corpus_id).id)
    return paging.of(db, query.order_by(StoredRecording.id), RecordingReply.model_validate)


@router.get("/recordings/{recording_id}/audio", **file_reply("audio/wav"))
def get_audio(db: Db, settings: AppSettings, recording_id: int) -> Response:
    """As 16-bit WAV."""
    recording = service.as_recording(find(db, StoredRecording, recording_id), settings)
    return FileResponse(playable(recording, settings), media_type="audio/wav")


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
