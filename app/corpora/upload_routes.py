"""Pages for uploading a corpus, choosing how it is read, and importing it."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from app.corpora import api, uploads
from app.corpora.jobs import UploadPreview
from app.corpora.orm import Upload
from app.platform.database import find
from app.platform.web.column_choices import SentChoices
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from engine.corpus.manifest_options import NO_OPTIONS, ManifestOptions

router = APIRouter(prefix="/corpora/uploads", include_in_schema=False)


@router.post("")
@api.takes_a_corpus
def upload_corpus(
    db: Db, settings: AppSettings, archive: UploadFile, name: Annotated[str, Form()] = ""
) -> Response:
    upload = uploads.receive(db, settings, archive, name, NO_OPTIONS, keep_files=True)
    return redirect(f"/corpora/uploads/{upload.id}")


@router.get("/{upload_id}")
def show_upload(request: Request, db: Db, settings: AppSettings, upload_id: int) -> Response:
    upload = find(db, Upload, upload_id)
    if upload.corpus_id:
        return redirect(f"/corpora/{upload.corpus_id}")
    return page(
        request,
        "corpora/upload.html",
        upload=upload,
        synthetic=upload.findings and upload.findings["synthetic"],
        upload_preview=UploadPreview.load(settings.data_dir / upload.folder)
        if upload.folder
        else UploadPreview(),
        kept_days=uploads.KEPT_FOR.days,
    )


@router.post("/{upload_id}/choices")
def save_choices(
    db: Db,
    upload_id: int,
    choices: SentChoices,
    per_speaker: Annotated[int | None, Form(ge=1)] = None,
    tier: Annotated[str, Form()] = "",
    then: Annotated[str, Form()] = "check",
) -> Response:
    """If the choices have changed, the upload is always checked again before it is imported."""
    upload = find(db, Upload, upload_id)
    options = ManifestOptions(choices.mapping, per_speaker, tier.strip())
    if then == "import" and options == upload.options:
        uploads.accept(db, upload)
    else:
        uploads.check_again(db, upload, options)
    return redirect(f"/corpora/uploads/{upload_id}")


@router.post("/{upload_id}/stop")
def stop_checking(db: Db, upload_id: int) -> Response:
    uploads.stop_checking(db, find(db, Upload, upload_id))
    return redirect(f"/corpora/uploads/{upload_id}")


@router.post("/{upload_id}/import")
def import_upload(db: Db, upload_id: int) -> Response:
    uploads.accept(db, find(db, Upload, upload_id))
    return redirect(f"/corpora/uploads/{upload_id}")


@router.post("/{upload_id}/discard")
def discard_upload(db: Db, settings: AppSettings, upload_id: int) -> Response:
    uploads.discard(db, settings, find(db, Upload, upload_id))
    return redirect("/corpora")
