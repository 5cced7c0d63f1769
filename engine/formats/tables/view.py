"""A table seen through a schema and a user's mapping: its filtered rows, and a preview of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from engine.core.names import column_key, name_key
from engine.formats.tables.layout import (
    Column,
    Layout,
    MappingError,
    MappingQuestion,
    TableSchema,
    matching_keys,
)
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.reader import open_table, within_limits
from engine.formats.tables.table import RawRow, Row, Table, TableInput, TableStream, quoted_list

_EXAMPLES = 12

SHOWN_ROWS = 8
MOST_VALUES = 40
_SCANNED_ROWS = 50_000


def open_with_schema(
    source: TableInput, schema: TableSchema, mapping: ColumnMapping, *, filtered: bool
) -> TableStream:
    """Open a table. Its header is the row that best fits the schema and the user's headings."""
    chosen = {column_key(heading) for heading in (*mapping.columns.values(), *mapping.rows)}
    return open_table(
        source, lambda keys: schema.fit(keys) + 2 * len(keys & chosen), filtered=filtered
    )


class ValueFilter:
    """Accepts cells that match one of `values`, and records which values never matched."""

    def __init__(
        self, values: Sequence[str], split: Callable[[str], Iterable[str]] | None = None
    ) -> None:
        """With `split`, a cell is a list, and any of its items may match."""
        self._split = split
        self.unmet = {name_key(value): value for value in values}
        self.examples: dict[str, None] = {}
        self._patterns = list(self.unmet)
        self.accepts = lru_cache(maxsize=4096)(self._accepts)

    def _accepts(self, text: str) -> bool:
        if len(self.examples) <= _EXAMPLES:
            self.examples[text] = None
        keys = [name_key(item) for item in (text, *(self._split(text) if self._split else ()))]
        matched = [pattern for pattern in self._patterns if matching_keys([pattern], keys)]
        for pattern in matched:
            self.unmet.pop(pattern, None)
        return bool(matched)


class TableView:
    """An open table and its layout. If `filtered`, the file may exceed the limits of a table."""

    def __init__(
        self,
        source: TableInput | TableStream,
        schema: TableSchema,
        mapping: ColumnMapping,
        *,
        filtered: bool = True,
    ) -> None:
        if not isinstance(source, TableStream):
            source = open_with_schema(source, schema, mapping, filtered=filtered)
        self.file, self.schema, self.mapping = source, schema, mapping
        self.layout = Layout(source.headings, schema, mapping)
        lists = self.layout.preset.lists if self.layout.preset else {}
        self.filters = {
            key: ValueFilter(values, lists.get(key)) for key, values in self.layout.rows.items()
        }
        self.passed_over = 0
        """How many rows the filter rejected in the latest call of `rows`."""

    @property
    def keys(self) -> dict[str, str]:
        """For each key in a row's cells, the key of the heading that it is read from.

        Columns outside the schema keep their headings, in lower case and with underscores for
        spaces. One that clashes with a column's name becomes original_NAME.
        """
        reserved, used = {column.name for column in self.schema.columns}, self.layout.columns
        keys: dict[str, str] = {}
        for key, heading in self.layout.headings.shown.items():
            fallback = f"original_{key}" if key in reserved else "_".join(heading.lower().split())
            names = [name for name in used if used[name] == key]
            keys |= dict.fromkeys(names or [fallback], key)
        return keys

    def lines(self) -> Iterator[RawRow]:
        """Every row, whether or not the filter accepts it."""
        preset = self.layout.preset
        return self.file.lines(quoted_tabs=preset.quoted_tabs if preset else True)

    def accepts(self, cells: Sequence[str]) -> bool:
        index = self.layout.headings.index
        # Every filter sees every row, so that it can report the values that it never matched.
        verdicts = [rule.accepts(cells[index[key]]) for key, rule in self.filters.items()]
        return all(verdicts)

    def rows(self) -> Iterator[Row]:
        """The rows that the filter accepts, one at a time. Each call starts from the top."""
        indices = {name: self.layout.headings.index[key] for name, key in self.keys.items()}
        self.passed_over = 0
        for number, cells in self.lines():
            if self.accepts(cells):
                yield Row(number, {name: cells[index] for name, index in indices.items()})
            else:
                self.passed_over += 1

    def read(self, rows: Callable[[], Iterable[Row]] | None = None) -> Table:
        """Read the table, or a changed version of its `rows`. Raises MappingError if ambiguous."""
        name, shown = self.file.name, self.layout.headings.shown
        if self.layout.questions:
            raise MappingError(name, self.layout.questions)
        kept = within_limits((rows or self.rows)(), name)
        if not kept and self.passed_over and (question := self.empty_filter()):
            raise MappingError(name, [question])
        notes = tuple(f"{name}: {unmet}" for unmet in self.unmet_values())
        return Table({column: shown[key] for column, key in self.keys.items()}, kept, notes)

    def filter_text(self) -> str:
        """The filter in words, such as: Zone Type is 'response_*' and display is 'trial'."""
        shown = self.layout.headings.shown
        return " and ".join(
            f"{shown[key]} is {' or '.join(map(repr, values))}"
            for key, values in self.layout.rows.items()
        )

    def filtered_values(self) -> str:
        """The filtered columns' values in words, such as: display holds 'intro', 'trial'."""
        shown = self.layout.headings.shown
        return "; ".join(
            f"{shown[key]} holds {quoted_list(rule.examples, _EXAMPLES) or 'nothing'}"
            for key, rule in self.filters.items()
        )

    def empty_filter(self) -> MappingQuestion | None:
        """For a filter that accepted no row, a question that lists what its columns hold."""
        if not self.filters:
            return None
        problem = f"there is no row where {self.filter_text()}; {self.filtered_values()}"
        return MappingQuestion("rows", problem, "choose rows with --rows HEADING=VALUE")

    def unmet_values(self) -> Iterator[str]:
        """Notes on the user's filter values that matched no row, and so may be mistyped."""
        typed = {value for values in self.mapping.rows.values() for value in values}
        preset_rows = self.layout.preset.rows if self.layout.preset else {}
        for key, rule in self.filters.items():
            for value in rule.unmet.values():
                if value in typed and value not in preset_rows.get(key, ()):
                    yield f"no row has {value!r} under {self.layout.headings.shown[key]!r}"


