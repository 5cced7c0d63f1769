"""Outside systems: recognisers that were run elsewhere on a study's exported clips."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pydantic import Field
from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from app.comparison.orm import OutsideScore, OutsideSystem
from app.platform.database import commit_erasure, find, lock
from app.platform.refusals import ConflictError, NotFoundError
from app.platform.settings import Settings
from app.platform.web.api import Reply
from app.studies.clips import clips_of
from app.studies.export import file_names
from app.studies.orm import StoredClip, Study, scorings_of
from engine.comparison.evidence import CLEAR_SUFFIX, Evidence, Score, SystemScores
from engine.comparison.reading.recordings import RecordingIndex
from engine.comparison.reading.row_parser import RowParser
from engine.comparison.reading.score_table import read_scores
from engine.core.errors import IsoglossError
from engine.core.grouping import group_pairs
from engine.core.names import column_key, name_key
from engine.core.wording import counted
from engine.formats.tables.reader import read_table
from engine.formats.tables.table import MemoryTable, Row, Table, quoted_list

MAX_SYSTEMS = 20
"""For one study. Listeners' answers wait while the scores are stored."""
_COLUMNS = ("recording", "speaker", "label", "system", "answer", "pretrained", "text")


class OutsideSystemReply(Reply):
    id: int = Field(examples=[1])
    name: str = Field(examples=["ecapa"])
    clips: int = Field(examples=[120])
    """How many of the study's test clips it scored."""
    pretrained: bool
    text: bool
    created_at: datetime


class AddedSystemsReply(Reply):
    systems: list[OutsideSystemReply]
    notes: list[str]
    """What was assumed in reading the table, and what was left out or missing."""


def add_systems(db: Session, study: Study, evidence: Evidence) -> AddedSystemsReply:
    """Store every system of a table that `read_outside_scores` has read, or else none."""
    lock(db, study)
    _require_free_names(db, study, evidence.systems)
    clip_ids = {clip.name: clip.id for clip in clips_of(db, study, practice=False)}
    if not evidence.clips.keys() <= clip_ids.keys():
        raise ConflictError("A speaker was erased while the table was being read. Try again.")
    notes = list(evidence.notes)
    for name, system in evidence.systems.items():
        marks = {"pretrained": system.pretrained, "text": system.text}
        db.add(stored := OutsideSystem(study_id=study.id, name=name, **marks))
        db.flush()
        rows = [
            {
                "clip_id": clip_ids[recording],
                "answer": score.answer,
                "probabilities": score.probabilities
                and dict(zip(evidence.labels, score.probabilities, strict=True)),
            }
            for recording, score in system.scores.items()
        ]
        db.connection().execute(insert(OutsideScore).values(system_id=stored.id), rows)
        if len(rows) < len(clip_ids):
            notes.append(
                f"{name} scored {len(rows):,} of {len(clip_ids):,} test clips, and is compared "
                "with listeners on those alone."
            )
    db.commit()
    added = [system for system in list_systems(db, study) if system.name in evidence.systems]
    return AddedSystemsReply(systems=added, notes=notes)


def _require_free_names(db: Session, study: Study, names: Collection[str]) -> None:
    added = [name_key(system.name) for system in list_systems(db, study)]
    scorings = [scoring.about for scoring in scorings_of(db, study) if scoring.about]
    ours = {
        name_key(x + end)
        for about in scorings
        for x in about["systems"]
        for end in ("", CLEAR_SUFFIX)
    }
    for name in names:
        if name_key(name) in ours:
            raise ConflictError(
                f"“{name}” is the name of one of the experiment's systems. Give yours another "
                "name in the table's system column. Nothing was added."
            )
        if name_key(name) in added:
            raise ConflictError(
                f"The study already has an outside system “{name}”. Remove it first, or give the "
                "new one another name. Nothing was added."
            )
    if len(added) + len(names) > MAX_SYSTEMS:
        raise ConflictError(f"A study can have at most {MAX_SYSTEMS} outside systems.")


def list_systems(db: Session, study: Study) -> list[OutsideSystemReply]:
    clips = select(func.count()).where(OutsideScore.system_id == OutsideSystem.id)
    query = select(*OutsideSystem.__table__.columns, clips.scalar_subquery().label("clips"))
    rows = db.execute(query.where(OutsideSystem.study_id == study.id).order_by(OutsideSystem.id))
    return [OutsideSystemReply.model_validate(row) for row in rows]


def remove_system(db: Session, study: Study, system_id: int) -> None:
    if system_id not in {system.id for system in list_systems(db, study)}:
        raise NotFoundError(f"The study has no outside system {system_id}.")
    db.execute(delete(OutsideSystem).filter_by(id=system_id))
    commit_erasure(db)


