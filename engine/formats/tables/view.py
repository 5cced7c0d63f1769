"""Reading a table of some kind through a mapping, into rows that are keyed by our column names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from engine.core.names import column_key, name_key
from engine.formats.tables.layout import MappingError, MappingQuestion, lay_out
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.reader import open_table, within_limits
from engine.formats.tables.schema import TableSchema, matching_keys
from engine.formats.tables.table import RawRow, Row, Table, TableInput, TableStream, quoted_list

_EXAMPLES = 12


def open_with_schema(
    source: TableInput, kind: TableSchema, mapping: ColumnMapping, *, filtered: bool
) -> TableStream:
    """The header is the row that best fits the kind, and the headings that the user has named."""
    chosen = {column_key(heading) for heading in (*mapping.columns.values(), *mapping.rows)}
    return open_table(
        source, lambda keys: kind.fit(keys) + 2 * len(keys & chosen), filtered=filtered
    )


class ValueFilter:
    """Accepts the cells that have one of `values`, and remembers what it has met."""

    def __init__(
        self, values: Sequence[str], split: Callable[[str], Iterable[str]] | None = None
    ) -> None:
        """With `split`, a cell is a list, and any of its items will do."""
        self._split = split
        self.unmet = {name_key(value): value for value in values}
        self.examples: dict[str, None] = {}
        self._patterns = list(self.unmet)
        self.accepts = lru_cache(maxsize=4096)(self._accepts)

    def _accepts(self, text: str) -> bool:
        if len(self.examples) <= _EXAMPLES:
            self.examples[text] = None
        keys = [name_key(item) for item in (text, *(self._split(text) if self._split else ()))]
        met = [pattern for pattern in self._patterns if matching_keys([pattern], keys)]
        for pattern in met:
            self.unmet.pop(pattern, None)
        return bool(met)


class TableView:
    """An open table with its layout. One that is `filtered` may be past the limits of a table."""

    def __init__(
        self,
        source: TableInput | TableStream,
        kind: TableSchema,
        mapping: ColumnMapping,
        *,
        filtered: bool = True,
    ) -> None:
        self.file = (
            open_with_schema(source, kind, mapping, filtered=filtered)
            if not isinstance(source, TableStream)
            else source
        )
        self.kind, self.mapping = kind, mapping
        self.layout = lay_out(self.file.headings, kind, mapping)
        lists = self.layout.preset.lists if self.layout.preset else {}
        self.filters = {
            key: ValueFilter(values, lists.get(key)) for key, values in self.layout.rows.items()
        }
        self.passed_over = 0
        """By the row filter, in the latest pass of `rows`."""

    @property
    def keys(self) -> dict[str, str]:
        """From each key of a row's cells to the key of its heading.

        Other columns keep their headings, in lower case and with underscores for spaces. One that
        has a name of ours becomes original_NAME.
        """
        ours, used = {column.name for column in self.kind.columns}, self.layout.columns
        keys: dict[str, str] = {}
        for key, heading in self.layout.headings.shown.items():
            own = f"original_{key}" if key in ours else "_".join(heading.lower().split())
            names = [name for name in used if used[name] == key]
            keys |= dict.fromkeys(names or [own], key)
        return keys

    def lines(self) -> Iterator[RawRow]:
        """Every row, whether or not the filter accepts it."""
        preset = self.layout.preset
        return self.file.lines(quoted_tabs=preset.quoted_tabs if preset else True)

    def accepts(self, cells: Sequence[str]) -> bool:
        index = self.layout.headings.index
        verdicts = [rule.accepts(cells[index[key]]) for key, rule in self.filters.items()]
        return all(verdicts)

    def rows(self) -> Iterator[Row]:
        """The rows that the filter accepts, one at a time. Each call starts from the top."""
        places = {name: self.layout.headings.index[key] for name, key in self.keys.items()}
        self.passed_over = 0
        for number, cells in self.lines():
            if self.accepts(cells):
                yield Row(number, {name: cells[place] for name, place in places.items()})
            else:
                self.passed_over += 1

    def read(self, rows: Callable[[], Iterable[Row]] | None = None) -> Table:
        """`rows` may change or thin out `self.rows()`. Raises MappingError to ask the user."""
        name, shown = self.file.name, self.layout.headings.shown
        if self.layout.questions:
            raise MappingError(name, self.layout.questions)
        kept = within_limits((rows or self.rows)(), name)
        if not kept and self.passed_over and (question := self.empty_filter()):
            raise MappingError(name, [question])
        notes = tuple(f"{name}: {unmet}" for unmet in self.unmet_values())
        return Table({ours: shown[key] for ours, key in self.keys.items()}, kept, notes)

    def filter_text(self) -> str:
        """Such as: Zone Type is 'response_*' and display is 'trial'."""
        shown = self.layout.headings.shown
        return " and ".join(
            f"{shown[key]} is {' or '.join(map(repr, values))}"
            for key, values in self.layout.rows.items()
        )

    def filtered_values(self) -> str:
        """Such as: display holds 'intro', 'trial'."""
        shown = self.layout.headings.shown
        return "; ".join(
            f"{shown[key]} holds {quoted_list(rule.examples, _EXAMPLES) or 'nothing'}"
            for key, rule in self.filters.items()
        )

    def empty_filter(self) -> MappingQuestion | None:
        """For a filter that has accepted no row, what its columns do hold."""
        held = self.filtered_values()
        problem = f"there is no row where {self.filter_text()}; {held}"
        return (
            MappingQuestion("rows", problem, "choose rows with --rows HEADING=VALUE")
            if held
            else None
        )

    def unmet_values(self) -> Iterator[str]:
        """A value that the user gave and no row has is probably mistyped."""
        typed = {value for values in self.mapping.rows.values() for value in values}
        preset_rows = self.layout.preset.rows if self.layout.preset else {}
        for key, rule in self.filters.items():
            for value in rule.unmet.values():
                if value in typed and value not in preset_rows.get(key, ()):
                    yield f"no row has {value!r} under {self.layout.headings.shown[key]!r}"
