"""A table of judgements: a row for each listener and clip."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from engine.comparison.evidence import Clip, Evidence, Judgement, decade, guessed_sex
from engine.comparison.reading.reading_log import ReadingLog
from engine.comparison.reading.recordings import Recordings, SharedScoreError
from engine.comparison.reading.score_table import misspelt_label
from engine.comparison.reading.sheet import ABOUT, Labels, Sheet, given, ticked
from engine.core.errors import IsoglossError
from engine.core.names import name_key
from engine.corpus import cells
from engine.formats.tables.reader import read_table
from engine.formats.tables.table import Row

MAX_JUDGEMENTS = 250_000

JUDGEMENT_COLUMNS = ("listener", "recording", "answer")
_SUSPICIOUS_RUN = 10
"""So many judgements that are all right, or all the same, suggest the wrong column."""


def add_judgements(scores: Evidence, path: Path, *, stored: bool = False) -> Evidence:
    """From a table in our own columns, read as it is, with nothing guessed."""
    sheet = Sheet(path.name, read_table(path, required=JUDGEMENT_COLUMNS))
    evidence = with_judgements(scores, sheet, Recordings(scores.clips), stored=stored)
    return ReadingLog.beside(path).added_to(evidence)


def with_judgements(
    scores: Evidence, sheet: Sheet, recordings: Recordings, *, stored: bool = False
) -> Evidence:
    """A `stored` table must open, so what would refuse a new one goes among the faults."""
    if len(sheet.table.rows) > MAX_JUDGEMENTS:
        raise IsoglossError(
            f"{sheet.name}: there are more than the limit of {MAX_JUDGEMENTS:,} rows"
        )
    reader = _Reader(sheet, scores, recordings, stored=stored)
    for row in sheet.table.rows:
        with sheet.checking(row):
            reader.add(row)
    sheet.finish()
    judgements, unscored = list(reader.kept.values()), reader.unscored
    if unscored and not judgements:
        raise IsoglossError(
            f"{sheet.name}: none of its recordings has a score. It names them as in "
            f"{unscored[0][:200]!r}, and the scores as in {next(iter(scores.clips))!r}."
        )
    if not judgements and not stored:
        raise IsoglossError(
            f"{sheet.name}: no recording has an answer under {sheet.table.columns['answer']!r}; "
            "name another column with --column answer=HEADING"
        )
    faults = [*scores.faults, *reader.shared[:1], *_misspelt(scores, judgements, stored=stored)]
    examples = ", ".join(name[:200] for name in sorted(set(unscored))[:3])
    left_out = {
        f"their recordings have no score (such as {examples})": len(unscored),
        "they have no answer": reader.blank,
        "the listener had already judged that clip": reader.repeated,
    }
    left_out = {why: count for why, count in left_out.items() if count}
    notes = [f"Judgements left out because {why}: {count:,}." for why, count in left_out.items()]
    return replace(
        scores,
        clips=reader.clips,
        judgements=judgements,
        synthetic=reader.synthetic,
        notes=[*scores.notes, *sheet.table.notes, *notes, *_suspicions(judgements, scores, sheet)],
        left_out=left_out,
        faults=faults,
    )


def _misspelt(scores: Evidence, judgements: Sequence[Judgement], *, stored: bool) -> list[str]:
    if not (found := misspelt_label(scores, {each.answer for each in judgements})):
        return []
    slip, meant = found
    if stored:
        return [f"in the scores, {slip}, so it may be a slip for {meant!r}"]
    raise IsoglossError(
        f"In the scores, {slip}. If it is {meant!r}, correct it. If it is a label of its own, give "
        "a p_LABEL column for every label."
    )


def _suspicions(judgements: Sequence[Judgement], scores: Evidence, sheet: Sheet) -> list[str]:
    check = f"Check that the column {sheet.table.columns['answer']!r} holds the listeners' answers"
    if len(judgements) < _SUSPICIOUS_RUN:
        return []
    if all(each.answer == scores.clips[each.recording].label for each in judgements):
        return [f"Every answer is right. {check}, and not the answer key."]
    if len({each.answer for each in judgements}) == 1:
        return [f"Every answer is the same. {check}."]
    return []


class _Reader:
    def __init__(
        self, sheet: Sheet, scores: Evidence, recordings: Recordings, *, stored: bool
    ) -> None:
        self.sheet, self.recordings, self.stored = sheet, recordings, stored
        self.labels, self.clips = Labels(scores.labels), dict(scores.clips)
        self.synthetic = scores.synthetic
        self.kept: dict[tuple[str, str, str], Judgement] = {}
        self.unscored: list[str] = []
        self.shared: list[str] = []
        self.blank = self.repeated = 0
        self.questions = [k for k in sheet.table.columns if k.startswith(ABOUT) or k == "group"]
        self.spellings = {("condition", name): name for name in ("practice", "no-practice")}
        self.listed = cache(self._listed)

    def add(self, row: Row) -> None:
        """Of a listener's judgements of one clip under one condition, the first is kept."""
        if not (given(row.cells["answer"]) or self.labels.find(row.cells["answer"])):
            # A row of totals or of units names no listener or no recording.
            self.blank += bool(row.cells["listener"] and row.cells["recording"])
        elif (recording := self.sheet.read(row, "recording", self._recording)) is None:
            self.unscored.append(row.cells["recording"])
        else:
            self.clips[recording] = self.clip(row, self.clips[recording])
            new = self.judgement(row, recording)
            old = self.kept.setdefault(trial := (new.listener, recording, new.condition), new)
            self.repeated += old is not new
            if (new.position or 0) < (old.position or 0):
                self.kept[trial] = new
            self.synthetic |= self.sheet.read(row, "synthetic", ticked)

    def clip(self, row: Row, clip: Clip) -> Clip:
        """With the speaker's sex and age, which scores do not carry."""
        label = row.cells.get("label", "")
        if (found := self.labels.find(label)) and found != clip.label:
            raise ValueError(
                f"{row.cells['recording']!r} has the label {label!r} here, but {clip.label!r} in "
                "the scores; correct one, or ignore the column with --column label="
            )
        sex = self.sheet.read(row, "speaker_sex", cells.sex)
        return Clip(
            clip.speaker, clip.label, sex or clip.sex, self._age(row, "speaker_age") or clip.age
        )

    def judgement(self, row: Row, recording: str) -> Judgement:
        sheet = self.sheet
        groups = {k.removeprefix(ABOUT): self.listed(k, row.cells[k]) for k in self.questions}
        if (age := self._age(row, "listener_age")) is not None:
            groups["age"] = [decade(age)]
        condition = row.cells.get("condition", "")
        return Judgement(
            listener=sheet.identifier(row, "listener"),
            recording=recording,
            answer=sheet.read(row, "answer", self.labels.answer),
            confidence=sheet.read(row, "confidence", self._rating),
            excluded=sheet.read(row, "excluded", ticked),
            condition=self._spelt("condition", condition) if name_key(condition) != "na" else "",
            position=sheet.number(row, "position"),
            groups=groups,
            cues=self.listed("cues", row.cells["cues"]) if "cues" in row.cells else None,
            guessed_sex=guessed_sex(row.cells.get("guessed_gender", "")),
            guessed_age=self._age(row, "guessed_age"),
        )

    def _recording(self, text: str) -> str | None:
        try:
            return self.recordings.claim(text)
        except SharedScoreError as error:
            if not self.stored:
                raise
            self.shared.append(error.cause)
            return self.recordings(text)

    def _rating(self, text: str) -> float | None:
        return self.sheet.table.number(text.removesuffix("%").strip()) if given(text) else None

    def _age(self, row: Row, column: str) -> float | None:
        return cells.age(row.cells[column], self.sheet.table) if column in row.cells else None

    def _listed(self, column: str, text: str) -> Sequence[str]:
        """Several replies are parted by | or ;, and labels also by commas."""
        replies: list[str] = []
        for piece in [text] if self.labels.find(text) else re.split(r"[|;]", text):
            parts = [piece] if self.labels.find(piece) else piece.split(",")
            if labels := [label for part in parts if (label := self.labels.find(part))]:
                replies += labels
            elif given(piece.strip()):
                replies.append(self._spelt(column, piece.strip()))
        return list(dict.fromkeys(replies))

    def _spelt(self, column: str, text: str) -> str:
        return self.spellings.setdefault((column, name_key(text)), text)
