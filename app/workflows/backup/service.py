"""Takes a backup while the app is running, and restores one into an empty installation.

A file never changes once a row refers to it. So a snapshot of the rows, with the files that they
refer to, is consistent. The files take longest, and are copied first. If anything that has been
copied is erased before the end, the backup starts again.
"""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import OperationalError

from app.platform import storage
from app.platform.database import Database, describe_outage, truncate_wal
from app.platform.ledger import LedgerEntry
from app.platform.settings import Settings
from app.platform.storage import referenced_paths
from app.workflows.backup.checking import BadFile, FileChecker
from app.workflows.backup.replay import AppliedLedger, apply_ledgers
from app.workflows.backup.rows import copy_rows, count_rows, snapshot
from app.workflows.ledger import kinds
from app.workflows.ledger.file import FILE, Ledger, update_file, write_after_restore
from app.workflows.schema import open_database
from engine.core.errors import IsoglossError
from engine.core.files import replacing, sync
from engine.core.progress import Progress, no_progress

_ATTEMPTS = 5
DATABASE = "isogloss.db"
_ONE_ROW_PER_FILE = ("corpora", "studies")
"""In these folders, a file that no row refers to has been erased and awaits removal."""


@dataclass(frozen=True)
class BackupContents:
    rows: dict[str, int]
    """The number of rows in each table."""
    files: int
    faults: list[BadFile]
    """Files that rows refer to, but that were missing or damaged."""


@dataclass(frozen=True)
class RestoredBackup(BackupContents):
    applied: AppliedLedger


def back_up(settings: Settings, path: Path, progress: Progress = no_progress) -> BackupContents:
    if os.path.lexists(path):
        raise IsoglossError(f"{path} already exists; choose another name")
    nothing_to_back_up = IsoglossError(
        f"there is nothing to back up in {settings.data_dir}; are ISOGLOSS_DATA_DIR and "
        "ISOGLOSS_DATABASE_URL set as they are for the server?"
    )
    if not settings.data_dir.is_dir():
        raise nothing_to_back_up
    checker = FileChecker(settings)
    with _open_and_close(settings) as live, replacing(path) as draft:
        draft.touch(mode=0o600)
        for _ in range(_ATTEMPTS):
            with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
                contents = _write_backup(live, archive, draft.parent, checker, progress)
            if contents:
                if not any(contents.rows.values()):
                    raise nothing_to_back_up
                sync(draft)
                return contents
        raise IsoglossError("things kept being deleted while the backup was taken; try again")


