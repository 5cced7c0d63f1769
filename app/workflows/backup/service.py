"""Takes a backup while the app is running, and restores one into an empty installation.

A file never changes once a row refers to it. So a snapshot of the rows, with the files that they
refer to, is consistent. The files take longest, and are copied first. If anything that has been
copied is erased before the end, the backup starts again.
"""

import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import OperationalError

from app.platform import storage
from app.platform.database import Database, truncate_wal
from app.platform.ledger import LedgerEntry
from app.platform.outages import describe_outage
from app.platform.settings import Settings
from app.platform.storage import referenced_paths
from app.workflows.backup.archive import DATABASE, add_files, files_of, unpack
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
        taken = unpack(path, unpacked.data_dir, progress)
        with _open_and_close(unpacked) as saved:
            with snapshot(saved) as source:
                # Refuse a path that leads out of the folder, before anything is removed.
                files_of(unpacked.data_dir, referenced_paths(source))
            progress("Applying the ledger of erasures", 0.0)
            applied = apply_ledgers(saved, path, taken, settings, ledger)
            with saved.session() as db:
                faults = FileChecker(unpacked).faults(db, progress)
            with snapshot(saved) as source, live.engine.begin() as target:
                copy_rows(source, target)
                rows, files = (
                    count_rows(source),
                    files_of(unpacked.data_dir, referenced_paths(source)),
                )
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
        first_files = files_of(root, referenced_paths(db.connection()))
        checker.faults(db, progress)
    add_files(archive, root, first_files, progress)
    progress("Copying the database", 0.0)
    with _scratch(scratch_parent) as scratch:
        with _open_and_close(scratch) as copy:
            with snapshot(live) as source, copy.engine.begin() as target:
                copy_rows(source, target)
                rows, referenced, erasures = (
                    count_rows(target),
                    referenced_paths(target),
                    _count_erasures(target),
                )
            truncate_wal(live.engine)  # The snapshot may have kept erased rows in the log.
            with copy.session() as db:
                faults = checker.faults(db, progress)
        add_files(archive, root, files_of(root, referenced), progress)
        files = set(archive.namelist())
        archive.write(scratch.data_dir / DATABASE, DATABASE, zipfile.ZIP_DEFLATED)
    archive.writestr(FILE, _latest_ledger(live).to_bytes(), zipfile.ZIP_DEFLATED)
    with snapshot(live) as afterwards:
        if _count_erasures(afterwards) != erasures or not referenced <= referenced_paths(
            afterwards
        ):
            return None
    return (
        BackupContents(rows, len(files), faults)
        if files <= set(files_of(root, referenced))
        else None
    )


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
