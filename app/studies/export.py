"""A study's data as CSV that is safe to open in a spreadsheet, with a codebook."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy.orm import Session

from app.studies.clips import clips_of
from app.studies.columns import ABOUT_PREFIX, COLUMNS, LISTENER_COLUMNS, OTHER_COLUMNS
from app.studies.design.files import design_text
from app.studies.design.questions import Question
from app.studies.listeners import prolific
from app.studies.listeners.judgements import judgements_of, summarise_listeners
from app.studies.listeners.quality import is_test_clip
from app.studies.listeners.recruitment import invitations_of, submissions_of
from app.studies.orm import Study
from engine.formats.tables.writing import csv_file, zip_file

Record = Mapping[str, Any]


def csv_bytes(columns: Iterable[str], records: Iterable[Record]) -> bytes:
    names = list(columns)
    return csv_file(names, ([_cell(record.get(name)) for name in names] for record in records))


def _cell(value: object) -> object:
    if isinstance(value, list | tuple):
        return "|".join(value)
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%SZ")
    return int(value) if isinstance(value, bool) else value


class Export:
    """Read once, so that its files agree although listeners are still answering."""

    def __init__(self, db: Session, study: Study) -> None:
        self.study, self.design = study, study.design
        self.standings, self.clips = summarise_listeners(db, study), clips_of(db, study)

    def judgements(self) -> bytes:
        records = (
            {name: getattr(row, name) for name in COLUMNS if hasattr(row, name)}
            | self._of_listener(row.exclusions, row.about)
            | {"correct": row.answer == row.label, "synthetic": self.study.synthetic}
            | dict(row.extra)
            for row in judgements_of(self.standings, self.clips)
        )
        return csv_bytes(self._columns["judgements.csv"], records)

    def listeners(self) -> bytes:
        records = (
            {name: getattr(one.listener, name, None) for name in LISTENER_COLUMNS}
            | {name: getattr(one, name) for name in LISTENER_COLUMNS if hasattr(one, name)}
            | self._of_listener(one.exclusions, one.listener.about or {})
            | {"listener": one.listener.pseudonym}
            for one in self.standings
        )
        return csv_bytes(self._columns["listeners.csv"], records)

    def codebook(self) -> bytes:
        records = (
            {"file": file, "column": column, "meaning": meaning}
            for file, columns in self._columns.items()
            for column, meaning in columns.items()
        )
        return csv_bytes(("file", "column", "meaning"), records)

    def files(self) -> dict[str, bytes]:
        return {
            "judgements.csv": self.judgements(),
            "listeners.csv": self.listeners(),
            "other-trials.csv": csv_bytes(OTHER_COLUMNS, self._other_trials()),
            "codebook.csv": self.codebook(),
            "design-as-run.toml": design_text(self.design).encode(),
        }

    def archive(self) -> bytes:
        return zip_file(self.files().items())

    def _of_listener(self, exclusions: Sequence[str], about: Record) -> dict[str, Any]:
        flags = {"excluded": bool(exclusions), "exclusion_reasons": exclusions}
        return flags | {ABOUT_PREFIX + key: reply for key, reply in about.items()}

    def _other_trials(self) -> Iterator[Record]:
        recordings = {clip.id: clip.recording for clip in self.clips}
        for standing in self.standings:
            for row in standing.answers:
                if row.answer is None or not is_test_clip(row):
                    recording = recordings.get(row.clip_id)
                    yield row._asdict() | {
                        "listener": standing.listener.pseudonym,
                        "recording": recording and recording.name,
                        "right_answer": recording.label if recording else row.target,
                    }

    @cached_property
    def _columns(self) -> dict[str, dict[str, str]]:
        about = {ABOUT_PREFIX + q.key: self._meaning(q) for q in self.design.questionnaire}
        extra = {q.key: self._meaning(q) for q in self.design.clip_questions}
        answer = {"answer": f"{COLUMNS['answer']} {self._meaning(self.design.label_question)}"}
        return {
            "judgements.csv": COLUMNS | answer | extra | about,
            "listeners.csv": LISTENER_COLUMNS | about,
            "other-trials.csv": OTHER_COLUMNS,
        }

    def _meaning(self, question: Question) -> str:
        values = list(question.values(self.study.labels))
        if question.from_labels:
            shown = {label: self.design.name_of(label) for label in values}
            values = [v if shown[v] == v else f"{v} (shown as {shown[v]})" for v in values]
        if question.kind == "scale":
            for end, name in ((0, question.min_name), (-1, question.max_name)):
                values[end] += f" ({name})" if name else ""
        kinds = {"number": "A number", "text": "Free text", "multiple": "Any of these, joined by |"}
        listed = f": {' | '.join(values)}" if values else ""
        return f"Asked: “{question.text}” {kinds.get(question.kind, 'One of')}{listed}."


def invitations_csv(db: Session, study: Study, site: str) -> bytes:
    columns = ("number", "link", "status", "erased", "listener", "cancelled")
    return csv_bytes(columns, invitations_of(db, study, site))


def submissions_csv(db: Session, study: Study) -> bytes:
    columns = ("outcome", "completion_code", "erased", "listener", "started_at", "ended_at")
    return csv_bytes((*prolific.PARAMETERS, *columns), submissions_of(db, study))
