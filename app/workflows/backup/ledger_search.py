"""Finds the ledgers that a restore can use: the one that it is given, and any near the backup."""

import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import URL, NullPool, create_engine
from sqlalchemy.exc import DatabaseError

from app.platform.settings import Settings
from app.workflows.ledger.file import FILE, Ledger
from engine.core.errors import IsoglossError

_LEDGER_FILES = FILE.replace(".", "*.")
_READ_ERRORS = (ValueError, zipfile.BadZipFile, zlib.error, EOFError, OSError)


def find_ledgers(
    backed_up: Ledger, backup: Path, settings: Settings, given: Path | None
) -> tuple[dict[Path, Ledger], list[Path]]:
    """Return the same installation's ledgers, and any unreadable files that might hold one."""
    ledgers: dict[Path, Ledger] = {}
    unreadable = []
    if given is not None:
        ledgers = _in_folder(given) if given.is_dir() else required_ledgers([given])
        if not ledgers:
            raise IsoglossError(f"{given} holds no ledger; nothing was restored")
        if not any(map(backed_up.same_installation, ledgers.values())):
            raise IsoglossError(
                f"the ledger in {given} has no account or corpus in common with this backup, so it "
                "is another installation's; nothing was restored"
            )
    ledgers.update(_in_folder(settings.data_dir))
    for path in sorted(backup.parent.iterdir()):
        is_candidate = path.suffix.lower() in (".zip", backup.suffix.lower()) or path.match(
            _LEDGER_FILES
        )
        if is_candidate and path != backup and path.is_file():
            try:
                if ledger := _read(path):
                    ledgers[path] = ledger
            except _READ_ERRORS:
                unreadable.append(path)
    matching = {
        path: ledger for path, ledger in ledgers.items() if backed_up.same_installation(ledger)
    }
    return matching, unreadable


def _read(path: Path) -> Ledger | None:
    """Read a ledger's file, or the ledger in a backup. None for a zip that has no ledger."""
    with path.open("rb") as file:
        if (start := file.read(2)) != b"PK":
            return Ledger.from_bytes(start + file.read() if start.startswith(b"{") else b"")
    with zipfile.ZipFile(path) as archive:
        return Ledger.from_bytes(archive.read(FILE)) if FILE in archive.namelist() else None


def required_ledgers(paths: Iterable[Path]) -> dict[Path, Ledger]:
    """Read the ledgers at these paths. Raises if any is missing or damaged."""
    ledgers = {}
    for path in paths:
        try:
            if ledger := _read(path):
                ledgers[path] = ledger
        except FileNotFoundError:
            raise IsoglossError(f"{path} does not exist; nothing was restored") from None
        except _READ_ERRORS:
            raise IsoglossError(
                f"{path} is damaged, or is not a ledger that this release can read; nothing was "
                "restored. Use an intact copy, or move it away to restore without it."
            ) from None
    return ledgers


def _in_folder(folder: Path) -> dict[Path, Ledger]:
    """A data folder's ledgers. After a crash, an entry may be only in its database."""
    ledgers = required_ledgers(sorted(folder.glob(_LEDGER_FILES)))
    if (database := folder / "isogloss.db").is_file():
        query = {"mode": "ro", "uri": "true"}
        address = URL.create("sqlite", database=database.resolve().as_uri(), query=query)
        with (
            suppress(DatabaseError),
            create_engine(address, poolclass=NullPool).connect() as connection,
        ):
            ledger = Ledger.of_database(connection)
            # The copy's date is unknown, so trust it only up to its last entry.
            epoch = datetime.fromtimestamp(0, UTC)
            ledger.good_to = max((entry.at for entry in ledger.entries), default=epoch)
            ledgers[database] = ledger
    return ledgers
