"""Data frames in, as the text that a CSV file would hold, and summaries out."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.core.errors import IsoglossError
from engine.formats.tables.table import MemoryTable
from engine.reports.marks import marked

_NO_HEADING = re.compile(r"Unnamed: \d+")
"""What pandas calls a column whose heading was blank."""


def frame_as_table(frame: pd.DataFrame, name: str, folder: Path = Path()) -> MemoryTable:
    """Named levels of the index count as columns. Relative paths start from `folder`."""
    if frame.columns.nlevels > 1:
        raise IsoglossError(f"{name}: its columns have several levels; give each one heading")
    columns: list[tuple[object, Any]] = [
        (level, frame.index.get_level_values(position))
        for position, level in enumerate(frame.index.names)
        if level is not None and level not in frame.columns
    ]
    columns += [item for item in frame.items() if not _NO_HEADING.fullmatch(str(item[0]))]
    cells = [list(map(cell_text, column.array)) for _, column in columns]
    headings = [cell_text(heading) for heading, _ in columns]
    return MemoryTable(name, headings, list(zip(*cells, strict=True)), folder)


def cell_text(value: Any) -> str:
    """Missing values are blank. 7.0 is `7`, since one NaN turns a column of integers to floats."""
    match value:
        case str():
            return os.path.expanduser(value) if value.startswith("~/") else str(value)  # noqa: PTH111
        case bytes() | os.PathLike():
            return cell_text(os.fsdecode(value))
        case np.ndarray() | list() | tuple() | dict():
            listed = value.tolist() if isinstance(value, np.ndarray) else value
            return json.dumps(listed, ensure_ascii=False, default=cell_text)
        case _ if pd.isna(value):
            return ""
        case timedelta():
            return cell_text(value.total_seconds())
        case float() | np.floating():
            return np.format_float_positional(value, trim="-")
    return str(value)


def summary_frame(rows: Sequence[tuple[str, Mapping[str, Any]]]) -> pd.DataFrame:
    """A row for each named system. None becomes NaN, so that every measure stays numeric."""
    cells = [{key: np.nan if v is None else v for key, v in row.items()} for _, row in rows]
    return pd.DataFrame(cells, index=pd.Index([name for name, _ in rows], name="system"))


def summary_text(summary: pd.DataFrame, columns: Sequence[str], notes: Sequence[str]) -> str:
    """A summary's accuracy and some other columns, with each system's marks after its name."""
    rows: list[Any] = summary.to_dict("records")
    names = list(map(marked, summary.index, rows))
    shown = summary[["accuracy", "accuracy_low", "accuracy_high", *columns]].set_axis(names)
    speech = ["The speech is synthetic."] if summary["synthetic"].any() else []
    return "\n".join([*speech, shown.to_string(float_format="{:.3f}".format, na_rep="-"), *notes])
