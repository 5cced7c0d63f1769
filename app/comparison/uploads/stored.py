"""An uploaded comparison's folder: the names of its files, and reading or deleting it."""

import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, ValidationError
from sqlalchemy.orm import Session, object_session

from app.comparison.orm import StoredComparison
from app.experiments.orm import Experiment
from app.platform import storage
from app.platform.database import lock
from app.platform.display_names import shown_name
from app.platform.settings import Settings
from engine.comparison.reading.judgement_table import JUDGEMENT_COLUMNS
from engine.comparison.reading.score_table import SCORE_COLUMNS
from engine.core.files import read_if_present
from engine.formats.tables.workbooks import WORKBOOK
from engine.reports.comparison.inputs import ERASED, ComparisonInputs, read_stored_inputs

JUDGEMENTS, SCORES = "Judgements", "Scores"  # A message about a table starts with its name.
COLUMNS = {JUDGEMENTS: JUDGEMENT_COLUMNS, SCORES: SCORE_COLUMNS}
RECEIVED = "Uploaded judgements"
"""The folder of files as they were uploaded. It exists only until the upload is confirmed."""
EXPERIMENT = "experiment.json"


class ScoresOrigin(BaseModel):
    """The experiment whose scores were copied. It may have been deleted since."""

    id: int
    name: str
    protocol: str


def upload_inputs(settings: Settings, stored: StoredComparison) -> ComparisonInputs:
    folder = settings.data_dir / stored.folder
    inputs = _cached_inputs(shown_name(stored), folder)
    try:
        origin = ScoresOrigin.model_validate_json(read_if_present(folder / EXPERIMENT) or b"")
    except ValidationError:
        return inputs
    db = object_session(stored)
    experiment = db.get(Experiment, origin.id) if db else None
    named = f"experiment {origin.id}, “{experiment.name if experiment else origin.name}”"
    return replace(
        inputs,
        experiment=named,
        training=[f"The scores are those of {named}, of whole recordings.", origin.protocol],
        erasure_mark=experiment.erasure_mark if experiment else "",
    )


def delete_upload(db: Session, settings: Settings, stored: StoredComparison) -> None:
    lock(db, stored)  # An erasure may be moving it to a new folder.
    db.delete(stored)
    storage.commit_and_remove(db, settings, [stored.folder])


def erased_counts(folder: Path) -> dict[str, int] | None:
    """How many speakers and listeners have been erased from it. None if the record is damaged."""
    if not (folder / ERASED).exists():
        return {"speakers": 0, "listeners": 0}
    try:
        counts = json.loads(read_if_present(folder / ERASED) or b"")
        return {who: int(counts[who]) for who in ("speakers", "listeners")}
    except (ValueError, LookupError, TypeError):
        return None


def is_plain_text(data: bytes) -> bool:
    """False for a workbook or UTF-16, whose bytes cannot be searched line by line."""
    return not data.startswith(WORKBOOK) and b"\0" not in data


@lru_cache(maxsize=2)
def _cached_inputs(name: str, folder: Path) -> ComparisonInputs:
    return read_stored_inputs(name, folder / JUDGEMENTS, folder / SCORES)