def restore(
    settings: Settings, path: Path, progress: Progress = no_progress, ledger: Path | None = None
) -> RestoredBackup:
    """Restore a backup. It is migrated, and its erasures repeated, before it is put in place."""
    with _open_and_close(settings) as live, _scratch(settings.data_dir) as unpacked:
        with snapshot(live) as connection:
            if any(count_rows(connection).values()):
                raise IsoglossError(
                    "this installation already holds data, and a restore never overwrites any; "
                    "set ISOGLOSS_DATA_DIR to a new folder, and ISOGLOSS_DATABASE_URL, if you use "
                    "it, to an empty database"
                )
        taken = _unpack(path, unpacked.data_dir, progress)
        with _open_and_close(unpacked) as saved:
            with snapshot(saved) as source:
                # Refuse a path that leads out of the folder, before anything is removed.
                _files_of(unpacked.data_dir, referenced_paths(source))
            progress("Applying the ledger of erasures", 0.0)
            applied = apply_ledgers(saved, path, taken, settings, ledger)
            with saved.session() as db:
                faults = FileChecker(unpacked).faults(db, progress)
            with snapshot(saved) as source, live.engine.begin() as target:
                copy_rows(source, target)
                rows = count_rows(source)
                files = _files_of(unpacked.data_dir, referenced_paths(source))
                for name in files:
                    (settings.data_dir / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(unpacked.data_dir / name, settings.data_dir / name)
        write_after_restore(live.engine, settings, applied.ledger)
        return RestoredBackup(rows, len(files), faults, applied)


def _write_backup(
    live: Database,
    archive: zipfile.ZipFile,
    scratch_parent: Path,
    checker: FileChecker,
    progress: Progress,
) -> BackupContents | None:
    """Write the zip. Returns None if something that was copied has been erased meanwhile."""
    root = live.settings.data_dir
    with live.session() as db:
        storage.remove_orphans(db, live.settings)
        first_files = _files_of(root, referenced_paths(db.connection()))
        checker.faults(db, progress)
    _add_files(archive, root, first_files, progress)
    progress("Copying the database", 0.0)
    with _scratch(scratch_parent) as scratch:
        with _open_and_close(scratch) as copy:
            with snapshot(live) as source, copy.engine.begin() as target:
                copy_rows(source, target)
                rows = count_rows(target)
                referenced = referenced_paths(target)
                erasures = _count_erasures(target)
            truncate_wal(live.engine)  # The snapshot may have kept erased rows in the log.
            with copy.session() as db:
                faults = checker.faults(db, progress)
        _add_files(archive, root, _files_of(root, referenced), progress)
        files = set(archive.namelist())
        archive.write(scratch.data_dir / DATABASE, DATABASE, zipfile.ZIP_DEFLATED)
    archive.writestr(FILE, _latest_ledger(live).to_bytes(), zipfile.ZIP_DEFLATED)
    with snapshot(live) as afterwards:
        unchanged = _count_erasures(afterwards) == erasures
        unchanged = unchanged and referenced <= referenced_paths(afterwards)
    if unchanged and files <= set(_files_of(root, referenced)):
        return BackupContents(rows, len(files), faults)
    return None


def _count_erasures(connection: Connection) -> int:
    """Count erasures of data. Access that is revoked meanwhile is in the backup's own ledger."""
    erases_data = LedgerEntry.kind.in_([kind.name for kind in kinds.DATA])
    return connection.execute(select(func.count()).where(erases_data)).scalar_one()


def _latest_ledger(live: Database) -> Ledger:
    with suppress(OSError):  # A full data folder must not stop its own backup.
        return update_file(live.engine, live.settings)
    with live.engine.connect() as connection:
        return Ledger.of_database(connection)


@contextmanager
def _scratch(parent: Path) -> Iterator[Settings]:
    """A temporary data folder with a SQLite database."""
    with TemporaryDirectory(prefix=".backup-", dir=parent) as folder:
        yield Settings(data_dir=Path(folder), database_url="")


@contextmanager
def _open_and_close(settings: Settings) -> Iterator[Database]:
    """Closing SQLite's last connection also merges its write-ahead log into the database file."""
    database = open_database(settings)
    try:
        yield database
    except OperationalError as error:
        raise IsoglossError(describe_outage(error)) from None
    finally:
        database.engine.dispose()


def _files_of(root: Path, referenced: set[str]) -> list[str]:
    """Expand the referenced paths into files. Raises if a path leads out of the data folder."""
    if outside := [name for name in referenced if Path(name).anchor or ".." in Path(name).parts]:
        raise IsoglossError(f"a row names {outside[0]!r}, which is outside the data folder")
    files = {root / name for name in referenced if (root / name).is_file()}
    for name in referenced:
        if not name.startswith(_ONE_ROW_PER_FILE):
            for folder, _, names in os.walk(root / name):
                files.update(Path(folder, file) for file in names)
    return sorted(file.relative_to(root).as_posix() for file in files)


def _add_files(archive: zipfile.ZipFile, root: Path, names: list[str], progress: Progress) -> None:
    wanted = sorted(set(names) - set(archive.namelist()))
    for done, name in enumerate(wanted):
        progress("Copying audio and models", done / len(wanted))
        with suppress(FileNotFoundError):  # Erased meanwhile, which the caller detects.
            archive.write(root / name, name)


def _unpack(path: Path, folder: Path, progress: Progress) -> datetime:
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
