"""Finds a table's audio when its paths were written for another folder or another machine."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from engine.core.names import name_key
from engine.corpus.paths import FileLocator, files_in, is_audio
from engine.corpus.sources.source import file_cells
from engine.formats.tables.table import Row, TableError


def base_of(paths: Sequence[str], folder: Path, boundary: Path | None) -> Path | None:
    """The nearest folder, from `folder` up to `boundary`, from which a path leads to a file.

    Kaldi, NeMo and Lhotse write paths from where their recipe runs.
    """
    for base in (folder, *folder.parents):
        locate = FileLocator(base, boundary)
        if any(map(locate.finds, paths if base == folder else paths[:100])):
            return base
        if base == boundary:
            break
    return None


def relocate(rows: Sequence[Row], folder: Path, boundary: Path | None) -> tuple[Path, list[str]]:
    """The folder that the rows' paths start from, and notes.

    If no path leads to a file from `folder` or above, each is rewritten to the one file that it
    matches. This happens only if all are missing, so one lost file is never replaced by another.
    """
    paths = [row.cells["path"] for row in rows]
    if base := base_of(paths, folder, boundary):
        steps = os.path.relpath(base, folder)
        return base, [] if base == folder else [f"the paths start from {steps!r}, above the table"]
    notes: list[str] = []
    with suppress(TableError):
        root = boundary or folder
        find = _finder(files_in(root, follow_links=not boundary), root)
        for row in rows:
            for column, written in file_cells(row).items():
                if file := find(written):
                    row.cells[column] = relative = Path(os.path.relpath(file, folder)).as_posix()
                    notes = notes or [
                        "the files are not where the table says, so each was found by its name, "
                        f"such as {relative!r}"
                    ]
    return folder, notes


def _finder(files: Sequence[Path], root: Path) -> Callable[[str], Path | None]:
    """Match a written path to a file, if either ends with the other (taken from `root`)."""
    whole, endings = defaultdict(list), defaultdict(list)
    for file in files:
        *folders, name = map(name_key, file.relative_to(root).parts)
        for last in {name, name_key(file.stem) if is_audio(name) else name}:
            whole[*folders, last].append(file)
            for start in range(len(folders) + 1):
                endings[*folders[start:], last].append(file)

    def find(written: str) -> Path | None:
        parts = tuple(map(name_key, PurePosixPath(written.replace("\\", "/")).parts))
        is_absolute = written.startswith(("/", "\\")) or written[1:2] == ":"
        shorter = endings if is_absolute else whole
        fits = (endings.get(parts), *(shorter.get(parts[n:]) for n in range(1, len(parts))))
        matches = next(filter(None, fits), [])
        return matches[0] if len(matches) == 1 else None

    return find
