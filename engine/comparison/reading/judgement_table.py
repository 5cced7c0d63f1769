"""Reads a table of judgements in our own columns, which has a row for each listener and clip."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from engine.comparison.evidence import Clip, Evidence, Judgement, clip_name, decade, guessed_sex
from engine.comparison.reading.codebook import LabelIndex
from engine.comparison.reading.reading_log import ReadingLog
from engine.comparison.reading.recordings import RecordingIndex
from engine.comparison.reading.row_parser import RowParser, has_value, parse_flag
from engine.comparison.reading.score_table import check_label_spelling
from engine.core.errors import IsoglossError
from engine.core.names import name_key
from engine.corpus import cells
from engine.formats.tables.reader import read_table
from engine.formats.tables.table import Row, quoted_list

MAX_JUDGEMENTS = 250_000
JUDGEMENT_COLUMNS = ("listener", "recording", "answer")
ABOUT_LISTENER = "listener_"
"""The prefix of the heading of each question about the listener."""

_SUSPICIOUS_RUN = 10
"""This many judgements that are all right, or all the same, suggest the wrong column."""


def add_judgements(scores: Evidence, path: Path, *, stored: bool = False) -> Evidence:
    """Read the table as it is, without guessing anything."""
    parser = RowParser(path.name, read_table(path, required=JUDGEMENT_COLUMNS))
    evidence = parse_judgements(scores, parser, RecordingIndex(scores.recordings), stored=stored)
    return ReadingLog.beside(path).added_to(evidence)


def parse_judgements(
    scores: Evidence, parser: RowParser, recordings: RecordingIndex, *, stored: bool = False
) -> Evidence:
    """A `stored` table must open, so what would refuse a new one goes into `Evidence.faults`."""
    name, table = parser.name, parser.table
    if len(table.rows) > MAX_JUDGEMENTS:
        raise IsoglossError(f"{name}: there are more than the limit of {MAX_JUDGEMENTS:,} rows")
    reader = _JudgementReader(parser, scores, recordings, stored=stored)
    parser.for_each_row(reader.add)
    judgements, unscored = list(reader.judgements.values()), reader.unscored
    if unscored and not judgements:
        raise IsoglossError(
            f"{name}: none of its recordings has a score. It names them as in "
            f"{unscored[0][:200]!r}, and the scores as in {next(iter(scores.recordings))!r}."
        )
    if not judgements and not stored:
        raise IsoglossError(
            f"{name}: no recording has an answer under {table.columns['answer']!r}; "
            "name another column with --column answer=HEADING"
        )
    answers = {judgement.answer for judgement in judgements}
    misspelt = check_label_spelling(scores, answers, stored=stored)
    examples = ", ".join(recording[:200] for recording in sorted(set(unscored))[:3])
    left_out = {
        f"their recordings have no score (such as {examples})": len(unscored),
        "they have no answer": reader.blank,
        "the listener had already judged that clip": reader.repeated,
    }
    left_out = {why: count for why, count in left_out.items() if count}
    notes = [*scores.notes, *table.notes]
    notes += [f"Judgements left out because {why}: {count:,}." for why, count in left_out.items()]
    if len(judgements) >= _SUSPICIOUS_RUN:
        check = f"Check that the column {table.columns['answer']!r} holds the listeners' answers"
        if all(row.answer == scores.clips[row.recording].label for row in judgements):
            notes.append(f"Every answer is right. {check}, and not the answer key.")
        elif len(answers) == 1:
            notes.append(f"Every answer is the same. {check}.")
    return replace(
        scores,
        clips=reader.clips,
        judgements=judgements,
        synthetic=reader.synthetic,
        notes=notes,
        left_out=left_out,
        faults=[*scores.faults, *recordings.shared_scores[:1], *misspelt],
    )


class _JudgementReader:
    def __init__(
        self, parser: RowParser, scores: Evidence, recordings: RecordingIndex, *, stored: bool
    ) -> None:
        self.clips, self.synthetic = dict(scores.clips), scores.synthetic
        self.judgements: dict[tuple[str, str, str], Judgement] = {}
        self.unscored: list[str] = []
        self.blank = self.repeated = 0
        self._labels, table, column = LabelIndex(scores.labels), parser.table, parser.column
        self._spellings = {("condition", name): name for name in ("practice", "no-practice")}
        self._questions = [k for k in table.columns if k.startswith(ABOUT_LISTENER) or k == "group"]
        self._replies, self._groups = cache(self._parse_replies), cache(self._parse_groups)
        self._age = cache(partial(cells.age, table=table))
        self._recording = column("recording", partial(recordings.claim, lenient=stored))
        self._sex = column("speaker_sex", cells.sex)
        self._listener = parser.identifiers("listener")
        self._answer = column("answer", self._labels.parse_answer)
        self._confidence = column(
            "confidence", lambda t: parser.number(t) if has_value(t) else None
        )
        self._excluded = column("excluded", parse_flag)
        self._levels = {name_key(level.name): level.name for level in scores.levels}
        if self._levels and "condition" not in table.columns:
            raise IsoglossError(
                f"{parser.name}: the scores are of several conditions, and there is no 'condition' "
                "column; name it with --column condition=HEADING"
            )
        self._level = column("condition", self._parse_level)
        self._condition = column(
            f"{ABOUT_LISTENER}practice" if self._levels else "condition", self._parse_condition
        )
        self._position = column("position", lambda t: table.number(t) if has_value(t) else None)
        self._synthetic = column("synthetic", parse_flag)

    def add(self, row: Row) -> None:
        """If a listener judged a clip twice under one condition, keep the earlier judgement."""
        if not self._labels.is_answered(row.cells["answer"]):
            # A row of totals or of units lacks a listener or a recording, and is not counted.
            self.blank += bool(row.cells["listener"] and row.cells["recording"])
        elif (recording := self._clip(row)) is None:
            self.unscored.append(row.cells["recording"])
        else:
            self._update_clip(row, recording)
            new = self._judgement(row, recording)
            old = self.judgements.setdefault(trial := (new.listener, recording, new.condition), new)
            self.repeated += old is not new
            if (new.position or 0) < (old.position or 0):
                self.judgements[trial] = new
            self.synthetic |= self._synthetic(row)

    def _clip(self, row: Row) -> str | None:
        """The name of the clip that was judged, if it has a score."""
        recording = self._recording(row)
        if recording and self._levels:
            recording = clip_name(recording, self._level(row))
        return recording if recording in self.clips else None

    def _parse_level(self, text: str) -> str:
        if (level := self._levels.get(name_key(text))) is None:
            known = quoted_list(list(self._levels.values()))
            raise ValueError(f"{text[:60]!r} is not one of the scores' conditions ({known})")
        return level

    def _update_clip(self, row: Row, recording: str) -> None:
        """Check the clip's label, and add the speaker's sex and age, which scores lack."""
        clip, label = self.clips[recording], row.cells.get("label", "")
        if self._labels.find(label) not in (None, clip.label):
            raise ValueError(
                f"{row.cells['recording']!r} has the label {label!r} here, but {clip.label!r} in "
                "the scores; correct one, or ignore the column with --column label="
            )
        sex, age = self._sex(row), self._age(row.cells.get("speaker_age", ""))
        known = sex or clip.sex, age or clip.age
        self.clips[recording] = Clip(clip.speaker, clip.label, *known, clip.condition)

    def _judgement(self, row: Row, recording: str) -> Judgement:
        return Judgement(
            listener=self._listener(row),
            recording=recording,
            answer=self._answer(row),
            confidence=self._confidence(row),
            excluded=self._excluded(row),
            condition=self._condition(row),
            position=self._position(row),
            groups=self._groups(*(row.cells[key] for key in self._questions)),
            cues=self._replies("cues", row.cells["cues"]) if "cues" in row.cells else None,
            guessed_sex=guessed_sex(row.cells.get("guessed_gender", "")),
            guessed_age=self._age(row.cells.get("guessed_age", "")),
        )

    def _parse_groups(self, *texts: str) -> dict[str, Sequence[str]]:
        """The listener's replies, given the cells of `_questions`."""
        given = dict(zip(self._questions, texts, strict=True))
        groups = {key.removeprefix(ABOUT_LISTENER): self._replies(key, given[key]) for key in given}
        if (age := self._age(given.get("listener_age", ""))) is not None:
            groups["age"] = [decade(age)]
        return groups

    def _parse_replies(self, column: str, text: str) -> Sequence[str]:
        """Replies are separated by | or ;. Labels may also be separated by commas."""
        find = self._labels.find
        replies: list[str] = []
        for piece in [text] if find(text) else re.split(r"[|;]", text):
            parts = [piece] if find(piece) else piece.split(",")
            if labels := [label for part in parts if (label := find(part))]:
                replies += labels
            elif has_value(piece.strip()):
                replies.append(self._first_spelling(column, piece.strip()))
        return list(dict.fromkeys(replies))

    def _parse_condition(self, text: str) -> str:
        return "" if name_key(text) == "na" else self._first_spelling("condition", text)

    def _first_spelling(self, column: str, text: str) -> str:
        return self._spellings.setdefault((column, name_key(text)), text)
