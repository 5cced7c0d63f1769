"""Reads a table of scores, which has a row for each recording and system."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from engine.comparison.by_condition import MOST_CONDITIONS
from engine.comparison.evidence import (
    MARK_NAMES,
    Clip,
    Evidence,
    Level,
    Score,
    SystemScores,
    clip_name,
    default_machine,
)
from engine.comparison.reading.codebook import LabelIndex
from engine.comparison.reading.row_parser import RowParser, has_value, parse_flag
from engine.core.errors import IsoglossError
from engine.core.names import name_key
from engine.corpus import cells
from engine.formats.tables.reader import read_table
from engine.formats.tables.table import Row, Table, TableInput, quoted_list

MAX_LABELS = 100
MAX_SYSTEMS = 100
SCORE_COLUMNS = ("recording", "speaker", "label", "system")

_SIMILAR_SPELLING = 0.8


def read_scores(source: TableInput, *, stored: bool = False) -> Evidence:
    """Returns evidence with no judgements yet.

    A `stored` table must open, so an answer that is no label becomes one, with a warning.
    """
    parser = RowParser(source.name, table := read_table(source, required=SCORE_COLUMNS))
    p_columns = [key for key in table.columns if key.startswith("p_") and key != "p_"]
    extra_labels = _answers_that_are_no_label(table) if stored and not p_columns else []
    labels, p_columns = _labels(parser, p_columns, extra_labels)
    recording_of, system_of = parser.column("recording", _not_blank), parser.identifiers("system")
    check_label = parser.column("label", _not_blank if stored else cells.name)
    speaker_of, label_of = parser.identifiers("speaker"), parser.column("label", labels.parse)
    answer_of = parser.column("answer", labels.parse_answer)
    probabilities_of = [parser.column(key, parser.number) for key in p_columns]
    marks_of = {mark: parser.column(mark, parse_flag) for mark in (*MARK_NAMES, "synthetic")}
    if stored:  # It may have been stored when a column with such a heading could hold any text.
        marks_of |= {mark: parser.column(mark, _flag_or_no) for mark in ("outside", "custom")}
    marks_of |= {mark: parser.column(mark, _flag_or_no) for mark in ("matched", "mismatched")}
    conditions = _conditions(source.name, table)
    clips: dict[str, Clip] = {}
    scores: dict[str, dict[str, Score]] = {}
    marked: set[tuple[str, str]] = set()

    def score_of(row: Row) -> Score | None:
        shares = None
        if any(has_value(row.cells[key]) for key in p_columns):
            shares = _normalised([read(row) for read in probabilities_of])
        if labels.is_answered(row.cells.get("answer", "")):
            return Score(answer_of(row), shares)
        return Score(labels.names[shares.index(max(shares))], shares) if shares else None

    def add(row: Row) -> None:
        recording, system, _ = recording_of(row), system_of(row), check_label(row)
        condition = conditions.get(name_key(row.cells.get("condition", "")), "")
        if conditions and not condition:
            raise ValueError(f"{recording!r} has no condition, and other rows have one")
        clip = Clip(speaker_of(row), label_of(row), condition=condition)
        recording = clip_name(recording, condition)
        if clips.setdefault(recording, clip) != clip:
            raise ValueError(f"{recording!r} has another speaker or label in an earlier row")
        by_recording = scores.setdefault(system, {})
        if (score := score_of(row)) and by_recording.setdefault(recording, score) != score:
            raise ValueError(f"{system} has another score for {recording!r} in an earlier row")
        marked.update((system, mark) for mark, read in marks_of.items() if read(row))

    parser.for_each_row(add)
    systems = {
        name: SystemScores(scores[name], **{mark: (name, mark) in marked for mark in MARK_NAMES})
        for name in scores
        if scores[name]
    }
    if not 0 < len(systems) <= MAX_SYSTEMS:
        raise IsoglossError(
            f"{source.name}: {len(systems):,} systems gave answers; there must be 1 to "
            f"{MAX_SYSTEMS}"
        )
    synthetic = any(mark == "synthetic" for _, mark in marked)
    notes = [*table.notes]
    notes += [f"{name} gave no answer, and is left out." for name in scores if name not in systems]
    fault = (
        f"systems give answers that are no recording's label ({quoted_list(extra_labels)}), and "
        "these are counted as labels"
    )
    machine, faults = default_machine(systems), [fault] if extra_labels else []
    evidence = Evidence(labels.names, clips, [], systems, machine, synthetic, notes, faults=faults)
    return replace(evidence, levels=[Level(name) for name in conditions.values()])


def _conditions(name: str, table: Table) -> dict[str, str]:
    """Each condition's first spelling, by its key, if the column parts one recording's scores.

    Otherwise the column only describes recordings, and is ignored.
    """
    if "condition" not in table.columns:
        return {}
    spellings: dict[str, str] = {}
    scores = defaultdict(set)
    for row in table.rows:
        spellings.setdefault(key := name_key(row.cells["condition"]), row.cells["condition"])
        scores[row.cells["recording"], row.cells["system"]].add(key)
    spellings.pop("", None)
    if all(len(keys - {""}) < 2 for keys in scores.values()):
        return {}
    if len(spellings) > MOST_CONDITIONS:
        raise IsoglossError(
            f"{name}: there can be {MOST_CONDITIONS} conditions, not {len(spellings):,}"
        )
    return spellings


def check_label_spelling(scores: Evidence, answers: set[str], *, stored: bool) -> list[str]:
    """Refuse a label that seems misspelt or, if the table is `stored`, return a warning.

    Without p_ columns, a misspelt label would add a label to the task. We suspect one that belongs
    to one recording, resembles a commoner label, and is in no listener's or system's `answers`.
    """
    every_score = [score for system in scores.systems.values() for score in system.scores.values()]
    if any(score.probabilities for score in every_score):
        return []
    answers = answers | {score.answer for score in every_score}
    sizes = Counter(clip.label for clip in scores.clips.values())
    commoner = [label for label, size in sizes.items() if size > 1]
    for recording, clip in scores.clips.items():
        is_odd = sizes[clip.label] == 1 and clip.label not in answers
        if is_odd and (similar := get_close_matches(clip.label, commoner, 1, _SIMILAR_SPELLING)):
            problem = (
                f"only {recording!r} has the label {clip.label!r}, and nobody gives it as an answer"
            )
            if stored:
                return [f"in the scores, {problem}, so it may be a slip for {similar[0]!r}"]
            raise IsoglossError(
                f"In the scores, {problem}. If it is {similar[0]!r}, correct it. If it is a label "
                "of its own, give a p_LABEL column for every label."
            )
    return []


def _answers_that_are_no_label(table: Table) -> list[str]:
    labels = {name_key(row.cells["label"]) for row in table.rows}
    answers: dict[str, str] = {}
    for answer in filter(has_value, (row.cells.get("answer", "") for row in table.rows)):
        answers.setdefault(name_key(answer), answer)
    return [answer for key, answer in answers.items() if key and key not in labels]


def _labels(
    parser: RowParser, p_columns: Sequence[str], extra_labels: Sequence[str]
) -> tuple[LabelIndex, list[str]]:
    """The labels in their commonest spellings, and the p_ columns in the same order.

    The labels are those of the p_ columns or, without any, the recordings' and `extra_labels`.
    """
    table = parser.table
    if not p_columns and "answer" not in table.columns:
        raise IsoglossError(f"{parser.name}: there is no 'answer' column, and no p_LABEL columns")
    counts = Counter(row.cells["label"] for row in table.rows)
    spelling: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        spelling.setdefault(name_key(name), name)
    spelling.pop("", None)
    by_heading = {key.replace(" ", "_"): name for key, name in spelling.items()} | spelling
    headings = [table.columns[key][2:].strip() for key in p_columns]
    names = [by_heading.get(name_key(heading), heading) for heading in headings]
    labels = LabelIndex(names or [*spelling.values(), *extra_labels])
    if table.rows and not 2 <= len(labels.names) <= MAX_LABELS:
        what = "p_LABEL columns" if p_columns else "labels"
        raise IsoglossError(
            f"{parser.name}: there must be 2 to {MAX_LABELS} {what}, not {len(labels.names):,}"
        )
    return labels, [key for _, key in sorted(zip(map(labels.parse, names), p_columns, strict=True))]


def _normalised(shares: Sequence[float]) -> list[float]:
    """Probabilities or percentages, which may have been rounded, scaled to add up to 1."""
    total, tolerance = sum(shares), 0.02 + 0.005 * len(shares)
    if min(shares) < 0 or min(abs(total - 1), abs(total / 100 - 1)) > tolerance:
        raise ValueError("the p_ columns must be probabilities that add up to 1, or to 100%")
    return [share / total for share in shares]


def _flag_or_no(text: str) -> bool:
    try:
        return parse_flag(text)
    except ValueError:
        return False


def _not_blank(text: str) -> str:
    if not text:
        raise ValueError("is blank")
    return text
