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
            2 if c.name in keys else bool(matching_keys([*c.usual, *c.doubtful], keys))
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


@dataclass(frozen=True)
class Layout:
    """The user's choices, completed by a preset and by the usual headings."""

    headings: Headings
    preset: Preset | None
    columns: Mapping[str, str]
    """The key of each column's heading, by column name. Absent or ambiguous ones are left out."""
    rows: Mapping[str, Sequence[str]]
    """The accepted values, by the key of a heading."""
    questions: Sequence[MappingQuestion]


def lay_out(written: Sequence[str], schema: TableSchema, mapping: ColumnMapping) -> Layout:
    headings = Headings(written)
    preset = schema.preset_for(headings.index)
    columns, questions = _chosen_columns(headings, schema, mapping)
    undecided = [column for column in schema.columns if column.name not in mapping.columns]
    undecided_names = {column.name for column in undecided}
    from_preset = preset.columns if preset else {}
    for column in sorted(undecided, key=lambda column: column.name not in from_preset):
        taken = set(columns.values()) | (undecided_names - {column.name})
        keys, is_sure = _candidates(column, headings, from_preset.get(column.name), taken)
        if is_sure and len(keys) == 1:
            columns[column.name] = keys[0]
        elif keys:
            questions.append(which_column(column, [headings.shown[key] for key in keys]))
    asked = {question.column for question in questions}
    missing = [c for c in schema.columns if c.required and c.name not in {*columns, *asked}]
    questions += [_ask_for(column, headings, first=column is missing[0]) for column in missing]
    rows: dict[str, Sequence[str]] = {}
    for heading, values in mapping.rows.items():
        key = column_key(heading)  # A row filter may give a heading or a column's name.
        if (key := key if key in headings.index else columns.get(key, key)) in headings.index:
            rows[key] = (*rows.get(key, ()), *values)
        else:
            questions.append(_no_such_heading("rows", heading, headings, "--rows"))
    preset_rows = preset.rows if preset else {}
    rows = {key: values for key, values in preset_rows.items() if key in headings.index} | rows
    return Layout(headings, preset, columns, rows, questions)


def option(name: str, left: str, right: str) -> str:
    """`--name left=right`, quoted for a shell."""
    value = f"{left}={right}"
    needs_quotes = shlex.quote(value) != value
    if needs_quotes and not re.search(r'["$`!\\]', value):
        return f'--{name} "{value}"'  # Windows takes only these quotation marks.
    return f"--{name} {shlex.quote(value)}"


def _chosen_columns(
    headings: Headings, schema: TableSchema, mapping: ColumnMapping
) -> tuple[dict[str, str], list[MappingQuestion]]:
    columns, questions = {}, []
    names = [column.name for column in schema.columns]
    for name, heading in mapping.columns.items():
        if name not in names:
            problem = f"{name!r} is not a column's name; the names are {', '.join(names)}"
            questions.append(MappingQuestion(name, problem, "write --column NAME=HEADING"))
        elif heading != NONE and column_key(heading) in headings.index:
            columns[name] = column_key(heading)
        elif column_key(heading) not in (NONE, "none"):
            questions.append(_no_such_heading(name, heading, headings, f"--column {name}"))
    return columns, questions


def _candidates(
    column: Column, headings: Headings, preferred: Sequence[str] | None, taken: set[str]
) -> tuple[list[str], bool]:
    """The keys that could hold a column, and whether a single one may be used without asking."""

    def unused(patterns: Sequence[str]) -> list[str]:
        return [key for key in headings.matching(patterns) if key not in taken]

    for pattern in preferred or ():
        if keys := unused([pattern]):
            return keys, True
    if preferred is not None and not preferred:
        return [], True
    if unused([column.name]):
        return unused([column.name, *column.rivals]), True
    if keys := unused(column.usual):
        return keys, True
    return unused(column.doubtful), False


def which_column(column: Column, candidates: Sequence[str]) -> MappingQuestion:
    listed = " or ".join(repr(heading[:60]) for heading in candidates[:8])
    problem = f"the {column.name} ({column.meaning}) could be in {listed}"
    if len(candidates) == 2 and column_key(candidates[1]) == column_key(f"{candidates[0]} (2)"):
        problem = f"two columns are headed {candidates[1].removesuffix(' (2)')!r}, so {problem}"
    options = [option("column", column.name, heading) for heading in candidates[:3]]
    if not column.required:
        options.append(f"--column {column.name}= for none")
    return MappingQuestion(column.name, problem, f"give {' or '.join(options)}", candidates)


def _ask_for(column: Column, headings: Headings, *, first: bool) -> MappingQuestion:
    problem = f"there is no {column.name!r} column ({column.meaning})"
    if first:
        problem += f"; the headings are {quoted_list(headings.shown.values(), 30)}"
    return MappingQuestion(column.name, problem, f"name it with --column {column.name}=HEADING")


def _no_such_heading(column: str, heading: str, headings: Headings, flag: str) -> MappingQuestion:
    shown = quoted_list(headings.shown.values(), 30)
    problem = f"no column is headed {heading[:60]!r}; the headings are {shown}"
    return MappingQuestion(column, problem, f"correct {flag}")
