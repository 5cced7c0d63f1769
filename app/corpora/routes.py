"""The list of corpora, the page of one recording, and the pages that upload and import a corpus."""

from math import ceil
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora import api, service, uploads
from app.corpora.jobs import UploadPreview
from app.corpora.orm import StoredCorpus, StoredRecording, Upload
from app.platform.database import find
from app.platform.display_names import shown_name
from app.platform.settings import Settings
from app.platform.web.column_choices import SentChoices
from app.platform.web.dependencies import AppSettings, Db, in_session
from app.platform.web.replies import page, redirect
from engine.corpus.manifest_options import NO_OPTIONS, ManifestOptions
from engine.corpus.recording import Recording

router = APIRouter(include_in_schema=False)

PART_SECONDS = 30


@router.get("/corpora")
def list_corpora(request: Request, db: Db, settings: AppSettings) -> Response:
    corpora = list(db.scalars(select(StoredCorpus).order_by(StoredCorpus.id.desc())))
    sizes = service.sizes_of(db, corpora)
    return page(
        request,
        "corpora/list.html",
        corpora=[(corpus, sizes[corpus.id]) for corpus in corpora],
        uploads=uploads.waiting(db),
        max_mb=settings.max_corpus_mb,
    )


@router.get("/corpora/recordings/{recording_id}")
async def show_recording(
    request: Request,
    settings: AppSettings,
    recording_id: int,
    part: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    def look_up(db: Session) -> tuple[StoredRecording, StoredCorpus, str]:
        row = find(db, StoredRecording, recording_id)
        corpus = find(db, StoredCorpus, row.corpus_id)
        return row, corpus, shown_name(corpus)

    row, corpus, corpus_name = await in_session(request, look_up)
    parts = max(ceil((row.seconds - 1) / PART_SECONDS), 1)  # The last can be 1 s longer.
    part = min(part, parts)
    start, end = (part - 1) * PART_SECONDS, part * PART_SECONDS if part < parts else row.seconds
    recording = service.as_recording(row, settings)
    drawn = await request.app.state.analysis_pool.run(_analyse, settings, recording, start, end)
    return page(
        request,
        "corpora/recording.html",
        recording=row,
        corpus=corpus,
        corpus_name=corpus_name,
        synthetic=corpus.synthetic,
        part=part,
        parts=parts,
        start=start,
        end=end,
        **drawn,
    )


def _analyse(settings: Settings, recording: Recording, start: float, end: float) -> dict[str, Any]:
    """Runs in the pool, and returns plain values so that the server need not load matplotlib."""
    from app.corpora.spectrogram import PIXELS_PER_SECOND, draw_signal
    from engine.analysis.phones.alignment import Aligner
    from engine.analysis.scheduler import Scheduler
    from engine.analysis.speech import Speech
    from engine.compute.device import ONE_CORE
    from engine.compute.runtime import Runtime

    speech = Speech.of_recording(recording)
    scheduler = Scheduler(Runtime(ONE_CORE, settings.cache_dir))
    return {
        "scale": PIXELS_PER_SECOND,
        "picture": vars(draw_signal(scheduler.audio(speech).cut(start, end))),
        "alignment": Aligner().align_between(speech, start, end, scheduler).to_json(),
    }


@router.post("/corpora/uploads")
@api.takes_a_corpus
def upload_corpus(
    db: Db, settings: AppSettings, archive: UploadFile, name: Annotated[str, Form()] = ""
) -> Response:
    upload = uploads.receive(db, settings, archive, name, NO_OPTIONS, keep_files=True)
    return redirect(f"/corpora/uploads/{upload.id}")


@router.get("/corpora/uploads/{upload_id}")
def show_upload(request: Request, db: Db, settings: AppSettings, upload_id: int) -> Response:
    upload = find(db, Upload, upload_id)
    if upload.corpus_id:
        return redirect(f"/corpora/{upload.corpus_id}")
    folder = settings.data_dir / upload.folder
    return page(
        request,
        "corpora/upload.html",
        upload=upload,
        synthetic=upload.findings and upload.findings["synthetic"],
        upload_preview=UploadPreview.load(folder) if upload.folder else UploadPreview(),
        kept_days=uploads.KEPT_FOR.days,
    )


@router.post("/corpora/uploads/{upload_id}/choices")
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


@router.post("/corpora/uploads/{upload_id}/stop")
def stop_checking(db: Db, upload_id: int) -> Response:
    uploads.stop_checking(db, find(db, Upload, upload_id))
    return redirect(f"/corpora/uploads/{upload_id}")


@router.post("/corpora/uploads/{upload_id}/import")
def import_upload(db: Db, upload_id: int) -> Response:
    uploads.accept(db, find(db, Upload, upload_id))
    return redirect(f"/corpora/uploads/{upload_id}")


@router.post("/corpora/uploads/{upload_id}/discard")
def discard_upload(db: Db, settings: AppSettings, upload_id: int) -> Response:
    uploads.discard(db, settings, find(db, Upload, upload_id))
    return redirect("/corpora")
