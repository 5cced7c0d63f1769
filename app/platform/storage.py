"""Keeps the files under the data folder in step with the rows that name them.

Files are written before their row is committed, and removed after its deletion is. In between,
they are listed in a locked note. If the process is killed, `remove_orphans` finds the note
unlocked and removes whatever no row names. A file that a row names is never changed: it is
written afresh in a new folder, and the row is pointed at that.
"""

import json
import logging
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Column, Connection, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.platform.database import Base, commit_erasure
from app.platform.outages import describe_outage
from app.platform.settings import Settings
from engine.core.files import remove_tree, sync, write_durably

log = logging.getLogger("isogloss")


@contextmanager
def new_folder(settings: Settings, kind: str) -> Iterator[Path]:
    """Fill the folder and commit its row inside this block. If the block fails, the folder goes."""
    folder = settings.data_dir / kind / secrets.token_hex(8)
    with _in_doubt(settings, [relative_path(settings, folder)]) as note:
        folder.mkdir(parents=True)
        try:
            yield folder
        except OperationalError:
            raise  # Only the database can say whether the commit went through.
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        _discard(note)


@contextmanager
def removing(settings: Settings, paths: Iterable[str | None]) -> Iterator[None]:
    """Commit the deletion of rows inside this block. Their files and folders go after it."""
    doomed = [path for path in paths if path]
    with _in_doubt(settings, doomed) as note:
        yield
        with after_commit():
            for path in doomed:
                remove(settings, path)
            _discard(note)


def commit_and_remove(db: Session, settings: Settings, paths: Iterable[str | None]) -> None:
    with removing(settings, paths):
        commit_erasure(db)


class Erasure:
    """The folders that an erasure writes, and the files that it leaves without a row."""

    def __init__(self, settings: Settings, locks: ExitStack) -> None:
        self.settings, self._locks = settings, locks
        self.notes: dict[Path, list[str]] = {}

    def new_folder(self, kind: str) -> Path:
        """It is removed again unless a row comes to name it."""
        folder = self.settings.data_dir / kind / secrets.token_hex(8)
        self.remove([relative_path(self.settings, folder)])
        folder.mkdir(parents=True)
        return folder

    def remove(self, paths: Iterable[str | None], *, even_if_full: bool = False) -> None:
        """After the commit. With no room for the note, a kill would leave these files for ever."""
        if doomed := [path for path in paths if path]:
            doubt = _in_doubt(self.settings, doomed, even_if_full=even_if_full)
            self.notes[self._locks.enter_context(doubt)] = doomed


@contextmanager
def erasing(db: Session) -> Iterator[Erasure]:
    """Change rows and write files in this block. All of it is committed, or else none."""
    settings: Settings = db.info["settings"]
    try:
        with ExitStack() as locks:
            erasure = Erasure(settings, locks)
            yield erasure
            commit_erasure(db)
            with after_commit():
                for note, paths in erasure.notes.items():
                    _remove_unnamed(db, settings, paths)
                    _discard(note)
    except OperationalError:
        raise  # The commit may yet go through, so it is too soon to settle.
    except BaseException:
        with suppress(OperationalError, OSError):
            db.rollback()
            remove_orphans(db, settings)
        raise


@contextmanager
def after_commit() -> Iterator[None]:
    """What was asked for has happened, so a fault in clearing up must not say that it has not."""
    try:
        yield
    except (OperationalError, OSError) as error:
        log.warning("Some files could not be removed yet. %s", describe_outage(error))


def remove_orphans(db: Session, settings: Settings) -> None:
    for note in settings.locks_dir.glob("*.json"):
        lock = FileLock(note.with_suffix(".lock"))
        with after_commit(), suppress(Timeout, FileNotFoundError), lock.acquire(blocking=False):
            with suppress(json.JSONDecodeError):  # A power cut can leave a note empty.
                _remove_unnamed(db, settings, json.loads(note.read_bytes()))
            _discard(note)


def named_paths(connection: Connection) -> set[str]:
    """Every file and folder that some row depends on."""
    columns = _path_columns()
    return {path for column in columns for path in connection.scalars(select(column)) if path}


def relative_path(settings: Settings, path: Path) -> str:
    """A path as the database keeps it."""
    return path.relative_to(settings.data_dir).as_posix()


def link_or_copy(source: Path, target: Path) -> None:
    """Give a new folder an unchanged file. A link takes no room, where one can be made."""
    target.parent.mkdir(exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def sync_folder(folder: Path) -> None:
    """Put a folder's files on the disk itself, so that a power cut cannot leave only their row."""
    for path in (*folder.rglob("*"), folder, folder.parent):
        sync(path)


def remove(settings: Settings, path: str | None) -> None:
    if path and (settings.data_dir / path).is_dir():
        remove_tree(settings.data_dir / path)
    elif path:
        (settings.data_dir / path).unlink(missing_ok=True)


@contextmanager
def _in_doubt(settings: Settings, paths: list[str], *, even_if_full: bool = True) -> Iterator[Path]:
    """Gives the note. By default, a full disk does not stop the deletion that would make room."""
    note = settings.locks_dir / f"{secrets.token_hex(8)}.json"
    with FileLock(note.with_suffix(".lock")):
        try:
            write_durably(note, json.dumps(paths).encode())
        except OSError:
            if not even_if_full:
                _discard(note)
                raise
        yield note


def _discard(note: Path) -> None:
    for path in (note, note.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()


def _remove_unnamed(db: Session, settings: Settings, paths: list[str]) -> None:
    named = named_paths(db.connection())
    for path in paths:
        if path not in named:
            remove(settings, path)


def _path_columns() -> list[Column[str]]:
    """A column that names a file or folder has one of three names."""
    columns = (column for table in Base.metadata.tables.values() for column in table.columns)
    return [column for column in columns if column.name in ("folder", "file", "alignment")]
