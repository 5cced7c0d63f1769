"""The files that go into a backup's zip, and come out of it."""

import os
import zipfile
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from app.platform import storage
from engine.core.errors import IsoglossError
from engine.core.progress import Progress

DATABASE = "isogloss.db"
_NAMED_ONE_BY_ONE = ("corpora", "studies")
"""A file in these folders that no row names has been erased, and is waiting to be removed."""


def files_of(root: Path, named: set[str]) -> list[str]:
    if outside := [name for name in named if Path(name).anchor or ".." in Path(name).parts]:
        raise IsoglossError(f"a row names {outside[0]!r}, which is outside the data folder")
    files = {root / name for name in named if (root / name).is_file()}
    for name in named:
        if not name.startswith(_NAMED_ONE_BY_ONE):
            files.update(Path(top, one) for top, _, found in os.walk(root / name) for one in found)
    return sorted(file.relative_to(root).as_posix() for file in files)


def add_files(archive: zipfile.ZipFile, root: Path, names: list[str], progress: Progress) -> None:
    wanted = sorted(set(names) - set(archive.namelist()))
    for done, name in enumerate(wanted):
        progress("Copying audio and models", done / len(wanted))
        with suppress(FileNotFoundError):  # The caller sees that its row has gone too.
            archive.write(root / name, name)


def unpack(path: Path, folder: Path, progress: Progress) -> datetime:
    """Returns when the backup was taken."""
    try:
        with zipfile.ZipFile(path) as archive:
            if DATABASE not in (names := archive.namelist()):
                raise IsoglossError(f"{path} is not a backup of Isogloss: it has no {DATABASE}")
            for done, name in enumerate(names):
                progress("Unpacking", done / len(names))
                archive.extract(name, folder)
            taken = datetime(*archive.getinfo(DATABASE).date_time).astimezone(UTC)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise IsoglossError(
            f"{path} is not a backup, or is damaged or cut short ({error}); nothing was restored"
        ) from None
    storage.sync_folder(folder)
    return taken
