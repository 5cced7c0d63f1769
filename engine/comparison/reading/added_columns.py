"""Columns that are made from others before a table of judgements is read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from engine.core.names import column_key
from engine.formats.tables.json_tables import MAX_COLUMNS, nested_cells
from engine.formats.tables.layout import Headings
from engine.formats.tables.table import RawRow, TableError, TableStream

EITHER = "|"
"""Parts the headings of columns that are to be read as one."""


def with_merged_columns(file: TableStream, chosen: Iterable[str]) -> TableStream:
    """A column for each `chosen` heading such as `a|b`, with whichever of those cells is filled.

    PsychoPy has a column of answers for each routine, and so often one for each block.
    """
    index = Headings(file.headings).index
    merged = {}
    for heading in chosen:
        keys = list(map(column_key, heading.split(EITHER)))
        if column_key(heading) not in index and all(key in index for key in keys):
            merged[heading] = [index[key] for key in keys]

    def lines() -> Iterator[RawRow]:
        for number, cells in file.lines():
            filled = (
                dict.fromkeys(cells[at] for at in own if cells[at]) for own in merged.values()
            )
            yield number, [*cells, *map(EITHER.join, filled)]

    return replace(file, headings=[*file.headings, *merged], reading=lines) if merged else file


def with_nested_columns(file: TableStream, keys: Sequence[str]) -> TableStream:
    """`{"accent": "usa"}` under `response` moves to `response.accent`, as in a JSON file."""
    places = [index for key, index in Headings(file.headings).index.items() if key in keys]

    def unpacked(cells: list[str]) -> dict[str, str]:
        row = dict(zip(file.headings, cells, strict=True))
        for place in places:
            if nested := nested_cells(cells[place], file.headings[place]):
                row |= {file.headings[place]: "", **{k: v.strip() for k, v in nested.items()}}
        return row

    headings = dict.fromkeys(file.headings)
    for _, cells in file.lines():
        if any(cells[place].startswith("{") for place in places):
            headings |= dict.fromkeys(unpacked(cells))
            if len(headings) > len(file.headings) + MAX_COLUMNS:
                raise TableError(f"{file.name}: there are more than {MAX_COLUMNS:,} columns")

    def lines() -> Iterator[RawRow]:
        for number, cells in file.lines():
            row = unpacked(cells)
            yield number, [row.get(heading, "") for heading in headings]

    is_flat = len(headings) == len(file.headings)
    return file if is_flat else replace(file, headings=list(headings), reading=lines)
