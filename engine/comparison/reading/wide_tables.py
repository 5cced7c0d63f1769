"""Converts wide tables, with a column for each recording or listener, to a row for each judgement.

The long table has a column for each question that was asked about every recording. Its heading is
the old one with * for the recording's name, so `a.wav` and `a.wav sure?` become `*` and `* sure?`.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeAlias

from engine.comparison.reading.export_files import OpenExport
from engine.comparison.reading.recordings import AUDIO_SUFFIX, RecordingIndex, path_parts
from engine.core.names import name_key
from engine.formats.tables.table import RawRow, TableError, TableStream

RECORDING_HEADING, LISTENER_HEADING, QUESTION_HEADING = "(recording)", "(listener)", "(question)"
ADDED_HEADINGS = (RECORDING_HEADING, LISTENER_HEADING, QUESTION_HEADING)

WideColumns: TypeAlias = dict[str, dict[str, int]]
"""The index of each column, by recording or listener and then by question."""

_WORD = re.compile(r"[^\W_]+")
_LONG_WORD = re.compile(r"[^\s\"'<>\[\](),;]+")
_MOST_WORDS_IN_A_NAME = 8
_LONGEST_HEADING = 500


def recording_columns(export: OpenExport, chosen: Mapping[int, str]) -> WideColumns:
    """The columns whose heading or subheading names a recording, and those that the user chose."""
    table, recordings = export.table, export.recordings
    named = {index: (name, "*") for index, name in chosen.items()}
    paths = ("/".join(path_parts(name)) for name in recordings.names)
    last_words = {word for path in paths for word in _WORD.findall(path)[-1:]}
    for index, texts in enumerate(zip(table.headings, export.subheadings, strict=True)):
        names = (_name_in(text, recordings, last_words) for text in texts if text)
        if name_and_question := next(filter(None, names), None):
            named.setdefault(index, name_and_question)
    # Q1_a and Q2_b ask one question, but a_1 and a_2 ask two.
    unnumbered = {index: (name, re.sub(r"\d+", "#", q)) for index, (name, q) in named.items()}
    if len(set(unnumbered.values())) == len(named):
        named = unnumbered
    columns: WideColumns = defaultdict(dict)
    for index, (name, question) in named.items():
        if (first := columns[name].setdefault(question, index)) != index:
            raise TableError(
                f"{table.name}: the columns {table.headings[first]!r} and "
                f"{table.headings[index]!r} both hold the answers for {name!r}; rename or "
                "delete one"
            )
    return dict(columns)


def wide_to_long(table: TableStream, columns: WideColumns, heading: str) -> TableStream:
    """`heading` names the new column, which holds the keys of `columns`."""
    used = {index for indices in columns.values() for index in indices.values()}
    others = [index for index in range(len(table.headings)) if index not in used]
    questions = list(
        dict.fromkeys(question for indices in columns.values() for question in indices)
    )

    def lines() -> Iterator[RawRow]:
        for number, cells in table.lines():
            shared = [cells[index] for index in others]
            for name, indices in columns.items():
                answers = (cells[indices[q]] if q in indices else "" for q in questions)
                yield number, [name, *answers, *shared]

    headings = [heading, *questions, *(table.headings[index] for index in others)]
    return replace(table, headings=headings, reading=lines, unquoted_reading=None)


def _name_in(text: str, recordings: RecordingIndex, last_words: set[str]) -> tuple[str, str] | None:
    """The recording's name in a heading, and the heading with * in place of the name."""
    text = unicodedata.normalize("NFC", text[:_LONGEST_HEADING])
    if recordings.guess(text):
        return text, "*"
    files = [word.span() for word in _LONG_WORD.finditer(text) if AUDIO_SUFFIX.search(word[0])]
    spans = [span for span in files if recordings.guess(text[slice(*span)])]
    runs = _runs_of_words(text, last_words)
    spans = spans or [span for span in runs if recordings.guess(text[slice(*span)])]
    if not (spans := spans or files):
        return None
    start, end = max(spans, key=lambda span: span[1] - span[0])
    if any(other_start < start or other_end > end for other_start, other_end in spans):
        return None  # It names two recordings.
    return text[start:end], f"{text[:start]}*{text[end:]}"


def _runs_of_words(text: str, last_words: set[str]) -> Iterator[tuple[int, int]]:
    """The spans of words that end as a recording's name does. `1` or `a` could by chance."""
    words = list(_WORD.finditer(text))
    for count, last in enumerate(words, start=1):
        if name_key(last[0]) in last_words:
            for first in words[:count][-_MOST_WORDS_IN_A_NAME:]:
                run = text[first.start() : last.end()]
                if not run.isdecimal() and (len(run) > 3 or not run.isalpha()):
                    yield first.start(), last.end()
