"""Checks of the callers' arguments, and their conversion to the engine's types."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from engine.core.errors import IsoglossError
from engine.core.names import column_key
from engine.core.progress import Progress, no_progress
from engine.core.progress_bar import progress_bar
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.table import TableInput
from isogloss._frames import MISSING_HINT, cell_text, frame_as_table

PathArgument: TypeAlias = str | os.PathLike[str]
TableArgument: TypeAlias = PathArgument | pd.DataFrame
ProgressArgument: TypeAlias = bool | Progress

_OPTIONS_IN_PYTHON = {
    "--code": "codes={CODE: LABEL}",
    "--column": "columns={NAME: HEADING}",
    "--label": "labels=[...]",
    "--model": "model=",
    "--per-speaker": "per_speaker=",
    "--recipe": "recipe=",
    "--rows": "rows={HEADING: VALUE}",
    "--scheduler": "scheduler=",
    "--tier": "tier=",
}


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Add notes for Python users to the engine's messages, which are written for the commands."""
    try:
        yield
    except IsoglossError as error:
        if hasattr(error, "__notes__"):  # One public function called another.
            raise
        if named := sorted(_OPTIONS_IN_PYTHON.keys() & re.findall(r"--[a-z-]+", str(error))):
            spellings = (f"{option} is {_OPTIONS_IN_PYTHON[option]}" for option in named)
            error.add_note(f"In Python, {', and '.join(spellings)}")
        if re.match(r"(?s)(the data frame|judgements:|scores:).* is blank", str(error)):
            error.add_note(MISSING_HINT)
        raise


def wrong_argument(name: str, expected: str, value: object) -> IsoglossError:
    is_brief = isinstance(value, str | int | float | None)
    given = f"{value!r:.80}" if is_brief else f"a value of type {type(value).__name__}"
    return IsoglossError(f"{name} must be {expected}, not {given}.")


def as_path(value: object, name: str, expected: str = "a path") -> Path:
    """An absolute path, so that it survives a change of working directory."""
    if not isinstance(value, str | os.PathLike) or not (text := os.fsdecode(value)) or "\0" in text:
        raise wrong_argument(name, expected, value)
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (allows a name such as ~$a.csv)


def as_output_folder(value: PathArgument | None) -> Path | None:
    folder = None if value is None else as_path(value, "out")
    if folder and folder.is_file():
        raise IsoglossError(f"out must be a folder, but {folder} is a file.")
    return folder


def as_table(value: TableArgument, name: str) -> TableInput:
    if isinstance(value, pd.DataFrame):
        return frame_as_table(value, name)
    return as_path(value, name, "a path or a pandas data frame")


def as_integer(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise wrong_argument(name, "an integer", value)
    return int(value)


def as_text(value: object, name: str) -> str:
    """A string, or a missing value from a data frame, which becomes an empty one."""
    if not isinstance(value, str) and cell_text(value):
        raise wrong_argument(name, "a string", value)
    return value if isinstance(value, str) else ""


def as_labels(labels: Iterable[object] | None) -> list[str]:
    if labels is None:
        return []
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise wrong_argument("labels", "a list of the model's labels", labels)
    if not (texts := list(map(cell_text, labels))):
        raise IsoglossError("labels is empty. Give at least two of the model's labels, or None.")
    return texts


def as_mapping(columns: object, rows: object, codes: object = None) -> ColumnMapping:
    def items(value: object, name: str, example: str) -> list[tuple[str, Any]]:
        if value is not None and not isinstance(value, Mapping):
            raise wrong_argument(name, f"a dictionary such as {example}", value)
        return [(cell_text(key), item) for key, item in (value or {}).items()]

    def texts(value: Any) -> tuple[str, ...]:
        return tuple(map(cell_text, value if pd.api.types.is_list_like(value) else [value]))

    headings = items(columns, "columns", "{'speaker': 'Talker'}")
    return ColumnMapping(
        {column_key(name): cell_text(heading) for name, heading in headings},
        {key: texts(value) for key, value in items(rows, "rows", "{'task': ['read', 'free']}")},
        {code: cell_text(label) for code, label in items(codes, "codes", "{1: 'north'}")},
    )


def reporting(progress: ProgressArgument) -> AbstractContextManager[Progress]:
    if callable(progress):
        return nullcontext(progress)
    return progress_bar() if progress else nullcontext(no_progress)
