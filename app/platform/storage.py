"""Keeps the files in the data folder consistent with the rows that refer to them.

Files are written before their row is committed, and removed after the row's deletion is committed.
In between, their paths are listed in a locked journal file. If the process is killed,
`remove_orphans` finds the journal unlocked and removes whatever no row refers to. A file never
changes once a row refers to it: a new copy is written, and the row is updated.
"""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import Timeout
from sqlalchemy import Connection, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.platform.database import Base, commit_erasure, logging_outages
from app.platform.locks import temporary_lock
from app.platform.settings import Settings
from engine.core.files import remove_tree, sync, write_durably

_PATH_COLUMNS = ("folder", "file", "alignment")
"""Any column that holds a path within the data folder must have one of these names."""

after_commit = partial(logging_outages, "Some files could not be removed yet.")


@contextmanager
def new_folder(settings: Settings, kind: str) -> Iterator[Path]:
    """Fill the folder and commit its row inside this block. If that fails, it is removed."""
    folder = settings.data_dir / kind / secrets.token_hex(8)
    with _journal(settings, [relative_path(settings, folder)]) as journal:
        folder.mkdir(parents=True)
        try:
            yield folder
        except OperationalError:
            raise  # Only the database can say whether the commit went through.
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        _delete_journal(journal)


@contextmanager
def removing(settings: Settings, paths: Iterable[str | None]) -> Iterator[None]:
    """Commit the deletion of rows inside this block. The paths are removed afterwards."""
    to_remove = [path for path in paths if path]
    with _journal(settings, to_remove) as journal:
        yield
        with after_commit():
            for path in to_remove:
                remove(settings, path)
            _delete_journal(journal)


def commit_and_remove(db: Session, settings: Settings, paths: Iterable[str | None]) -> None:
    with removing(settings, paths):
        commit_erasure(db)


class Erasure:
    """Collects the folders that an erasure writes, and the files that it makes redundant."""

    def __init__(self, settings: Settings, locks: ExitStack) -> None:
        self.settings, self._locks = settings, locks
        self.journals: dict[Path, list[str]] = {}

    def new_folder(self, kind: str) -> Path:
        """Create a folder, which is removed again unless a row refers to it after the commit."""
        folder = self.settings.data_dir / kind / secrets.token_hex(8)
        self.remove([relative_path(self.settings, folder)])
        folder.mkdir(parents=True)
        return folder

    def remove(self, paths: Iterable[str | None], *, even_if_full: bool = False) -> None:
        """Remove the paths after the commit.

        A full disk stops the erasure unless `even_if_full`, because without a journal a killed
        process would leave the files behind for ever.
        """
        if to_remove := [path for path in paths if path]:
            journal = _journal(self.settings, to_remove, even_if_full=even_if_full)
            self.journals[self._locks.enter_context(journal)] = to_remove


@contextmanager
def erasing(db: Session) -> Iterator[Erasure]:
    """Change rows and write files in this block. Either all of it is committed, or none."""
    settings: Settings = db.info["settings"]
    try:
        with ExitStack() as locks:
            erasure = Erasure(settings, locks)
            yield erasure
            commit_erasure(db)
            with after_commit():
                for journal, paths in erasure.journals.items():
                    _remove_unreferenced(db, settings, paths)
                    _delete_journal(journal)
    except OperationalError:
        raise  # The commit may yet go through, so it is too soon to remove anything.
    except BaseException:
        with suppress(OperationalError, OSError):
            db.rollback()
            remove_orphans(db, settings)
        raise


def remove_orphans(db: Session, settings: Settings) -> None:
    """Clean up after any process that was killed while it was writing or removing files."""
    for journal in settings.locks_dir.glob("*.json"):
        lock = temporary_lock(journal.with_suffix(".lock"), blocking=False)
        with after_commit(), suppress(Timeout, FileNotFoundError), lock:
            with suppress(json.JSONDecodeError):  # A power cut can empty a journal.
                _remove_unreferenced(db, settings, json.loads(journal.read_bytes()))
            _delete_journal(journal)


def referenced_paths(connection: Connection) -> set[str]:
    """Every file and folder that some row refers to."""
    columns = (column for table in Base.metadata.tables.values() for column in table.columns)
    queries = (select(column) for column in columns if column.name in _PATH_COLUMNS)
    return {path for query in queries for path in connection.scalars(query) if path}


def relative_path(settings: Settings, path: Path) -> str:
    """A path as the database stores it: relative to the data folder, with forward slashes."""
    return path.relative_to(settings.data_dir).as_posix()


def link_or_copy(source: Path, target: Path) -> None:
    """Put an unchanged file in a new folder: as a hard link if possible, to save space."""
    target.parent.mkdir(exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def sync_folder(folder: Path) -> None:
    """Flush a folder's files to disk, so that a power cut cannot leave a row without its files."""
    for path in (*folder.rglob("*"), folder, folder.parent):
        sync(path)


def remove(settings: Settings, path: str | None) -> None:
    if path and (settings.data_dir / path).is_dir():
        remove_tree(settings.data_dir / path)
    elif path:
        (settings.data_dir / path).unlink(missing_ok=True)


@contextmanager
def _journal(settings: Settings, paths: list[str], *, even_if_full: bool = True) -> Iterator[Path]:
    """List the paths in a locked journal file, and yield that file's path.

    By default a full disk is ignored, so that it cannot prevent a deletion that would make room.
    """
    journal = settings.locks_dir / f"{secrets.token_hex(8)}.json"
    with temporary_lock(journal.with_suffix(".lock"), blocking=True):
        try:
            write_durably(journal, json.dumps(paths).encode())
        except OSError:
            if not even_if_full:
                _delete_journal(journal)
                raise
        yield journal


def _delete_journal(journal: Path) -> None:
    with suppress(OSError):
        journal.unlink()


def _remove_unreferenced(db: Session, settings: Settings, paths: list[str]) -> None:
    referenced = referenced_paths(db.connection())
    for path in paths:
        if path not in referenced:
            remove(settings, path)
