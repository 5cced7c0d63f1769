"""A study's export: its data as CSV files, a codebook, its design and, if wanted, its clips."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from app.platform.refusals import ConflictError
from app.platform.settings import Settings
from app.studies.clips import clip_path, clips_of
from app.studies.columns import ABOUT_PREFIX, CLIP_COLUMNS, COLUMNS, LISTENER_COLUMNS, OTHER_COLUMNS
from app.studies.design.files import design_text, wording_text
from app.studies.design.questions import Question
from app.studies.export_additions import added_columns
from app.studies.listeners import prolific
from app.studies.listeners.judgements import (
    clip_fields,
    clips_played,
    is_judgement,
    judgements_of,
    summarise_listeners,
)
from app.studies.listeners.recruitment import invitations_of, submissions_of
from app.studies.orm import StoredClip, Study
from app.studies.tasks.registry import TASKS
from engine.core.names import name_key
from engine.corpus.paths import AUDIO_TYPES
from engine.formats.tables.writing import csv_file

ExportRow = Mapping[str, Any]

_EXTENSION = re.compile(rf"\.({AUDIO_TYPES})$", re.IGNORECASE)
_ILLEGAL_ON_WINDOWS = re.compile(r'(?i)[\x00-\x1f:*?"<>|]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))')
_MAX_NAME_BYTES = 200


def csv_bytes(columns: Iterable[str], rows: Iterable[ExportRow]) -> bytes:
    names = list(columns)
    return csv_file(names, ([_cell(row.get(name)) for name in names] for row in rows))


def _cell(value: object) -> object:
    if isinstance(value, list | tuple):
        return "|".join(value)
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%SZ")
    return int(value) if isinstance(value, bool) else value


class Export:
    """The database is read once, so the files agree even while listeners are answering."""

    def __init__(self, db: Session, study: Study, *, clips: bool = False) -> None:
        self.study, self.design = study, study.design
        self.summaries, self.clips = summarise_listeners(db, study), clips_of(db, study)
        if clips and study.status == "draft":
            raise ConflictError("A study's clips are made when it opens.")
        names = file_names(self.clips) if clips else {}
        self._clip_names = {clip: f"clips/{name}" for clip, name in names.items()}
        self._with_clips, self._task = clips, TASKS[self.design.task]
        self._added = added_columns(db, study, self.clips, self._own_columns)

    def judgements(self) -> bytes:
        rows = (
            {name: getattr(row, name) for name in COLUMNS if hasattr(row, name)}
            | self._listener_fields(row.exclusions, row.about)
            | {"correct": row.answer == self._task.right_answer(row.labels)}
            | {"synthetic": self.study.synthetic}
            | {column.name: column.value(row) for column in self._added}
            | dict(row.extra)
            for row in judgements_of(self.summaries, self.clips)
        )
        return csv_bytes(self._columns["judgements.csv"], rows)

    def listeners(self) -> bytes:
        rows = (
            {name: getattr(summary.listener, name, None) for name in LISTENER_COLUMNS}
            | {name: getattr(summary, name) for name in LISTENER_COLUMNS if hasattr(summary, name)}
            | self._listener_fields(summary.exclusions, summary.listener.about or {})
            | {"listener": summary.listener.pseudonym}
            for summary in self.summaries
        )
        return csv_bytes(self._columns["listeners.csv"], rows)

    def codebook(self) -> bytes:
        rows = (
            {"file": file, "column": column, "meaning": meaning}
            for file, columns in self._columns.items()
            for column, meaning in columns.items()
        )
        return csv_bytes(("file", "column", "meaning"), rows)

    def files(self) -> dict[str, bytes]:
        """Every file but the clips' audio."""
        files = {
            "judgements.csv": self.judgements(),
            "listeners.csv": self.listeners(),
            "other-trials.csv": csv_bytes(OTHER_COLUMNS, self._other_trials()),
            "codebook.csv": self.codebook(),
            "design-as-run.toml": design_text(self.design).encode(),
        }
        if self.design.language != "en" or self.design.wording:
            files["wording.toml"] = wording_text(self.design.say).encode()
        if self._with_clips:
            files["clips.csv"] = csv_bytes(CLIP_COLUMNS, self._clip_rows())
        return files

    def audio(self, settings: Settings) -> dict[str, Path]:
        """The stored file of each clip, by its name in the export."""
        paths = {name: clip_path(settings, clip) for clip, name in self._clip_names.items()}
        if missing := [name for name, path in paths.items() if not path.is_file()]:
            raise ConflictError(f"The audio of {missing[0]} is missing. Restore it from a backup.")
        return paths

    def _clip_rows(self) -> Iterator[ExportRow]:
        for clip, name in self._clip_names.items():
            other = {"file": name, "condition": clip.condition, "practice": clip.role == "practice"}
            yield clip_fields(clip) | other | {"synthetic": self.study.synthetic}

    def _listener_fields(self, exclusions: Sequence[str], about: ExportRow) -> dict[str, Any]:
        flags = {"excluded": bool(exclusions), "exclusion_reasons": exclusions}
        return flags | {ABOUT_PREFIX + key: reply for key, reply in about.items()}

    def _other_trials(self) -> Iterator[ExportRow]:
        clips = {clip.id: clip for clip in self.clips}
        for summary in self.summaries:
            for row in summary.answers:
                if not is_judgement(row):
                    played = [clips[clip_id] for clip_id in clips_played(row) if clip_id in clips]
                    labels = [clip.recording.label for clip in played]
                    yield row._asdict() | {
                        "listener": summary.listener.pseudonym,
                        "recording": [clip.recording.name for clip in played],
                        "condition": played[0].condition if played else None,
                        "right_answer": self._task.right_answer(labels) if played else row.target,
                    }

    @cached_property
    def _about(self) -> dict[str, str]:
        return {ABOUT_PREFIX + x.key: self._meaning(x) for x in self.design.questionnaire}

    @cached_property
    def _own_columns(self) -> dict[str, str]:
        """Those of judgements.csv that come from the listeners' answers."""
        task, design = self._task, self.design
        columns = COLUMNS | {
            "answer": f"{task.answer_meaning} {self._meaning(task.questions(design)[0])}"
        }
        if not task.has_right_answers:
            del columns["correct"], columns["confidence"]
        return columns | {x.key: self._meaning(x) for x in design.clip_questions} | self._about

    @cached_property
    def _columns(self) -> dict[str, dict[str, str]]:
        return {
            "judgements.csv": self._own_columns | {x.name: x.meaning for x in self._added},
            "listeners.csv": LISTENER_COLUMNS | self._about,
            "other-trials.csv": OTHER_COLUMNS,
            "clips.csv": CLIP_COLUMNS if self._with_clips else {},
        }

    def _meaning(self, question: Question) -> str:
        names = question.names(self.study.labels, self.design.name_of)
        values = list(names.values())
        if question.from_labels:
            values = [
                key if name == key else f"{key} (shown as {name})" for key, name in names.items()
            ]
        kinds = {"number": "A number", "text": "Free text", "multiple": "Any of these, joined by |"}
        listed = f": {' | '.join(values)}" if values else ""
        return f"Asked: “{question.text}” {kinds.get(question.kind, 'One of')}{listed}."


