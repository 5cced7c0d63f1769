"""The columns that a kind of table must have, and how a table's headings are matched to them.

A schema's headings are written as column keys (`speaker_id`), and * stands for any text.
"""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from engine.core.names import column_key
from engine.formats.tables.mapping import NONE, ColumnMapping
from engine.formats.tables.table import TableError, quoted_list


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    """A phrase for the user, such as "who is speaking"."""
    required: bool = False
    usual: Sequence[str] = ()
    """Headings that are used if none equals `name`. If two are present, the user is asked."""
    doubtful: Sequence[str] = ()
    """Headings that are only suggested to the user, when no other holds the column."""
    rivals: Sequence[str] = ()
    """Headings that make the user choose, even if another equals `name`."""

    @property
    def sure_headings(self) -> list[str]:
        return [self.name, *self.usual]

    @property
    def other_headings(self) -> list[str]:
        return [*self.usual, *self.doubtful]


@dataclass(frozen=True)
class Preset:
    """How one tool or corpus lays out its tables. The user's choices override it."""

    name: str
    marks: Sequence[str]
    """The preset applies to a table that has all of these headings."""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each column's headings, in order of preference. An empty list means that it is absent."""
    rows: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """A row filter, as in `ColumnMapping`. Headings that the table lacks are ignored."""
    quoted_tabs: bool = True
    """If false, quotation marks in a tab-separated file are plain text."""
    lists: Mapping[str, Callable[[str], Iterable[str]]] = field(default_factory=dict)
    """For columns that hold lists, a function that splits a cell. A filter may name any item."""


@dataclass(frozen=True)
class TableSchema:
    columns: Sequence[Column]
    presets: Sequence[Preset] = ()
    """The first that fits is used."""

    def preset_for(self, keys: Collection[str]) -> Preset | None:
        fitting = (p for p in self.presets if all(matching_keys([mark], keys) for mark in p.marks))
        return next(fitting, None)

    def fit(self, keys: Collection[str]) -> int:
        """Score a row as the header. A preset's marks count most, then exact column names."""
        preset = self.preset_for(keys)
        return (3 * len(preset.marks) if preset else 0) + sum(
            2 if c.name in keys else bool(matching_keys(c.other_headings, keys))
            for c in self.columns
            if c.required
        )


def matching_keys(patterns: Iterable[str], keys: Collection[str]) -> list[str]:
    """The keys that match, in the order of the patterns."""
    matches: list[str] = []
    for pattern in patterns:
        if "*" in pattern:
            matches += [key for key in keys if fnmatchcase(key, pattern.replace("[", "[[]"))]
        elif pattern in keys:
            matches.append(pattern)
    return list(dict.fromkeys(matches))


@dataclass(frozen=True)
class MappingQuestion:
    column: str
    """The column's name, or "rows" or "codes" for a question about those."""
    problem: str
    """The cause, in words that suit both the command line and a page."""
    option: str
    """The command-line option that answers it, as advice."""
    candidates: Sequence[str] = ()


class MappingError(TableError):
    """A table cannot be read until the user answers `questions`."""

    def __init__(self, name: str, questions: Sequence[MappingQuestion]) -> None:
        super().__init__("\n".join(f"{name}: {q.problem}; {q.option}" for q in questions))
        self.name, self.questions = name, questions

    def __reduce__(self) -> tuple[type, tuple[str, Sequence[MappingQuestion]]]:
        return type(self), (self.name, self.questions)


class Headings:
    """A header row, with repeated headings numbered so that every column has a unique key."""

    def __init__(self, written: Sequence[str]) -> None:
        self.index: dict[str, int] = {}
        self.shown: dict[str, str] = {}
        """Headings by key. The second of two equal headings is shown as `Label (2)`."""
        self.duplicates: dict[str, list[str]] = {}
        """The keys of all the columns that share a heading."""
        for index, heading in enumerate(written):
            if heading:
                duplicates = self.duplicates.setdefault(column_key(heading), [])
                shown, count = heading, len(duplicates)
                while column_key(shown) in self.index:
                    count += 1
                    shown = f"{heading} ({count})"
                duplicates.append(key := column_key(shown))
                self.index[key], self.shown[key] = index, shown

    def matching(self, patterns: Sequence[str]) -> list[str]:
        matches = matching_keys(patterns, self.duplicates)
        return [key for match in matches for key in self.duplicates[match]]

    def listed(self) -> str:
        return f"the headings are {quoted_list(self.shown.values(), 30)}"