def outside_scores(
    db: Session, study: Study, names: Mapping[int, str], taken: Collection[str]
) -> dict[str, SystemScores]:
    """The outside systems that scored any clip. `names` has each clip's recording name.

    If a later experiment has `taken` a system's name, the outside one is called outside-NAME.
    """
    systems: dict[str, SystemScores] = {}
    query = select(OutsideSystem).filter_by(study_id=study.id).order_by(OutsideSystem.id)
    for system in db.scalars(query).all():
        rows = db.execute(select(*OutsideScore.__table__.columns).filter_by(system_id=system.id))
        scores = {
            names[row.clip_id]: Score(
                row.answer, row.probabilities and [row.probabilities[key] for key in study.labels]
            )
            for row in rows
            if row.clip_id in names
        }
        name = system.name
        while name_key(name) in map(name_key, [*taken, *systems]):
            name = f"outside-{name}"
        if scores:
            systems[name] = SystemScores(scores, system.pretrained, system.text, outside=True)
    return systems


def read_outside_scores(db: Session, settings: Settings, study_id: int, path: Path) -> Evidence:
    """Rewrite the table with the study's own names, then read it as any scores.csv is read."""
    study = find(db, Study, study_id)
    if study.status == "draft":
        raise ConflictError("A study has no clips to score until it has been opened.")
    table = read_table(path, required=("system",))
    if not (
        names := next((key for key in _naming_columns(study, table) if key in table.columns), None)
    ):
        raise IsoglossError(f"{path.name}: there is no 'recording' or 'file' column")
    labels = {column_key(study.design.name_of(label)): label for label in study.labels}
    labels |= {column_key(label): label for label in study.labels}
    probabilities = _probability_columns(path.name, table, labels, study.labels)

    parser, given = RowParser(path.name, table), {row.cells[names] for row in table.rows}
    clips = clips_of(db, study)
    if names == "recording" and "condition" in table.columns and study.design.conditions:
        clip_of = _by_recording_and_condition(parser, clips, given)
    else:
        clip_of = parser.column(names, clip_finder(clips, given))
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


def _naming_columns(study: Study, table: Table) -> tuple[str, ...]:
    """A recording has a clip for each condition, so its name alone would not say which."""
    if not study.design.conditions or "condition" in table.columns:
        return "recording", "file"
    return "file", "recording"


def _by_recording_and_condition(
    parser: RowParser, clips: Sequence[StoredClip], given: Collection[str]
) -> Callable[[Row], StoredClip]:
    by_condition = group_pairs((name_key(clip.condition), clip) for clip in clips)
    finders = {
        key: parser.column("recording", clip_finder(group, given, by_recording_alone=True))
        for key, group in by_condition.items()
    }

    def find(row: Row) -> StoredClip:
        if not (finder := finders.get(name_key(row.cells["condition"]))):
            raise ValueError(
                f"{row.cells['condition'][:80]!r} is not one of the study's conditions"
            )
        return finder(row)

    return find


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
        example = f"p_{offered[0]}"
        raise IsoglossError(
            f"{file}: there is no 'answer' column, and no p_LABEL columns such as {example!r}"
        )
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
    known = {"recording": clip.name, "speaker": recording.speaker, "label": recording.label}
    return {**cells, **known, "answer": labels.get(column_key(answer), answer)}


def clip_finder(
    clips: Sequence[StoredClip], given: Collection[str] = (), *, by_recording_alone: bool = False
) -> Callable[[str], StoredClip]:
    """Finds a clip by its recording's name or its file's, with or without folders and extension.

    `given` holds every name in the table. Other folders are accepted only if no name has the
    export's, since one stray name is more likely a recording that is not in the study.
    """
    by_recording = {
        clip.recording.name if by_recording_alone else clip.name: clip for clip in clips
    }
    by_file = {name: clip for clip, name in file_names(clips).items()}
    files, recordings = RecordingIndex(by_file), RecordingIndex(by_recording)
    if not any(files.candidates(name) or recordings.candidates(name) for name in given):
        files.match_other_folders(given)

    def find(text: str) -> StoredClip:
        if text not in by_recording and (file := files.find(text)):
            return by_file[file]
        if recording := recordings.find(text):
            return by_recording[recording]
        hint = "; give its file, or add a condition column" if clips and clips[0].condition else ""
        raise ValueError(
            f"{text[:80]!r} is not one of the clips in clips.csv, or has been erased{hint}"
        )

    return find
