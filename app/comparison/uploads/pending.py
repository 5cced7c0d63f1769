"""An uploaded comparison while it waits for the researcher to confirm how it is read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from anyio import from_thread
from fastapi import UploadFile
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.comparison.orm import PendingComparison, StoredComparison
from app.comparison.uploads import receiving
from app.comparison.uploads.stored import EXPERIMENT, JUDGEMENTS, SCORES
from app.experiments.orm import Experiment
from app.platform import storage
from app.platform.database import find, lock, now
from app.platform.display_names import upload_name
from app.platform.refusals import ConflictError, NotFoundError
from app.platform.settings import Settings
from app.platform.web.report_runner import ReportRunner
from engine.comparison.reading.exports import preview_judgements, write_judgements
from engine.comparison.reading.score_table import read_scores
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.view import TablePreview

KEPT_FOR = timedelta(days=1)


def receive(
    db: Session,
    settings: Settings,
    reports: ReportRunner,
    judgements: Sequence[UploadFile],
    scores: UploadFile | Experiment,
    name: str,
) -> PendingComparison:
    """Store the uploaded files. Nothing is kept unless the scores can be read."""
    # One of several files may be named after its listener, who must stay erasable.
    default_name = judgements[0].filename if len(judgements) == 1 else JUDGEMENTS
    name = upload_name(name, default_name, "the comparison")
    with storage.new_folder(settings, "pending") as folder:
        receiving.save_judgements(judgements, folder)
        if isinstance(scores, Experiment):
            _copy_scores(db, reports, scores, folder)
        else:
            receiving.save_upload(scores, folder / SCORES)
            from_thread.run(reports.run, receiving.check_scores, folder)
        upload = PendingComparison(name=name, folder=storage.relative_path(settings, folder))
        db.add(upload)
        db.commit()
    return upload


def find_pending(db: Session, number: int) -> PendingComparison:
    try:
        return find(db, PendingComparison, number)
    except NotFoundError:
        raise NotFoundError(
            "These judgements are no longer waiting. They were compared or discarded, or were "
            "removed after a day or by an erasure."
        ) from None


def mapping_of(upload: PendingComparison) -> ColumnMapping:
    return ColumnMapping.from_json(upload.mapping)


def preview(reports: ReportRunner, upload: PendingComparison) -> tuple[TablePreview, list[str]]:
    """How the judgements would be read, and the names of the scored recordings."""
    return from_thread.run(reports.run, _preview, upload.folder, mapping_of(upload))


def save_mapping(db: Session, upload: PendingComparison, mapping: ColumnMapping) -> None:
    upload.mapping = mapping.to_json()
    db.commit()


def confirm(
    db: Session, settings: Settings, reports: ReportRunner, upload: PendingComparison
) -> StoredComparison:
    """Store the judgements as one table with our own columns, and delete the uploaded files."""
    upload_folder = upload.folder
    with storage.new_folder(settings, "comparisons") as folder:
        from_thread.run(reports.run, _write_tables, upload_folder, mapping_of(upload), folder)
        storage.sync_folder(folder)
        lock(db, upload)  # An erasure may have discarded it meanwhile.
        stored = StoredComparison(name=upload.name, folder=storage.relative_path(settings, folder))
        db.add(stored)
        db.delete(upload)
        storage.commit_and_remove(db, settings, [upload_folder])
    return stored


def discard(db: Session, settings: Settings, number: int) -> None:
    """Delete a pending upload, if it is still there."""
    deletion = delete(PendingComparison).filter_by(id=number).returning(PendingComparison.folder)
    storage.commit_and_remove(db, settings, db.scalars(deletion).all())


@contextmanager
def discarded_on_error(
    db: Session, settings: Settings, upload: PendingComparison
) -> Iterator[None]:
    """Discard the upload if the block fails, for a request whose sender cannot return to it."""
    number = upload.id
    try:
        yield
    except Exception:
        db.rollback()
        discard(db, settings, number)
        raise


def discard_expired(db: Session, settings: Settings) -> None:
    expired = select(PendingComparison.id).where(PendingComparison.created_at < now() - KEPT_FOR)
    for number in db.scalars(expired).all():
        discard(db, settings, number)


def _copy_scores(db: Session, reports: ReportRunner, experiment: Experiment, folder: Path) -> None:
    """The experiment is left locked, so that no erasure can miss the copy."""
    copied_from = experiment.folder
    from_thread.run(reports.run, receiving.copy_scores, experiment.id, folder)
    lock(db, experiment)
    if experiment.folder != copied_from:
        raise ConflictError("A speaker was erased from the experiment just now. Try again.")


def _preview(
    db: Session, settings: Settings, upload_folder: str, mapping: ColumnMapping
) -> tuple[TablePreview, list[str]]:
    folder = settings.data_dir / upload_folder
    judgements, scores = receiving.judgements_in(folder), read_scores(folder / SCORES)
    return preview_judgements(judgements, scores, mapping), sorted(scores.clips)


def _write_tables(
    db: Session, settings: Settings, upload_folder: str, mapping: ColumnMapping, into: Path
) -> None:
    folder = settings.data_dir / upload_folder
    scores = read_scores(folder / SCORES)
    write_judgements(receiving.judgements_in(folder), scores, mapping, into / JUDGEMENTS)
    for name in (SCORES, EXPERIMENT):
        if (folder / name).exists():
            storage.link_or_copy(folder / name, into / name)
