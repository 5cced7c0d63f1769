"""Selects recordings by the manifest's columns, for a recipe's protocol or a study's clips."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from engine.core.names import name_key
from engine.corpus.recording import Recording

RowFilter: TypeAlias = dict[str, str | int | tuple[str | int, ...]]
"""Manifest columns, and the value or values that a recording must have in each."""


def unmatched(recordings: Sequence[Recording], wanted: RowFilter) -> str | None:
    """The end of a sentence on a column or value that no recording has, if there is one."""
    for column, values in wanted.items():
        present = {cell for r in recordings if (cell := _cell(r, column))}
        if not present:
            known = ", ".join(sorted({k for r in recordings for k, v in _cells(r).items() if v}))
            return f"names the column {column!r}; there are {known}."
        if absent := _values(values) - present:
            return (
                f"asks for {column} = {min(absent)!r}, which no recording has. "
                f"That column holds {', '.join(map(repr, sorted(present)[:10]))}."
            )
    return None


def described(wanted: RowFilter) -> str:
    """Such as `material is spa and sex is female`."""
    return " and ".join(
        f"{column} is {' or '.join(map(str, v)) if isinstance(v, tuple) else v}"
        for column, v in wanted.items()
    )


def matches(recording: Recording, wanted: RowFilter) -> bool:
    return all(_cell(recording, column) in _values(values) for column, values in wanted.items())


def _cells(recording: Recording) -> Mapping[str, object]:
    named = ("speaker", "label", "sex", "channel", "transcript")
    age = {"age": recording.age and f"{recording.age:g}"}
    return {**recording.metadata, **{name: getattr(recording, name) for name in named}, **age}


def _cell(recording: Recording, column: str) -> str:
    return name_key(str(_cells(recording).get("_".join(column.lower().split())) or ""))


def _values(values: str | int | tuple[str | int, ...]) -> set[str]:
    return {name_key(str(value)) for value in (values if isinstance(values, tuple) else [values])}
