"""Writes recordings as a manifest."""

import os
from collections.abc import Sequence
from pathlib import Path

from engine.core.files import replacing
from engine.corpus.recording import Recording
from engine.corpus.sources.columns import REQUIRED
from engine.formats.tables.writing import write_csv


def write_manifest(path: Path, recordings: Sequence[Recording], *, synthetic: bool = False) -> None:
    """Paths are written relative to the manifest. Empty columns are left out."""
    rows = [_cells(recording, path.parent.resolve(), synthetic) for recording in recordings]
    columns = dict.fromkeys([*REQUIRED, *(column for row in rows for column in row)])
    with replacing(path) as draft:
        write_csv(draft, columns, ([row.get(column) for column in columns] for row in rows))


def _cells(recording: Recording, folder: Path, synthetic: bool) -> dict[str, object]:
    def relative(file: Path) -> str:
        return Path(os.path.relpath(file.parent.resolve() / file.name, folder)).as_posix()

    cells = {
        "path": relative(recording.path),
        "speaker": recording.speaker,
        "label": recording.label,
        "sex": recording.sex,
        "age": _number(recording.age),
        "start": _number(recording.start),
        "end": _number(recording.end),
        "channel": recording.channel,
        "split": recording.split,
        "transcript": recording.transcript,
        "alignment": recording.alignment and relative(recording.alignment),
        "tier": recording.tier,
        "synthetic": "yes" if synthetic else None,
    }
    filled: dict[str, object] = {key: cell for key, cell in cells.items() if cell is not None}
    return filled | {key: text for key, text in recording.metadata.items() if key not in filled}


def _number(value: float | None) -> str | None:
    """Format a number, avoiding exactly three decimals, which could be read as thousands."""
    if value is None:
        return None
    text = f"{value:.9f}".rstrip("0").removesuffix(".")
    return text + "0" if text[-4:-3] == "." else text
