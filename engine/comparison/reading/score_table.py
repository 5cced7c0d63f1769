"""A table of scores: a row for each recording and system."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from engine.comparison.evidence import (
    MARK_NAMES,
    Clip,
    Evidence,
    Score,
    SystemScores,
    default_machine,
)
from engine.comparison.reading.sheet import Labels, Sheet, given, ticked
from engine.core.errors import IsoglossError
from engine.core.names import name_key
from engine.corpus import cells
from engine.formats.tables.reader import read_table
from engine.formats.tables.table import Row, TableInput, quoted_list

MAX_LABELS = 100
MAX_SYSTEMS = 100

SCORE_COLUMNS = ("recording", "speaker", "label", "system")
_ALIKE = 0.8


def read_scores(path: TableInput, *, stored: bool = False) -> Evidence:
    """Evidence with no judgements yet.

    In a `stored` table, a system's answer that is no label becomes one, and is among the faults.
    """
    sheet = Sheet(path.name, read_table(path, required=SCORE_COLUMNS))
    columns = [key for key in sheet.table.columns if key.startswith("p_") and key != "p_"]
    strays = _stray_answers(sheet) if stored and not columns else []
    labels, columns = _labels(sheet, columns, strays)
    clips: dict[str, Clip] = {}
    scores: dict[str, dict[str, Score]] = {}
    marked: set[tuple[str, str]] = set()
    for row in sheet.table.rows:
        with sheet.checking(row):
            recording = sheet.read(row, "recording", _filled)
            system = sheet.identifier(row, "system")
            sheet.read(row, "label", _filled if stored else cells.name)
            clip = Clip(sheet.identifier(row, "speaker"), sheet.read(row, "label", labels))
            if clips.setdefault(recording, clip) != clip:
                raise ValueError(f"{recording!r} has another speaker or label in an earlier row")
            score = _score(sheet, row, columns, labels)
            own = scores.setdefault(system, {})
            if score and own.setdefault(recording, score) != score:
                raise ValueError(f"{system} has another score for {recording!r} in an earlier row")
            marks = (*MARK_NAMES, "synthetic")
            marked.update((system, mark) for mark in marks if sheet.read(row, mark, ticked))
    sheet.finish()
    silent = [f"{name} gave no answer, and is left out." for name, own in scores.items() if not own]
    scores = {name: own for name, own in scores.items() if own}
    if not 0 < len(scores) <= MAX_SYSTEMS:
        raise IsoglossError(
            f"{path.name}: {len(scores):,} systems gave answers; there must be 1 to {MAX_SYSTEMS}"
        )
    systems = {
        name: SystemScores(own, **{mark: (name, mark) in marked for mark in MARK_NAMES})
        for name, own in scores.items()
    }
    synthetic = any(mark == "synthetic" for _, mark in marked)
    notes = [*sheet.table.notes, *silent]
    fault = (
        f"systems give answers that are no recording's label ({quoted_list(strays)}), and these "
        "are counted as labels"
    )
    faults = [fault] if strays else []
    return Evidence(
        labels.names, clips, [], systems, default_machine(systems), synthetic, notes, faults=faults
    )


def misspelt_label(scores: Evidence, answers: set[str]) -> tuple[str, str] | None:
    """Without p_ columns, a slip in a recording's label would add a label to the task.

    It is taken for one if nobody gives it, among the listeners' `answers` or the systems', and it
    is of one recording and is spelt almost as a commoner label is. The result is a description of
    the slip, and that commoner label.
    """
    given_scores = [score for system in scores.systems.values() for score in system.scores.values()]
    if any(score.probabilities for score in given_scores):
        return None
    used = answers | {score.answer for score in given_scores}
    sizes = Counter(clip.label for clip in scores.clips.values())
    commoner = [label for label, size in sizes.items() if size > 1]
    for recording, clip in scores.clips.items():
        stray = sizes[clip.label] == 1 and clip.label not in used
        if stray and (alike := get_close_matches(clip.label, commoner, 1, _ALIKE)):
            slip = (
                f"only {recording!r} has the label {clip.label!r}, and nobody gives it as an answer"
            )
            return slip, alike[0]
    return None


def _stray_answers(sheet: Sheet) -> list[str]:
    labels = {name_key(row.cells["label"]) for row in sheet.table.rows}
    strays: dict[str, str] = {}
    for answer in filter(given, (row.cells.get("answer", "") for row in sheet.table.rows)):
        strays.setdefault(name_key(answer), answer)
    return [answer for key, answer in strays.items() if key and key not in labels]


def _labels(
    sheet: Sheet, columns: Sequence[str], strays: Sequence[str]
) -> tuple[Labels, list[str]]:
    """Sorted, and spelt as the rows mostly spell them. Any p_ columns come back in that order.

    They are those of the p_ columns or else of the recordings and `strays`.
    """
    if not columns and "answer" not in sheet.table.columns:
        raise IsoglossError(f"{sheet.name}: there is no 'answer' column, and no p_LABEL columns")
    written = Counter(row.cells["label"] for row in sheet.table.rows)
    spelt: dict[str, str] = {}
    for name in sorted(written, key=lambda name: (-written[name], name)):
        spelt.setdefault(name_key(name), name)
    spelt.pop("", None)
    headings = [sheet.table.columns[key][2:].strip() for key in columns]
    underscored = {key.replace(" ", "_"): name for key, name in spelt.items()}
    names = [spelt.get(name_key(h)) or underscored.get(name_key(h), h) for h in headings]
    labels = Labels(names or [*spelt.values(), *strays])
    if sheet.table.rows and not 2 <= len(labels.names) <= MAX_LABELS:
        counted = "p_LABEL columns" if columns else "labels"
        raise IsoglossError(
            f"{sheet.name}: there must be 2 to {MAX_LABELS} {counted}, not {len(labels.names):,}"
        )
    ordered = sorted(zip(map(labels, names), columns, strict=True))
    return labels, [column for _, column in ordered]


def _score(sheet: Sheet, row: Row, columns: Sequence[str], labels: Labels) -> Score | None:
    """None for a row with neither an answer nor probabilities."""
    written = [row.cells[column] for column in columns]
    shares = None
    if any(map(given, written)):
        shares = [
            sheet.read(row, column, lambda text: sheet.table.number(text.removesuffix("%").strip()))
            for column in columns
        ]
        total, slack = sum(shares), 0.02 + 0.005 * len(shares)
        if min(shares) < 0 or min(abs(total - 1), abs(total / 100 - 1)) > slack:
            raise ValueError("the p_ columns must be probabilities that add up to 1, or to 100%")
        shares = [share / total for share in shares]
    answer = row.cells.get("answer", "")
    if given(answer) or labels.find(answer):
        return Score(sheet.read(row, "answer", labels.answer), shares)
    return Score(labels.names[shares.index(max(shares))], shares) if shares else None


def _filled(text: str) -> str:
    if not text:
        raise ValueError("is blank")
    return text