def invitations_csv(db: Session, study: Study, site: str) -> bytes:
    columns = ("number", "link", "status", "erased", "listener", "cancelled")
    return csv_bytes(columns, invitations_of(db, study, site))


def submissions_csv(db: Session, study: Study) -> bytes:
    columns = ("outcome", "completion_code", "erased", "listener", "started_at", "ended_at")
    return csv_bytes((*prolific.PARAMETERS, *columns), submissions_of(db, study))


def file_names(clips: Sequence[StoredClip]) -> dict[StoredClip, str]:
    """Each clip's relative path: its recording's name as a .wav, in any condition's folder.

    It has the clip's id too if two would clash.
    """
    names = [clip.recording.name for clip in clips]
    absolute = [posixpath.dirname(name) for name in names if name.startswith("/")]
    shared = posixpath.join(posixpath.commonpath(absolute), "") if absolute else ""
    stems = [
        _portable(f"{clip.condition}/" + _EXTENSION.sub("", name.removeprefix(shared)))
        for clip, name in zip(clips, names, strict=True)
    ]
    uses = Counter(map(name_key, stems))
    return {
        clip: f"{stem}.wav" if stem and uses[name_key(stem)] == 1 else f"{stem}~{clip.id}.wav"
        for clip, stem in zip(clips, stems, strict=True)
    }


def _portable(path: str) -> str:
    """A path that any file system accepts, and that cannot leave the folder it is put in."""
    parts = (_ILLEGAL_ON_WINDOWS.sub("_", part) for part in re.split(r"[/\\]", path))
    parts = (part.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").rstrip(". ") for part in parts)
    return "/".join(filter(None, parts))
