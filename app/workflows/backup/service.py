"""Takes a backup while the app runs, and restores one into an empty installation.

A file never changes once a row names it. So the rows of one moment, with the files that they name,
are a consistent whole. The files take longest, and are copied first. If anything that has been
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
from app.workflows.backup.checking import Checker, Fault
from app.workflows.backup.rows import copy_rows, count_rows, snapshot
from app.workflows.ledger import kinds
from app.workflows.ledger.document import FILE, Ledger
from app.workflows.ledger.file import begin_file, update_file
from app.workflows.ledger.replay import Applied, apply_ledgers
from app.workflows.schema import open_database
from engine.core.errors import IsoglossError
from engine.core.files import replacing, sync
from engine.core.progress import Progress, no_progress

_ATTEMPTS = 5


@dataclass(frozen=True)
class Contents:
    rows: dict[str, int]
    """By table."""
    files: int
    faults: list[Fault]
    """Files that the rows depend on, but that the data folder had lost or spoilt."""


@dataclass(frozen=True)
class Restored(Contents):
    applied: Applied


def back_up(settings: Settings, path: Path, progress: Progress = no_progress) -> Contents:
    if os.path.lexists(path):
        raise IsoglossError(f"{path} already exists; choose another name")
    nothing = IsoglossError(
        f"there is nothing to back up in {settings.data_dir}; are ISOGLOSS_DATA_DIR and "
        "ISOGLOSS_DATABASE_URL set as they are for the server?"
    )
    if not settings.data_dir.is_dir():
        raise nothing
    checker = Checker(settings)
    with _opened(settings) as live, replacing(path) as draft:
        draft.touch(mode=0o600)
        for _ in range(_ATTEMPTS):
            with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
                contents = _write(live, archive, draft.parent, checker, progress)
            if contents:
                if not any(contents.rows.values()):
                    raise nothing
                sync(draft)
                return contents
        raise IsoglossError("things kept being deleted while the backup was taken; try again")


def restore(
    settings: Settings, path: Path, progress: Progress = no_progress, ledger: Path | None = None
) -> Restored:
    """The backup is migrated, and has the ledgers applied, before any of it is put in place."""
    with _opened(settings) as live, _scratch(settings.data_dir) as unpacked:
        with snapshot(live) as connection:
            if any(count_rows(connection).values()):
                raise IsoglossError(
                    "this installation already holds data, and a restore never overwrites any; "
                    "set ISOGLOSS_DATA_DIR to a new folder, and ISOGLOSS_DATABASE_URL, if you use "
                    "it, to an empty database"
                )
        taken = unpack(path, unpacked.data_dir, progress)
        with _opened(unpacked) as saved:
            with snapshot(saved) as source:
                files_of(
                    unpacked.data_dir, referenced_paths(source)
                )  # It refuses a path that leads out.
            progress("Applying the ledger of erasures", 0.0)
            applied = apply_ledgers(saved, path, taken, settings, ledger)
            with saved.session() as db:
                faults = Checker(unpacked).faults(db, progress)
            with snapshot(saved) as source, live.engine.begin() as target:
                copy_rows(source, target)
                rows, files = (
                    count_rows(source),
                    files_of(unpacked.data_dir, referenced_paths(source)),
                )
                for name in files:
                    (settings.data_dir / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(unpacked.data_dir / name, settings.data_dir / name)
        begin_file(live.engine, settings, applied.ledger)
        return Restored(rows, len(files), faults, applied)


def _write(
    live: Database, archive: zipfile.ZipFile, room: Path, checker: Checker, progress: Progress
) -> Contents | None:
    """None if something that it copied was erased meanwhile."""
    root = live.settings.data_dir
    with live.session() as db:
        storage.remove_orphans(db, live.settings)
        early = files_of(root, referenced_paths(db.connection()))
        checker.faults(db, progress)
    add_files(archive, root, early, progress)
    progress("Copying the database", 0.0)
    with _scratch(room) as scratch:
        with _opened(scratch) as copy:
            with snapshot(live) as source, copy.engine.begin() as target:
                copy_rows(source, target)
                rows, named, erasures = (
                    count_rows(target),
                    referenced_paths(target),
                    _erasures(target),
                )
            truncate_wal(live.engine)  # The snapshot held up the clearing of any erasure's traces.
            with copy.session() as db:
                faults = checker.faults(db, progress)
        add_files(archive, root, files_of(root, named), progress)
        files = set(archive.namelist())
        archive.write(scratch.data_dir / DATABASE, DATABASE, zipfile.ZIP_DEFLATED)
    archive.writestr(FILE, _latest_ledger(live).to_bytes(), zipfile.ZIP_DEFLATED)
    with snapshot(live) as afterwards:
        if _erasures(afterwards) != erasures or not named <= referenced_paths(afterwards):
            return None
    return Contents(rows, len(files), faults) if files <= set(files_of(root, named)) else None


def _erasures(connection: Connection) -> int:
    """Of data. Access that ends during a backup is ended again by the backup's own ledger."""
    of_data = LedgerEntry.kind.in_([kind.name for kind in kinds.DATA])
    return connection.execute(select(func.count()).where(of_data)).scalar_one()


def _latest_ledger(live: Database) -> Ledger:
    with suppress(OSError):  # A full data folder must not stop its own backup.
        return update_file(live.engine, live.settings)
    with live.engine.connect() as connection:
        return Ledger.of_database(connection)


@contextmanager
def _scratch(parent: Path) -> Iterator[Settings]:
    """A data folder, with SQLite, that lasts for the block."""
    with TemporaryDirectory(prefix=".backup-", dir=parent) as folder:
        yield Settings(data_dir=Path(folder), database_url="")


@contextmanager
def _opened(settings: Settings) -> Iterator[Database]:
    """Closing SQLite's last connection also folds its log into its one file."""
    database = open_database(settings)
    try:
        yield database
    except OperationalError as error:
        raise IsoglossError(describe_outage(error)) from None
    finally:
        database.engine.dispose()
