"""The one reader and writer of an experiment's folder: results.json, scores.csv and models/."""

import csv
import io
import json
from pathlib import Path

from engine.core.errors import IsoglossError
from engine.core.files import read_if_present, replacing
from engine.experiments.results import Evaluation, Results, ScoreRow, ScoreTable
from engine.formats.tables.writing import unguarded, write_csv

RESULTS_FILE, SCORES_FILE, MODELS_FOLDER = "results.json", "scores.csv", "models"


class DamagedResultsError(IsoglossError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} is missing or damaged, or was saved by another program, such as a "
            "spreadsheet. Use the file just as `isogloss evaluate` wrote it."
        )


def read_results(folder: Path) -> Results:
    """Read the results.json of this release or an earlier one."""
    try:
        return Results.model_validate(json.loads(read_if_present(folder / RESULTS_FILE) or b""))
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise DamagedResultsError(RESULTS_FILE) from error


def read_score_table(folder: Path) -> ScoreTable:
    """Read scores.csv as it was written. It may be longer than a user's table is allowed to be."""
    content = read_if_present(folder / SCORES_FILE) or b""
    try:
        lines = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
        header = list(map(unguarded, next(lines)))
        table = ScoreTable([cell.removeprefix("p_") for cell in header[6:]], [])
        if header != table.header or not content.endswith(b"\n"):
            raise DamagedResultsError(SCORES_FILE)
        for cells in lines:
            recording, speaker, label, fold, system, answer = map(unguarded, cells[:6])
            shares = tuple(float(cell) for cell, _ in zip(cells[6:], table.labels, strict=True))
            if not {label, answer} <= {*table.labels} or not all(0 <= p <= 1 for p in shares):
                raise DamagedResultsError(SCORES_FILE)
            table.rows.append(
                ScoreRow(recording, speaker, label, int(fold), system, answer, shares)
            )
    except (ValueError, StopIteration, csv.Error) as error:
        raise DamagedResultsError(SCORES_FILE) from error
    return table


def write_evaluation(evaluation: Evaluation, folder: Path) -> None:
    """results.json comes last, so a folder that has it is complete."""
    write_score_table(evaluation.scores, folder)
    write_results(evaluation.results, folder)


def write_results(results: Results, folder: Path) -> None:
    text = json.dumps(results.model_dump(), indent=1, ensure_ascii=False, allow_nan=False)
    with replacing(folder / RESULTS_FILE) as partial:
        partial.write_text(text + "\n", "utf-8")


def write_score_table(table: ScoreTable, folder: Path) -> None:
    with replacing(folder / SCORES_FILE) as partial:
        write_csv(partial, table.header, map(score_cells, table.rows))


def score_cells(row: ScoreRow) -> list[object]:
    return [*row[:-1], *(f"{probability:.8g}" for probability in row.probabilities)]


def fold_models(folder: Path) -> list[Path]:
    return sorted((folder / MODELS_FOLDER).glob("fold-[0-9]*.safetensors"))
