"""A data frame as the text that its CSV file would hold."""

import json
import math
import os
import re
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.comparison.evidence import Evidence
from engine.core.errors import IsoglossError
from engine.core.names import name_key
from engine.formats.tables.table import MemoryTable

MISSING_HINT = "pandas reads NA, None and null as missing values, unless keep_default_na=False."
_READ_AS_MISSING = {"na", "n/a", "nan", "none", "null"}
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
    headings = [cell_text(heading) for heading, _ in columns]
    if len(headings) < 2:
        raise IsoglossError(
            f"{name}: too few columns have headings ({headings}). If pandas missed the file's "
            "delimiter or header row, give it sep= or header=, or give Isogloss the file's path."
        )
    # Lists are faster to read, but would widen a 32-bit 1.1 to 1.100000023841858.
    values = (
        column.array if column.dtype.kind == "f" else column.tolist() for _, column in columns
    )
    cells = [list(map(cell_text, column)) for column in values]
    return MemoryTable(name, headings, list(zip(*cells, strict=True)), folder)


def cell_text(value: Any) -> str:
    """Missing values are blank. 7.0 is `7`, since one NaN turns a column of integers to floats."""
    match value:
        case str() | int():
            return str(value)
        case float() | np.floating():
            return "" if math.isnan(value) else np.format_float_positional(value, trim="-")
        case bytes() | os.PathLike():
            return os.fsdecode(value)
        case np.ndarray() | list() | tuple() | dict():
            listed = value.tolist() if isinstance(value, np.ndarray) else value
            return json.dumps(listed, ensure_ascii=False, default=cell_text)
        case timedelta():
            return cell_text(value.total_seconds())
    return "" if pd.isna(value) else str(value)


def check_no_label_is_lost(
    judgements: pd.DataFrame, evidence: Evidence, codes: Mapping[str, str]
) -> None:
    """Refuse judgements in which pandas seems to have read every answer of a label as missing."""
    answered = {name_key(judgement.answer) for judgement in evidence.judgements}
    for text, label in [*codes.items(), *((label, label) for label in evidence.labels)]:
        is_lost = label and text.lower() in _READ_AS_MISSING and name_key(label) not in answered
        if is_lost and judgements.isna().to_numpy().any():
            raise IsoglossError(
                f"judgements: nobody answers {text!r}, and some cells are missing. {MISSING_HINT} "
                'If nobody did give that answer, pass judgements.fillna("").'
            )
