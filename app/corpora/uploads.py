"""The life of an upload: it is stored, checked, and then imported or discarded."""

import shutil
from contextlib import suppress
from datetime import timedelta

from fastapi import UploadFile
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora.jobs import ARCHIVE, DIGESTS, check_upload, import_upload
from app.corpora.orm import Upload
from app.platform import storage
from app.platform.database import lock, now
from app.platform.display_names import upload_name
from app.platform.jobs.orm import Job
from app.platform.jobs.service import cancel
from app.platform.refusals import ConflictError, NotFoundError
from app.platform.settings import Settings
from engine.corpus.manifest_options import ManifestOptions

KEPT_FOR = timedelta(days=7)
"""How long an upload that cannot be imported is kept after its last check."""


def receive(
    db: Session,
    settings: Settings,
    archive: UploadFile,
    name: str,
    options: ManifestOptions,
    *,
    keep_files: bool,
) -> Upload:
    """Store a zip and queue its check.

    With `keep_files`, an upload that has problems can be checked again with other options.
    """
    name = upload_name(name, archive.filename, "the corpus")
    with storage.new_folder(settings, "uploads") as folder:
        with (folder / ARCHIVE).open("wb") as file:
            shutil.copyfileobj(archive.file, file)
        upload = Upload(name=name, folder=storage.relative_path(settings, folder), options=options)
        db.add(upload)
        db.flush()
        upload.job = check_upload.enqueue(db, upload_id=upload.id, keep_files=keep_files)
        db.commit()
    return upload


def waiting(db: Session) -> list[Upload]:
    return list(db.scalars(select(Upload).filter_by(corpus_id=None).order_by(Upload.id.desc())))


def holds_any(settings: Settings, upload: Upload, digests: set[str]) -> bool:
    """Whether the upload's check found any audio with one of these hashes."""
    listing = settings.data_dir / upload.folder / DIGESTS
    return listing.is_file() and not digests.isdisjoint(listing.read_text().split())


def check_again(db: Session, upload: Upload, options: ManifestOptions) -> None:
    lock(db, upload)
    if not upload.folder or upload.job.active:
        raise ConflictError("This upload has changed since the page was shown. Reload the page.")
    upload.options, upload.findings = options, None
    upload.job = check_upload.enqueue(db, upload_id=upload.id, keep_files=True)
    db.commit()


def stop_checking(db: Session, upload: Upload) -> None:
    lock(db, upload)
    if upload.findings is None:
        cancel(db, upload.job)
    db.commit()


def accept(db: Session, upload: Upload) -> None:
    """Queue the import. A second call does not import the corpus again."""
    lock(db, upload)
    if not upload.importable:
        raise ConflictError("An upload can be imported only after a check finds no problems.")
    if upload.corpus_id is None and not upload.job.active:
        upload.job = import_upload.enqueue(db, upload_id=upload.id)
    db.commit()


def discard(db: Session, settings: Settings, upload: Upload) -> None:
    lock(db, upload)
    cancel(db, upload.job)
    db.delete(upload)
    storage.commit_and_remove(db, settings, [upload.folder])


def discard_expired(db: Session, settings: Settings) -> None:
    idle = select(Upload).join(Job).where(Upload.folder != "", Job.finished_at < now() - KEPT_FOR)
    for upload in db.scalars(idle).all():
        if not upload.importable:
            with suppress(NotFoundError):  # Another process's upkeep has just done it.
                discard(db, settings, upload)
