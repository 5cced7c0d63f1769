"""Wide tables, with a column for each recording or listener, turned into a row for each judgement.

The new table has a column for each question that was asked of every recording. Its heading is the
old ones with * for the recording's name, so `a.wav` and `a.wav sure?` become `*` and `* sure?`.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from engine.comparison.reading.matching import AUDIO_SUFFIX, Matcher
from engine.comparison.reading.recordings import name_parts
from engine.core.names import name_key
from engine.formats.tables.table import RawRow, TableError, TableStream

RECORDING_HEADING, LISTENER_HEADING, QUESTION_HEADING = "(recording)", "(listener)", "(question)"

Places: TypeAlias = dict[str, dict[str, int]]
"""By recording or listener and then by question, the index of a column."""

_WORD = re.compile(r"[^\W_]+")
_LONG_WORD = re.compile(r"[^\s\"'<>\[\](),;]+")
_MOST_WORDS_IN_A_NAME = 8
_LONGEST_HEADING = 500


def recording_columns(
    file: TableStream, subheadings: Sequence[str], matcher: Matcher, chosen: Mapping[int, str]
) -> Places:
    """The columns whose heading, or else subheading, names a recording, and those `chosen`."""
    found: dict[int, tuple[str, str]] = {index: (name, "*") for index, name in chosen.items()}
    last_words = {
        word for name in matcher.names for word in _WORD.findall("/".join(name_parts(name)))[-1:]
    }
    for index, texts in enumerate(zip(file.headings, subheadings, strict=True)):
        named = next(
            filter(None, (_name_in(text, matcher, last_words) for text in texts if text)), None
        )
        if named and index not in found:
            found[index] = named
    # Q1_a and Q2_b ask one question, but a_1 and a_2 ask two.
    unnumbered = {index: (name, re.sub(r"\d+", "#", q)) for index, (name, q) in found.items()}
    if len(set(unnumbered.values())) == len(found):
        found = unnumbered
    places: Places = defaultdict(dict)
    for index, (name, question) in found.items():
        if (first := places[name].setdefault(question, index)) != index:
            raise TableError(
                f"{file.name}: the columns {file.headings[first]!r} and {file.headings[index]!r} "
                f"both hold the answers for {name!r}; rename or delete one"
            )
    return dict(places)


def lengthened(file: TableStream, places: Places, heading: str) -> TableStream:
    """`heading` is that of the new column that holds the keys of `places`."""
    used = {index for own in places.values() for index in own.values()}
    others = [index for index in range(len(file.headings)) if index not in used]
    questions = list(dict.fromkeys(question for own in places.values() for question in own))

    def lines() -> Iterator[RawRow]:
        for number, cells in file.lines():
            shared = [cells[index] for index in others]
            for name, own in places.items():
                answers = (
                    cells[own[question]] if question in own else "" for question in questions
                )
                yield number, [name, *answers, *shared]

    headings = [heading, *questions, *(file.headings[index] for index in others)]
    return replace(file, headings=headings, reading=lines, unquoted_reading=None)


def _name_in(text: str, matcher: Matcher, last_words: set[str]) -> tuple[str, str] | None:
    """The recording's name in a heading, and the heading with * in its place."""
    text = unicodedata.normalize("NFC", text[:_LONGEST_HEADING])
    if matcher.guess(text):
        return text, "*"
    files = [word.span() for word in _LONG_WORD.finditer(text) if AUDIO_SUFFIX.search(word[0])]
    spans = [span for span in files if matcher.guess(text[slice(*span)])]
    runs = _runs_of_words(text, last_words)
    spans = spans or [span for span in runs if matcher.guess(text[slice(*span)])]
    if not (spans := spans or files):
        return None
    start, end = max(spans, key=lambda span: span[1] - span[0])
    if any(other_start < start or other_end > end for other_start, other_end in spans):
        return None  # It names two recordings.
    return text[start:end], f"{text[:start]}*{text[end:]}"


def _runs_of_words(text: str, last_words: set[str]) -> Iterator[tuple[int, int]]:
    """Those that end as a recording's name does, but not such as 1 or `a`, which do by chance."""
    words = list(_WORD.finditer(text))
    for count, last in enumerate(words, start=1):
        if name_key(last[0]) in last_words:
            for first in words[:count][-_MOST_WORDS_IN_A_NAME:]:
                run = text[first.start() : last.end()]
                if not run.isdecimal() and (len(run) > 3 or not run.isalpha()):
                    yield first.start(), last.end()
