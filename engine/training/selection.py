"""Choosing the recordings to train or test on, by the manifest's columns."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from engine.core.errors import IsoglossError
from engine.core.names import name_key
from engine.corpus.recording import Recording

RowFilter: TypeAlias = dict[str, str | int | tuple[str | int, ...]]
"""Manifest columns, and the value or values that a recording must have in each."""


def select_recordings(
    recordings: Sequence[Recording], wanted: RowFilter, side: str
) -> list[Recording]:
    selection = f"The recipe's protocol.{side}, which selects recordings by the manifest's columns,"
    for column, values in wanted.items():
        present = {cell for r in recordings if (cell := _cell(r, column))}
        if not present:
            known = ", ".join(sorted({k for r in recordings for k, v in _cells(r).items() if v}))
            raise IsoglossError(f"{selection} names the column {column!r}; there are {known}.")
        if absent := _values(values) - present:
            raise IsoglossError(
                f"{selection} asks for {column} = {min(absent)!r}, which no recording has. "
                f"That column holds {', '.join(map(repr, sorted(present)[:10]))}."
            )
    return [recording for recording in recordings if matches(recording, wanted)]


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