class Layout:
    """The user's choices, completed by a preset and by the usual headings."""

    def __init__(self, written: Sequence[str], schema: TableSchema, mapping: ColumnMapping) -> None:
        self.headings = Headings(written)
        self.preset = schema.preset_for(self.headings.index)
        self.decided = {*mapping.columns, *(self.preset.columns if self.preset else ())}
        """The columns that the user or the preset has chosen."""
        self.columns: dict[str, str] = {}
        """The key of each column's heading, by name. Absent or ambiguous columns are left out."""
        self.questions: list[MappingQuestion] = []
        self._take_choices(mapping.columns, [column.name for column in schema.columns])
        self._infer([column for column in schema.columns if column.name not in mapping.columns])
        self._ask_for_missing(schema.columns)
        self.rows = self._row_filter(mapping.rows)
        """The accepted values, by the key of a heading."""

    def _take_choices(self, chosen: Mapping[str, str], names: Sequence[str]) -> None:
        for name, heading in chosen.items():
            if name not in names:
                problem = f"{name!r} is not a column's name; the names are {', '.join(names)}"
                self.questions.append(MappingQuestion(name, problem, "write --column NAME=HEADING"))
            elif heading != NONE and column_key(heading) in self.headings.index:
                self.columns[name] = column_key(heading)
            elif column_key(heading) not in (NONE, "none"):
                self._report_unknown(heading, name, f"--column {name}")

    def _infer(self, columns: Sequence[Column]) -> None:
        names = {column.name for column in columns}
        for column in sorted(columns, key=lambda column: column.name not in self.decided):
            taken = set(self.columns.values()) | (names - {column.name})
            keys, is_sure = self._candidates(column, taken)
            if is_sure and len(keys) == 1:
                self.columns[column.name] = keys[0]
            elif keys:
                self.questions.append(which_column(column, [self.headings.shown[k] for k in keys]))

    def _candidates(self, column: Column, taken: set[str]) -> tuple[list[str], bool]:
        """The keys that could hold a column, and whether a single one is used without asking."""

        def unused(*patterns: str) -> list[str]:
            return [key for key in self.headings.matching(patterns) if key not in taken]

        preferred = self.preset.columns.get(column.name) if self.preset else None
        if preferred is not None and not preferred:
            return [], True
        exact = unused(column.name) and unused(column.name, *column.rivals)
        for keys in (*map(unused, preferred or ()), exact, unused(*column.usual)):
            if keys:
                return keys, True
        return unused(*column.doubtful), False

    def _ask_for_missing(self, columns: Sequence[Column]) -> None:
        settled = {*self.columns, *(question.column for question in self.questions)}
        missing = [column for column in columns if column.required and column.name not in settled]
        for column in missing:
            problem = f"there is no {column.name!r} column ({column.meaning})"
            if column is missing[0]:
                problem += f"; {self.headings.listed()}"
            advice = f"name it with --column {column.name}=HEADING"
            self.questions.append(MappingQuestion(column.name, problem, advice))

    def _row_filter(self, chosen: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
        index = self.headings.index
        rows: dict[str, Sequence[str]] = {}
        for heading, values in chosen.items():
            key = column_key(heading)  # A row filter may give a heading or a column's name.
            if (key := key if key in index else self.columns.get(key, key)) in index:
                rows[key] = (*rows.get(key, ()), *values)
            else:
                self._report_unknown(heading, "rows", "--rows")
        preset_rows = self.preset.rows if self.preset else {}
        return {key: values for key, values in preset_rows.items() if key in index} | rows

    def _report_unknown(self, heading: str, column: str, flag: str) -> None:
        problem = f"no column is headed {heading[:60]!r}; {self.headings.listed()}"
        self.questions.append(MappingQuestion(column, problem, f"correct {flag}"))


def option(name: str, left: str, right: str) -> str:
    """`--name left=right`, quoted for a shell."""
    value = f"{left}={right}"
    needs_quotes = shlex.quote(value) != value
    if needs_quotes and not re.search(r'["$`!\\]', value):
        return f'--{name} "{value}"'  # Windows takes only these quotation marks.
    return f"--{name} {shlex.quote(value)}"


def which_column(column: Column, candidates: Sequence[str]) -> MappingQuestion:
    listed = " or ".join(repr(heading[:60]) for heading in candidates[:8])
    problem = f"the {column.name} ({column.meaning}) could be in {listed}"
    if len(candidates) == 2 and column_key(candidates[1]) == column_key(f"{candidates[0]} (2)"):
        problem = f"two columns are headed {candidates[1].removesuffix(' (2)')!r}, so {problem}"
    options = [option("column", column.name, heading) for heading in candidates[:3]]
    if not column.required:
        options.append(f"--column {column.name}= for none")
    return MappingQuestion(column.name, problem, f"give {' or '.join(options)}", candidates)
