"""Adds a data folder's files to a backup's zip, and unpacks them again."""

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
_ONE_ROW_PER_FILE = ("corpora", "studies")
"""In these folders, a file that no row refers to has been erased and awaits removal."""


def files_of(root: Path, referenced: set[str]) -> list[str]:
    """Expand the referenced paths into files. Raises if a path leads out of the data folder."""
    if outside := [name for name in referenced if Path(name).anchor or ".." in Path(name).parts]:
        raise IsoglossError(f"a row names {outside[0]!r}, which is outside the data folder")
    files = {root / name for name in referenced if (root / name).is_file()}
    for name in referenced:
        if not name.startswith(_ONE_ROW_PER_FILE):
            files.update(
                Path(folder, file) for folder, _, names in os.walk(root / name) for file in names
            )
    return sorted(file.relative_to(root).as_posix() for file in files)


def add_files(archive: zipfile.ZipFile, root: Path, names: list[str], progress: Progress) -> None:
    wanted = sorted(set(names) - set(archive.namelist()))
    for done, name in enumerate(wanted):
        progress("Copying audio and models", done / len(wanted))
        with suppress(FileNotFoundError):  # Erased meanwhile, which the caller detects.
            archive.write(root / name, name)


def unpack(path: Path, folder: Path, progress: Progress) -> datetime:
    """Unpack a backup, and return the time at which it was taken."""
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
