"""Comparisons of judgements that were collected elsewhere."""

import json
import shutil
from functools import lru_cache
from pathlib import Path

from anyio import from_thread
from fastapi import UploadFile
from sqlalchemy.orm import Session

from app import folders
from app.comparison.source import ERASED, Source, of_tables
from app.comparison.tables import StoredComparison
from app.database import lock
from app.names import shown_name, upload_name
from app.reports.reporter import Reporter
from app.settings import Settings
from engine.comparison.reading.judgements import JUDGEMENT_COLUMNS
from engine.comparison.reading.scores import SCORE_COLUMNS
from engine.corpus.tables import read_table
from engine.corpus.writing import write_csv
from engine.files import read_if_present

MAX_MB = 50
"""For both tables together."""

JUDGEMENTS, SCORES = "Judgements", "Scores"  # A message about a table starts with its name.
COLUMNS = {JUDGEMENTS: JUDGEMENT_COLUMNS, SCORES: SCORE_COLUMNS}
WORKBOOK = b"PK\x03\x04"


def receive(
    db: Session,
    settings: Settings,
    reporter: Reporter,
    judgements: UploadFile,
    scores: UploadFile,
    name: str,
) -> StoredComparison:
    """Nothing is kept unless both tables can be read. With no name, it takes the judgements'."""
    name = upload_name(name, judgements.filename, "the comparison")
    with folders.new_folder(settings, "comparisons") as folder:
        for upload, target in ((judgements, JUDGEMENTS), (scores, SCORES)):
            with (folder / target).open("wb") as file:
                shutil.copyfileobj(upload.file, file)
        from_thread.run(reporter.run, _check, name, folder)
        folders.flush(folder)
        db.add(stored := StoredComparison(name=name, folder=folders.stored(settings, folder)))
        db.commit()
    return stored


def of_upload(settings: Settings, stored: StoredComparison) -> Source:
    return _read(shown_name(stored), settings.data_dir / stored.folder)


def delete(db: Session, settings: Settings, stored: StoredComparison) -> None:
    lock(db, stored)  # An erasure may be moving it to a new folder.
    db.delete(stored)
    folders.commit_and_remove(db, settings, [stored.folder])


def erased_from(folder: Path) -> dict[str, int] | None:
    """How many speakers and listeners have been struck from it. None if the count is damaged."""
    if not (folder / ERASED).exists():
        return {"speakers": 0, "listeners": 0}
    try:
        counts = json.loads(read_if_present(folder / ERASED) or b"")
        return {who: int(counts[who]) for who in ("speakers", "listeners")}
    except (ValueError, LookupError, TypeError):
        return None


def is_plain_text(data: bytes) -> bool:
    """Neither a workbook nor UTF-16."""
    return not data.startswith(WORKBOOK) and b"\0" not in data


def _check(db: Session, settings: Settings, name: str, folder: Path) -> None:
    """Each table is kept as plain text, from which a withdrawal can strike rows quickly."""
    _read(name, folder)
    for file, columns in COLUMNS.items():
        if not is_plain_text((folder / file).read_bytes()):
            table = read_table(folder / file, required=columns)
            rows = (row.cells.values() for row in table.rows)
            write_csv(folder / file, table.columns.values(), rows)


@lru_cache(maxsize=2)
def _read(name: str, folder: Path) -> Source:
    return of_tables(name, folder / JUDGEMENTS, folder / SCORES)
