"""Saves the files of an uploaded comparison: another tool's judgements, and the scores."""

import shutil
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from fastapi import UploadFile
from sqlalchemy.orm import Session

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
from app.platform.database import find
from app.platform.refusals import ConflictError
from app.platform.settings import Settings
from engine.comparison.reading.score_table import SCORE_COLUMNS, read_scores
from engine.core.errors import IsoglossError
from engine.experiments.folder import score_cells
from engine.formats.tables.reader import read_table
from engine.formats.tables.writing import write_csv

MAX_MB = 50
"""The limit for all the files together."""
MAX_UNPACKED_MB = 200

_MAX_NAME_BYTES = 200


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
