"""Turns an export into a long table, with a row for each trial, and decides on its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from engine.comparison.reading.column_guesses import ColumnGuesses
from engine.comparison.reading.export_files import OpenExport
from engine.comparison.reading.row_parser import FILE
from engine.comparison.reading.tools import JUDGEMENTS
from engine.comparison.reading.wide_tables import (
    LISTENER_HEADING,
    QUESTION_HEADING,
    RECORDING_HEADING,
    recording_columns,
    wide_to_long,
)
from engine.core.names import column_key
from engine.formats.tables.layout import Headings, MappingQuestion, option
from engine.formats.tables.mapping import NONE, ColumnMapping
from engine.formats.tables.table import quoted_list
from engine.formats.tables.view import TableView

_SAMPLED_ROWS = 200


@dataclass(frozen=True)
class LongTable:
    view: TableView
    questions: list[MappingQuestion]
    was_wide: bool = False
    notes: Sequence[str] = ()


def long_table(export: OpenExport) -> LongTable:
    mapping, recordings_by_index = _split_mapping(export)
    if mapping.columns.get("listener") == NONE:
        mapping = _with_columns(mapping, listener=FILE)
    guesses = ColumnGuesses(export, export.table, mapping)
    if "recording" in mapping.columns:
        is_long = mapping.columns["recording"] not in (NONE, RECORDING_HEADING)
    elif export.tool and not guesses.has("answer"):  # Such as Qualtrics's embedded data.
        is_long = False
    else:
        is_long = any(guesses.sample.recordings) or guesses.columns.get("recording") == NONE
    may_be_wide = recordings_by_index or not is_long
    if may_be_wide and (table := _from_recording_columns(export, mapping, recordings_by_index)):
        return table
    return _from_listener_columns(guesses) or _apply(guesses)


def _apply(guesses: ColumnGuesses) -> LongTable:
    """Add the guesses to the user's choices, and collect the questions that remain."""
    export, mapping = guesses.export, guesses.mapping
    # A column headed `choices` lists buttons only if a known tool or the user says so.
    defaults = {} if export.tool else {"choices": NONE}
    columns = {**defaults, **mapping.columns, **guesses.columns}
    view = TableView(guesses.table, JUDGEMENTS, replace(mapping, columns=columns))
    questions, asked = [*guesses.questions], {question.column for question in guesses.questions}
    has_recordings = guesses.has("recording") or "recording" in mapping.columns
    for question in view.layout.questions:
        if question.column == "recording" and not has_recordings:
            example = option("column", min(export.recordings.names), "HEADING")
            advice = f" or, if each recording has a column, name each as in {example}"
            questions.append(replace(question, option=question.option + advice))
        elif question.column not in asked:
            questions.append(question)
    return LongTable(view, questions)


def _split_mapping(export: OpenExport) -> tuple[ColumnMapping, dict[int, str]]:
    """The mapping without each --column RECORDING=HEADING, and those recordings by column index."""
    index = Headings(export.table.headings).index
    ours = {column.name for column in JUDGEMENTS.columns}
    columns, recordings = {}, {}
    for name, heading in export.mapping.columns.items():
        spellings = () if name in ours else (name, name.replace("_", " "))
        recording = next(filter(export.recordings.guess, spellings), None)
        if recording and column_key(heading) in index:
            recordings[index[column_key(heading)]] = recording
        else:
            columns[name] = heading
    return replace(export.mapping, columns=columns), recordings


def _from_recording_columns(
    export: OpenExport, mapping: ColumnMapping, chosen: dict[int, str]
) -> LongTable | None:
    """For a table with a row for each listener and a column for each recording."""
    if not (columns := recording_columns(export, chosen)):
        return None
    table = wide_to_long(export.table, columns, RECORDING_HEADING)
    mapping = _with_columns(mapping, recording=RECORDING_HEADING)
    if mapping.columns.get("condition") == QUESTION_HEADING:
        # Several questions could hold the answer, and the user has made each one a condition.
        others = {n: h for n, h in mapping.columns.items() if n not in ("answer", "condition")}
        asked = ColumnGuesses(export, table, replace(mapping, columns=others)).questions
        if headings := [h for q in asked if q.column == "answer" for h in q.candidates]:
            by_question = {heading: {"*": table.headings.index(heading)} for heading in headings}
            table = wide_to_long(table, by_question, QUESTION_HEADING)
            mapping = _with_columns(mapping, answer="*")
    long = _apply(ColumnGuesses(export, table, mapping))
    advice = f", or {option('column', 'condition', QUESTION_HEADING)} if each is a condition"
    questions = [
        replace(q, option=q.option + advice) if q.column == "answer" and q.candidates[1:] else q
        for q in long.questions
    ]
    used = {index for by_question in columns.values() for index in by_question.values()}
    return LongTable(long.view, questions, True, _note_unused_answers(export, used, long.view))


def _note_unused_answers(export: OpenExport, used: set[int], view: TableView) -> list[str]:
    layout = view.layout
    mapped = {
        layout.headings.shown[key] for name, key in view.keys.items() if name in layout.columns
    }
    rows = [cells for _, cells in islice(export.table.lines(), _SAMPLED_ROWS)]
    unused = []
    for index, heading in enumerate(export.table.headings):
        if index not in used and heading not in mapped:
            answers = [export.codebook.label(cells[index]) for cells in rows]
            if any(answers) and None not in answers:
                unused.append(heading)
    note = "Columns not counted, since they name no scored recording but could hold answers"
    return [f"{note}: {quoted_list(unused)}."] if unused else []


def _from_listener_columns(guesses: ColumnGuesses) -> LongTable | None:
    """For a table with a row for each recording and a column for each listener."""
    export, mapping = guesses.export, guesses.mapping
    recordings = [name for name in guesses.sample.recordings if name]
    listener = mapping.columns.get("listener", guesses.columns.get("listener"))
    if export.tool or listener not in (None, LISTENER_HEADING) or guesses.has("answer"):
        return None
    if len(set(recordings)) < len(recordings) or len(keys := guesses.label_columns()) < 2:
        return None
    headings = Headings(export.table.headings)
    columns = {headings.shown[key]: {"*": headings.index[key]} for key in keys}
    table = wide_to_long(export.table, columns, LISTENER_HEADING)
    mapping = _with_columns(mapping, listener=LISTENER_HEADING, answer="*")
    long = _apply(ColumnGuesses(export, table, mapping))
    perfect = [headings.shown[key] for key in keys if guesses.sample.is_always_right(key)]
    if perfect and "label" not in {*mapping.columns, *long.view.layout.columns}:
        problem = f"every answer in {perfect[0]!r} is right, so it may be the answer key"
        advice = (
            f"give {option('column', 'label', perfect[0])} if it is, or --column label= if it is a "
            "listener's"
        )
        view = TableView(export.table, JUDGEMENTS, long.view.mapping)
        return LongTable(view, [MappingQuestion("label", problem, advice, perfect)])
    note = f"Each of {len(keys):,} columns was read as one listener's answers."
    return replace(long, was_wide=True, notes=[note])


def _with_columns(mapping: ColumnMapping, **columns: str) -> ColumnMapping:
    return replace(mapping, columns={**mapping.columns, **columns})