@dataclass(frozen=True)
class TablePreview:
    name: str
    tool: str
    """The name of the preset that fits, or blank."""
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    """The first rows that the filter accepts, each with a cell for every heading."""
    columns: Sequence[Column]
    mapping: ColumnMapping
    """The user's choices, completed by inference. A column with no heading is left out."""
    questions: Sequence[MappingQuestion]
    """The table can be read once there are none."""
    values: Mapping[str, Mapping[str, int]]
    """For each heading with few distinct values, how many rows have each, before filtering."""
    notes: Sequence[str] = ()
    labels: Sequence[str] = ()
    """For judgements, what a code may stand for."""
    uncoded: Sequence[str] = ()
    """For judgements, the answers that are not labels, whether or not they have a code yet."""
    wide: bool = False
    """For judgements, whether the file has a column for each recording or listener. The headings
    and rows are then those of the table that it is turned into, with a row for each judgement."""


def preview_of(view: TableView) -> TablePreview:
    """Preview a table from its first 50,000 rows."""
    layout, shown = view.layout, view.layout.headings.shown
    indices = {shown[key]: index for key, index in layout.headings.index.items()}
    values: dict[str, Counter[str]] = {heading: Counter() for heading in indices}
    rows: list[list[str]] = []
    scanned = 0
    for _, cells in islice(view.lines(), _SCANNED_ROWS):
        scanned += 1
        if view.accepts(cells) and len(rows) < SHOWN_ROWS:
            rows.append([cells[index] for index in indices.values()])
        for heading, counts in list(values.items()):
            counts[cells[indices[heading]]] += 1
            if len(counts) > MOST_VALUES:
                del values[heading]
    questions = list(layout.questions)
    if not rows and 0 < scanned < _SCANNED_ROWS and (question := view.empty_filter()):
        questions.append(question)
    effective = replace(
        view.mapping,
        columns={name: shown[key] for name, key in layout.columns.items()},
        rows={shown[key]: tuple(accepted) for key, accepted in layout.rows.items()},
    )
    return TablePreview(
        name=view.file.name,
        tool=layout.preset.name if layout.preset else "",
        headings=list(indices),
        rows=rows,
        columns=view.schema.columns,
        mapping=effective,
        questions=questions,
        values={heading: dict(counts.most_common()) for heading, counts in values.items()},
        notes=view.file.notes,
    )
