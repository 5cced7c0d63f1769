"""Receives an uploaded comparison, and keeps it until the researcher confirms how it is read."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path, PureWindowsPath

from anyio import from_thread
from fastapi import UploadFile
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.comparison.orm import PendingComparison, StoredComparison
from app.comparison.uploads.stored import (
    EXPERIMENT,
    JUDGEMENTS,
    RECEIVED,
    SCORES,
    ScoresOrigin,
    is_plain_text,
)
from app.corpora.unpacking import unpack
from app.experiments.contents import read_contents
from app.experiments.orm import Experiment
from app.platform import storage
from app.platform.database import find, lock, now
from app.platform.display_names import upload_name
from app.platform.refusals import ConflictError, NotFoundError
from app.platform.settings import Settings
from app.platform.web.report_runner import ReportRunner
from engine.comparison.reading.exports import preview_judgements, write_judgements
from engine.comparison.reading.score_table import SCORE_COLUMNS, read_scores
from engine.core.errors import IsoglossError
from engine.experiments.folder import score_cells
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.reader import read_table
from engine.formats.tables.view import TablePreview
from engine.formats.tables.writing import write_csv

KEPT_FOR = timedelta(days=1)
MAX_MB = 50
"""The limit for all the files together."""
MAX_UNPACKED_MB = 200

_MAX_NAME_BYTES = 200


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
        save_judgements(judgements, folder)
        if isinstance(scores, Experiment):
            _copy_scores(db, reports, scores, folder)
        else:
            save_upload(scores, folder / SCORES)
            from_thread.run(reports.run, check_scores, folder)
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
    from_thread.run(reports.run, copy_scores, experiment.id, folder)
    lock(db, experiment)
    if experiment.folder != copied_from:
        raise ConflictError("A speaker was erased from the experiment just now. Try again.")


def _preview(
    db: Session, settings: Settings, upload_folder: str, mapping: ColumnMapping
) -> tuple[TablePreview, list[str]]:
    folder = settings.data_dir / upload_folder
    judgements, scores = judgements_in(folder), read_scores(folder / SCORES)
    return preview_judgements(judgements, scores, mapping), sorted(scores.recordings)


def _write_tables(
    db: Session, settings: Settings, upload_folder: str, mapping: ColumnMapping, into: Path
) -> None:
    folder = settings.data_dir / upload_folder
    scores = read_scores(folder / SCORES)
    write_judgements(judgements_in(folder), scores, mapping, into / JUDGEMENTS)
    for name in (SCORES, EXPERIMENT):
        if (folder / name).exists():
            storage.link_or_copy(folder / name, into / name)


def scores_or_experiment(
    db: Session, scores: UploadFile | None, experiment_id: int | None
) -> UploadFile | Experiment:
    """Exactly one must be given. A browser sends a nameless file when none was chosen."""
    file = scores if scores and (scores.filename or scores.size) else None
    if file and experiment_id is None:
        return file
    if experiment_id is not None and not file:
        return find(db, Experiment, experiment_id)
    raise IsoglossError(
        f"Give a file of scores or an experiment{', but not both' if file else ''}."
    )


def save_judgements(files: Sequence[UploadFile], folder: Path) -> None:
    """The files keep their names, which messages quote. A zip is unpacked."""
    names = [safe_file_name(file, JUDGEMENTS) for file in files]
    if any(name.lower().endswith(".zip") for name in names):
        if len(files) > 1:
            raise IsoglossError("Give the judgements as one zip, or as files that are not zipped.")
        save_upload(files[0], archive := folder / "judgements.zip")
        try:
            unpack(archive, folder / RECEIVED, max_mb=MAX_UNPACKED_MB)
        except IsoglossError as error:
            raise IsoglossError(f"{names[0]}: {error}") from None
        archive.unlink()
        return
    (folder / RECEIVED).mkdir()
    for file, name in zip(files, names, strict=True):
        if (folder / RECEIVED / name).exists():
            raise IsoglossError(f"Two files of judgements are called {name!r}. Rename one.")
        save_upload(file, folder / RECEIVED / name)


def judgements_in(folder: Path) -> Path:
    """The only file, or else the folder of them."""
    received = list((folder / RECEIVED).iterdir())
    return received[0] if len(received) == 1 and received[0].is_file() else folder / RECEIVED


def check_scores(db: Session, settings: Settings, folder: Path) -> None:
    """Run in a report process. Scores are kept as plain text, which erasure searches quickly."""
    read_scores(path := folder / SCORES)
    if not is_plain_text(path.read_bytes()):
        table = read_table(path, required=SCORE_COLUMNS)
        write_csv(path, table.columns.values(), (row.cells.values() for row in table.rows))


def copy_scores(db: Session, settings: Settings, experiment_id: int, folder: Path) -> None:
    """Run in a report process. Copies an experiment's scores, adding each system's marks."""
    experiment = find(db, Experiment, experiment_id)
    contents = read_contents(experiment, settings)
    if not (contents.results and contents.scores):
        raise ConflictError(
            f"The scores of “{experiment.name}” are missing or damaged. Choose another experiment."
        )
    systems, rows = contents.results.systems, []
    for row in contents.scores.rows:
        marks = systems[row.system].pretrained, systems[row.system].text, experiment.synthetic
        rows.append([*score_cells(row), *map(int, marks)])
    write_csv(folder / SCORES, [*contents.scores.header, "pretrained", "text", "synthetic"], rows)
    protocol = contents.results.protocol.description
    origin = ScoresOrigin(id=experiment.id, name=experiment.name, protocol=protocol)
    (folder / EXPERIMENT).write_text(origin.model_dump_json(), "utf-8")


def safe_file_name(file: UploadFile, default: str) -> str:
    name = "".join(filter(str.isprintable, PureWindowsPath(file.filename or "").name))
    name = name.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore")
    return name if name.strip(".") else default


def save_upload(upload: UploadFile, path: Path) -> None:
    with path.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
