"""The files in a corpus's folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from engine.formats.tables.reader import MAX_ROWS, TableError

_MAX_FILES = 3 * MAX_ROWS  # A recording may have a transcript and an alignment beside it.
_CLUTTER = (".", "~$", "__MACOSX")


def files_in(root: Path, *, follow_links: bool) -> list[Path]:
    found: list[Path] = []
    pending = [(root, frozenset({root.resolve()}))]
    while pending:
        folder, above = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except OSError as error:
            raise TableError(f"{folder.name}: cannot be read ({error.strerror})") from error
        if "validated.tsv" in entries:
            entries.pop("clips", None)  # Common Voice's millions of files, which the table lists.
        for name, entry in entries.items():
            if name.startswith(_CLUTTER) or (entry.is_symlink() and not follow_links):
                continue
            if not os.path.isdir(entry):  # noqa: PTH112 (never raises)
                found.append(folder / name)
            elif (real := (folder / name).resolve()) not in above:
                pending.append((folder / name, above | {real}))
        if len(found) > _MAX_FILES:
            raise TableError(f"the folder holds more than the limit of {_MAX_FILES:,} files")
    return sorted(found, key=str)


def shallowest(files: Sequence[Path]) -> list[Path]:
    depth = min((len(file.parts) for file in files), default=0)
    return [file for file in files if len(file.parts) == depth]
