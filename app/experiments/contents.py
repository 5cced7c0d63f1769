"""A finished experiment's files, read so that a missing or damaged one raises no error."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from app.experiments.orm import Experiment
from app.experiments.service import folder_of
from app.platform.settings import Settings
from engine.core.errors import IsoglossError
from engine.core.files import read_if_present
from engine.experiments.folder import (
    RESULTS_FILE,
    SCORES_FILE,
    DamagedResultsError,
    read_results,
    read_score_table,
)
from engine.experiments.results import Results, ScoreTable

if TYPE_CHECKING:
    from engine.training.model import Model


@dataclass(frozen=True)
class Contents:
    """None stands for a file that is missing or damaged."""

    results: Results | None
    scores: ScoreTable | None
    fold_models: list[str]
    """The files that should be there, relative to the folder."""
    unreadable_tables: list[str]


def read_contents(experiment: Experiment, settings: Settings) -> Contents:
    folder = folder_of(experiment, settings)
    results = scores = None
    with suppress(DamagedResultsError):
        results = read_results(folder)
    with suppress(DamagedResultsError):
        scores = read_score_table(folder)
    erased_from = bool(experiment.erasure_mark)
    if results and scores and is_incomplete(scores, results, erased_from=erased_from):
        scores = None
    present = (path.relative_to(folder).as_posix() for path in folder.glob("*/*.safetensors"))
    names = [model.file for model in results.models] if results else sorted(present)
    tables = {} if experiment.model_only else {RESULTS_FILE: results, SCORES_FILE: scores}
    return Contents(results, scores, names, [name for name in tables if not tables[name]])


def read_model(path: Path) -> "Model | None":
    """None if the file is missing, or its checksums show damage."""
    from engine.training.model import Model

    try:
        return Model.load(path) if read_if_present(path) else None
    except IsoglossError:
        return None


def is_incomplete(scores: ScoreTable, results: Results, *, erased_from: bool) -> bool:
    """An erasure removes a speaker's rows and map point, but leaves the counts of recordings."""
    if not erased_from:
        counts = Counter(row.system for row in scores.rows)
        return any(counts[name] != system.recordings for name, system in results.systems.items())
    mapped = {point.speaker for point in results.map.points} if results.map else set()
    return not mapped <= {row.speaker for row in scores.rows}
