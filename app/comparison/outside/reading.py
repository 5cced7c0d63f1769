"""Reads an outside system's table of scores, and matches it to a study's clips and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy.orm import Session

from app.platform.database import find
from app.platform.refusals import ConflictError
from app.platform.settings import Settings
from app.studies.clip_names import clip_finder
from app.studies.clips import clips_of
from app.studies.orm import StoredClip, Study
from engine.comparison.evidence import Evidence
from engine.comparison.reading.row_parser import RowParser
from engine.comparison.reading.score_table import read_scores
from engine.core.errors import IsoglossError
from engine.core.names import column_key, name_key
from engine.core.wording import counted
from engine.formats.tables.reader import read_table
from engine.formats.tables.table import MemoryTable, Row, Table, quoted_list

_COLUMNS = ("recording", "speaker", "label", "system", "answer", "pretrained", "text")


def read_outside_scores(db: Session, settings: Settings, study_id: int, path: Path) -> Evidence:
    """Rewrite the table with the study's own names, then read it as any scores.csv is read."""
    study = find(db, Study, study_id)
    if study.status == "draft":
        raise ConflictError("A study has no clips to score until it has been opened.")
    table = read_table(path, required=("recording", "system"))
    labels = {column_key(study.design.name_of(label)): label for label in study.labels}
    labels |= {column_key(label): label for label in study.labels}
    probabilities = _probability_columns(path.name, table, labels, study.labels)

    parser = RowParser(path.name, table)
    clip_of = parser.column("recording", clip_finder(clips_of(db, study)))
    rows, practice = {}, set()

    def add(row: Row) -> None:
        if (clip := clip_of(row)).role == "practice":
            practice.add(clip.id)
        else:
            cells = _in_study_terms(row.cells, clip, labels)
            scores = [row.cells.get(probabilities.get(label, ""), "") for label in study.labels]
            rows[row.number] = [*(cells.get(column, "") for column in _COLUMNS), *scores]

    parser.for_each_row(add)
    if not rows:
        raise IsoglossError(f"{path.name}: it scores only practice clips, which are not compared")

    headings = [*_COLUMNS, *(f"p_{label}" for label in study.labels)]
    # Blank rows fill the gaps, so that messages give the row numbers of the user's file.
    numbered = [rows.get(number, [""] * len(headings)) for number in range(1, max(rows) + 1)]
    evidence = read_scores(MemoryTable(path.name, headings, numbered))
    notes = [*table.notes, *evidence.notes]
    if practice:
        notes.append(f"Left out, since practice is not compared: {counted(len(practice), 'clip')}.")
    if not probabilities:
        notes.append("The table has no p_LABEL columns, so only its answers were read.")
    return replace(evidence, notes=notes)


def _probability_columns(
    file: str, table: Table, labels: Mapping[str, str], offered: Sequence[str]
) -> dict[str, str]:
    """The key of each label's p_ column. A table has one for every label, or for none."""
    columns: dict[str, str] = {}
    for key, heading in table.columns.items():
        if not key.startswith("p_"):
            continue
        if (label := labels.get(column_key(heading[2:]))) is None:
            raise IsoglossError(
                f"{file}: {heading!r} is not one of the study's labels ({quoted_list(offered)})"
            )
        if columns.setdefault(label, key) != key:
            raise IsoglossError(f"{file}: two columns hold the probability of {label!r}")
    if not columns and "answer" not in table.columns:
        raise IsoglossError(f"{file}: there is no 'answer' column, and no p_LABEL columns")
    if columns and (missing := [label for label in offered if label not in columns]):
        raise IsoglossError(
            f"{file}: there is no p_ column for {quoted_list(missing)}. Listeners chose among all "
            "the labels, so give 0 for a label that the system cannot choose"
        )
    return columns


def _in_study_terms(
    cells: Mapping[str, str], clip: StoredClip, labels: Mapping[str, str]
) -> dict[str, str]:
    """A row need not give a speaker or label. A wrong one shows that it misnames its clip."""
    recording = clip.recording
    speaker, label, answer = (cells.get(key, "") for key in ("speaker", "label", "answer"))
    if speaker and name_key(speaker) != name_key(recording.speaker):
        raise ValueError(
            f"{recording.name!r} has the speaker {recording.speaker!r}, not {speaker!r}"
        )
    if label and labels.get(column_key(label)) != recording.label:
        raise ValueError(f"{recording.name!r} has the label {recording.label!r}, not {label!r}")
    known = {"recording": recording.name, "speaker": recording.speaker, "label": recording.label}
    return {**cells, **known, "answer": labels.get(column_key(answer), answer)}
