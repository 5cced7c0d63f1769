"""Which of a table's headings holds each of our columns, and what the user must be asked."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.core.names import column_key
from engine.formats.tables.mapping import NONE, ColumnMapping
from engine.formats.tables.schema import Column, Preset, TableSchema, matching_keys
from engine.formats.tables.table import TableError, quoted_list


@dataclass(frozen=True)
class MappingQuestion:
    column: str
    """Our name for the column. It is "rows" or "codes" for a question about those."""
    problem: str
    """The cause, in words that suit both the command line and a page."""
    option: str
    """What settles it on the command line."""
    candidates: Sequence[str] = ()


class MappingError(TableError):
    """A table cannot be read until the user answers `questions`."""

    def __init__(self, name: str, questions: Sequence[MappingQuestion]) -> None:
        super().__init__("\n".join(f"{name}: {q.problem}; {q.option}" for q in questions))
        self.name, self.questions = name, questions

    def __reduce__(self) -> tuple[type, tuple[str, Sequence[MappingQuestion]]]:
        return type(self), (self.name, self.questions)


class Headings:
    """A header in which every column has a key and a heading of its own."""

    def __init__(self, written: Sequence[str]) -> None:
        self.index: dict[str, int] = {}
        self.shown: dict[str, str] = {}
        """By key. The second of two equal headings is shown as `Label (2)`."""
        self.twins: dict[str, list[str]] = {}
        for index, heading in enumerate(written):
            if heading:
                twins = self.twins.setdefault(column_key(heading), [])
                shown, count = heading, len(twins)
                while column_key(shown) in self.index:
                    count += 1
                    shown = f"{heading} ({count})"
                twins.append(key := column_key(shown))
                self.index[key], self.shown[key] = index, shown

    def matching(self, patterns: Sequence[str]) -> list[str]:
        return [twin for key in matching_keys(patterns, self.twins) for twin in self.twins[key]]


@dataclass(frozen=True)
class Layout:
    """The user's choices, completed by a preset and by the usual headings."""

    headings: Headings
    preset: Preset | None
    columns: Mapping[str, str]
    """From our name to the key of their heading, for the columns that are settled and there."""
    rows: Mapping[str, Sequence[str]]
    """From the key of a heading to the accepted values."""
    questions: Sequence[MappingQuestion]


def lay_out(written: Sequence[str], kind: TableSchema, mapping: ColumnMapping) -> Layout:
    headings = Headings(written)
    preset = kind.preset_for(headings.index)
    columns, questions = _chosen_columns(headings, kind, mapping)
    undecided = [column for column in kind.columns if column.name not in mapping.columns]
    own = {column.name for column in undecided}
    from_preset = preset.columns if preset else {}
    for column in sorted(undecided, key=lambda column: column.name not in from_preset):
        taken = set(columns.values()) | (own - {column.name})
        found, is_sure = _candidates(column, headings, from_preset.get(column.name), taken)
        if is_sure and len(found) == 1:
            columns[column.name] = found[0]
        elif found:
            questions.append(which_column(column, [headings.shown[key] for key in found]))
    asked = {question.column for question in questions}
    missing = [c for c in kind.columns if c.required and c.name not in {*columns, *asked}]
    questions += [_missing(column, headings, first=column is missing[0]) for column in missing]
    rows = {
        key: values
        for key, values in (preset.rows if preset else {}).items()
        if key in headings.index
    }
    rows |= _chosen_rows(headings, columns, mapping, questions)
    return Layout(headings, preset, columns, rows, questions)


def option(name: str, left: str, right: str) -> str:
    """As it would be typed in a shell."""
    value = f"{left}={right}"
    needs_quotes = shlex.quote(value) != value
    if needs_quotes and not re.search(r'["$`!\\]', value):
        return f'--{name} "{value}"'  # Windows takes only these quotation marks.
    return f"--{name} {shlex.quote(value)}"


def _chosen_columns(
    headings: Headings, kind: TableSchema, mapping: ColumnMapping
) -> tuple[dict[str, str], list[MappingQuestion]]:
    columns, questions = {}, []
    names = [column.name for column in kind.columns]
    for name, heading in mapping.columns.items():
        if name not in names:
            problem = f"{name!r} is not one of our columns, which are {', '.join(names)}"
            questions.append(
                MappingQuestion(name, problem, "write --column NAME=HEADING, ours first")
            )
        elif heading != NONE and column_key(heading) in headings.index:
            columns[name] = column_key(heading)
        elif column_key(heading) not in (NONE, "none"):
            questions.append(
                MappingQuestion(name, _absent(heading, headings), f"correct --column {name}")
            )
    return columns, questions


def _chosen_rows(
    headings: Headings,
    columns: Mapping[str, str],
    mapping: ColumnMapping,
    asked: list[MappingQuestion],
) -> dict[str, Sequence[str]]:
    """A filter may name a column by their heading or by our name."""
    rows: dict[str, Sequence[str]] = {}
    for heading, values in mapping.rows.items():
        key = column_key(heading)
        key = key if key in headings.index else columns.get(key, key)
        if key in headings.index:
            rows[key] = (*rows.get(key, ()), *values)
        else:
            asked.append(MappingQuestion("rows", _absent(heading, headings), "correct --rows"))
    return rows


def _candidates(
    column: Column, headings: Headings, preferred: Sequence[str] | None, taken: set[str]
) -> tuple[list[str], bool]:
    """The keys that could hold a column, and whether a single one may be taken unasked."""

    def free(patterns: Sequence[str]) -> list[str]:
        return [key for key in headings.matching(patterns) if key not in taken]

    for pattern in preferred or ():
        if found := free([pattern]):
            return found, True
    if preferred is not None and not preferred:
        return [], True
    if free([column.name]):
        return free([column.name, *column.rivals]), True
    if found := free(column.usual):
        return found, True
    return free(column.doubtful), False


def which_column(column: Column, candidates: Sequence[str]) -> MappingQuestion:
    listed = " or ".join(repr(heading[:60]) for heading in candidates[:8])
    problem = f"the {column.name} ({column.meaning}) could be in {listed}"
    if len(candidates) == 2 and column_key(candidates[1]) == column_key(f"{candidates[0]} (2)"):
        problem = f"two columns are headed {candidates[1].removesuffix(' (2)')!r}, so {problem}"
    options = [option("column", column.name, heading) for heading in candidates[:3]]
    if not column.required:
        options.append(f"--column {column.name}= for none")
    return MappingQuestion(column.name, problem, f"give {' or '.join(options)}", candidates)


def _missing(column: Column, headings: Headings, *, first: bool) -> MappingQuestion:
    problem = f"there is no {column.name!r} column ({column.meaning})"
    if first:
        problem += f"; the headings are {quoted_list(headings.shown.values(), 30)}"
    return MappingQuestion(column.name, problem, f"name it with --column {column.name}=HEADING")


def _absent(heading: str, headings: Headings) -> str:
    shown = quoted_list(headings.shown.values(), 30)
    return f"no column is headed {heading[:60]!r}; the headings are {shown}"
