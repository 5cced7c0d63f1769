"""Tables whose rows name their own columns: JSON, JSON Lines and Ibex's results."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeAlias

from engine.formats.tables.ibex import ibex_records, is_ibex
from engine.formats.tables.table import RawRow, RowReader, TableError

Record: TypeAlias = tuple[int, dict[str, str]]
"""A row's number, and its cells by heading."""

MAX_COLUMNS = 1000

_JSON_START = re.compile(r'\s*(\[\s*)*\{\s*["}]')
_SPACE = re.compile(r"\s*")
_LONGEST_FLATTENED_LIST = 8
_ARRAYS_OF_TRIALS = ("data", "trials")
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def record_reader(lines: Callable[[], Iterator[str]], limit: int) -> RowReader | None:
    """None for ordinary CSV. `limit` is in characters, for JSON that has to be parsed whole."""
    if is_ibex(lines()):
        return _with_header(lambda: ibex_records(lines()))
    if not _JSON_START.match("".join(line[:200] for line in islice(lines(), 20))):
        return None
    if _is_json_lines(lines()):
        return _with_header(lambda: _json_line_records(lines()))
    if sum(map(len, lines())) > limit:
        raise TableError(f"the JSON is larger than the limit of {limit >> 20} MB")
    items = (item for value in _values("".join(lines()), first_line=1) for item in _items(value))
    records = [(number, _record(item, number)) for number, item in enumerate(items, start=1)]
    return _with_header(lambda: iter(records))


def nested_cells(text: str, heading: str) -> dict[str, str] | None:
    """Flatten a cell that holds a JSON object into columns. None for any other cell."""
    if not text.startswith('{"'):
        return None
    try:
        return _record({heading: _JSON.decode(text)}, 0)
    except (ValueError, RecursionError, TableError):
        return None


def _with_header(records: Callable[[], Iterator[Record]]) -> RowReader:
    """A header of every heading that any record has, and then the records as rows."""
    headings: dict[str, None] = {}
    for _, cells in records():
        headings.update(dict.fromkeys(cells))
        if len(headings) > MAX_COLUMNS:
            raise TableError(f"there are more than the limit of {MAX_COLUMNS:,} columns")

    def lines() -> Iterator[RawRow]:
        yield 0, list(headings)
        for number, cells in records():
            yield number, [cells.get(heading, "") for heading in headings]

    return lines


def _is_json_lines(lines: Iterable[str]) -> bool:
    """Whether the first two lines are objects, and not parts of one longer value."""
    first = [line.strip() for line in islice(filter(str.strip, lines), 2)]
    return len(first) == 2 and all(line.startswith("{") for line in first) and first[0][-1] == "}"


def _json_line_records(lines: Iterable[str]) -> Iterator[Record]:
    """Parse JSON Lines one line at a time."""
    for number, line in enumerate(lines, start=1):
        for value in _values(line, first_line=number):
            yield number, _record(value, number)


def _values(text: str, *, first_line: int) -> Iterator[object]:
    """The JSON values in a text, which may hold several in a row."""
    end = 0
    try:
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            value, end = _JSON.raw_decode(text, space.end())
            yield value
    except json.JSONDecodeError as error:
        line = first_line + text.rstrip().count("\n", 0, error.pos)
        raise TableError(
            f"line {line} is not valid JSON ({error.msg}); the file may have been cut short"
        ) from error
    except RecursionError as error:
        raise TableError("the JSON is nested too deeply") from error


def _items(value: object) -> Iterator[object]:
    """The rows in a JSON value.

    An object such as {"subject": 1, "data": […]} gives the rows of its array, each with the
    object's other fields added.
    """
    shared: dict[str, object] = {}
    if isinstance(value, dict):
        names = value if len(value) == 1 else _ARRAYS_OF_TRIALS
        if name := next((name for name in names if isinstance(value.get(name), list)), None):
            shared = dict(value)
            value = shared.pop(name)
    for item in value if isinstance(value, list) else [value]:
        for row in item if isinstance(item, list) else [item]:
            yield shared | row if isinstance(row, dict) else row


def _record(value: object, number: int) -> dict[str, str]:
    if not isinstance(value, dict):
        raise TableError(f"row {number} is not a JSON object")
    try:
        cells = dict(flattened(value, ""))
        "".join([*cells, *cells.values()]).encode()
    except (RecursionError, UnicodeEncodeError) as error:
        raise TableError(f"row {number} is nested too deeply, or has a bad \\u escape") from error
    return cells


def flattened(value: object, heading: str) -> Iterator[tuple[str, str]]:
    """{"a": {"b": 1}, "c": [{"d": 2}], "e": [3, 4]} has a.b = 1, c.0.d = 2 and e = 3|4."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from flattened(inner, f"{heading}.{name}" if heading else name)
    elif not isinstance(value, list):
        yield heading, _text(value)
    elif not any(isinstance(item, dict | list) for item in value):
        yield heading, "|".join(map(_text, value))
    elif len(value) <= _LONGEST_FLATTENED_LIST:
        yield from flattened({str(index): item for index, item in enumerate(value)}, heading)
    else:
        yield heading, json.dumps(value, ensure_ascii=False)


def _text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)
