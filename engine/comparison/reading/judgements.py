"""A table of judgements: a row for each listener and clip."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from engine.comparison.evidence import Clip, Evidence, Judgement, decade, guessed_sex
from engine.comparison.reading.recordings import Recordings
from engine.comparison.reading.scores import refuse_misspelt_labels
from engine.comparison.reading.sheet import Labels, Sheet, given, plain, ticked
from engine.corpus import cells
from engine.corpus.tables import Row
from engine.errors import IsoglossError

MAX_JUDGEMENTS = 250_000

JUDGEMENT_COLUMNS = ("listener", "recording", "answer")
_ABOUT = "listener_"


def add_judgements(scores: Evidence, path: Path) -> Evidence:
    sheet = Sheet(path, JUDGEMENT_COLUMNS)
    if len(sheet.table.rows) > MAX_JUDGEMENTS:
        raise IsoglossError(
            f"{path.name}: there are more than the limit of {MAX_JUDGEMENTS:,} rows"
        )
    reader = _Reader(sheet, Labels(scores.labels))
    recordings, clips = Recordings(scores.clips), dict(scores.clips)
    kept: dict[tuple[str, str], Judgement] = {}
    unscored: list[str] = []
    blank = repeated = 0
    synthetic = scores.synthetic
    for row in sheet.table.rows:
        with sheet.checking(row):
            if not (given(row.cells["answer"]) or reader.labels.find(row.cells["answer"])):
                # A row of totals or of units names no listener or no recording.
                blank += bool(row.cells["listener"] and row.cells["recording"])
            elif (recording := sheet.read(row, "recording", recordings.claim)) is None:
                unscored.append(row.cells["recording"])
            else:
                clips[recording] = reader.clip(row, clips[recording])
                new = reader.judgement(row, recording)
                old = kept.setdefault((new.listener, recording), new)
                repeated += old is not new
                if (new.position or 0) < (old.position or 0):
                    kept[new.listener, recording] = new
                synthetic |= sheet.read(row, "synthetic", ticked)
    sheet.finish()
    if unscored and not kept:
        raise IsoglossError(
            f"{path.name}: none of its recordings has a score. It names them as in "
            f"{unscored[0]!r}, and the scores as in {next(iter(clips))!r}."
        )
    refuse_misspelt_labels(scores, {each.answer for each in kept.values()})
    examples = ", ".join(sorted(set(unscored))[:3])
    left_out = {
        f"their recordings have no score (such as {examples})": len(unscored),
        "they have no answer": blank,
        "the listener had already judged that clip": repeated,
    }
    left_out = {why: count for why, count in left_out.items() if count}
    notes = [f"Judgements left out because {why}: {count:,}." for why, count in left_out.items()]
    return replace(
        scores,
        clips=clips,
        judgements=list(kept.values()),
        synthetic=synthetic,
        notes=[*scores.notes, *sheet.table.notes, *notes],
        left_out=left_out,
    )


class _Reader:
    def __init__(self, sheet: Sheet, labels: Labels) -> None:
        self.sheet, self.labels = sheet, labels
        self.questions = [k for k in sheet.table.columns if k.startswith(_ABOUT) or k == "group"]
        self.spellings = {("condition", name): name for name in ("practice", "no-practice")}
        self.listed = cache(self._listed)

    def clip(self, row: Row, clip: Clip) -> Clip:
        """With the speaker's sex and age, which scores do not carry."""
        label = row.cells.get("label", "")
        if (found := self.labels.find(label)) and found != clip.label:
            raise ValueError(
                f"{row.cells['recording']!r} has the label {label!r} here, but {clip.label!r} in "
                "the scores"
            )
        sex = self.sheet.read(row, "speaker_sex", cells.sex)
        return Clip(
            clip.speaker, clip.label, sex or clip.sex, self._age(row, "speaker_age") or clip.age
        )

    def judgement(self, row: Row, recording: str) -> Judgement:
        sheet = self.sheet
        groups = {k.removeprefix(_ABOUT): self.listed(k, row.cells[k]) for k in self.questions}
        if (age := self._age(row, "listener_age")) is not None:
            groups["age"] = [decade(age)]
        condition = row.cells.get("condition", "")
        return Judgement(
            listener=sheet.identifier(row, "listener"),
            recording=recording,
            answer=sheet.read(row, "answer", self.labels.answer),
            confidence=sheet.read(row, "confidence", self._rating),
            excluded=sheet.read(row, "excluded", ticked),
            condition=self._spelt("condition", condition) if plain(condition) != "na" else "",
            position=sheet.number(row, "position"),
            groups=groups,
            cues=self.listed("cues", row.cells["cues"]) if "cues" in row.cells else None,
            guessed_sex=guessed_sex(row.cells.get("guessed_gender", "")),
            guessed_age=self._age(row, "guessed_age"),
        )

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
        return self.spellings.setdefault((column, plain(text)), text)
