"""The ledgers that a restore can draw on: the one it is given, and any that lie near."""

import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import URL, NullPool, create_engine
from sqlalchemy.exc import DatabaseError

from app.platform.settings import Settings
from app.workflows.ledger.document import FILE, Ledger
from engine.core.errors import IsoglossError

_FILES = FILE.replace(".", "*.")
_FAULTS = (ValueError, zipfile.BadZipFile, zlib.error, EOFError, OSError)


@dataclass(frozen=True)
class Found:
    ledgers: dict[Path, Ledger] = field(default_factory=dict)
    unreadable: list[Path] = field(default_factory=list)
    """Files beside the backup that might have held a later one."""


def find_ledgers(own: Ledger, backup: Path, settings: Settings, given: Path | None) -> Found:
    """Those of the installation that `own` came from."""
    found = Found()
    if given is not None:
        ledgers = _in_folder(given) if given.is_dir() else required_ledgers([given])
        if not ledgers:
            raise IsoglossError(f"{given} holds no ledger; nothing was restored")
        if not any(map(own.same_installation, ledgers.values())):
            raise IsoglossError(
                f"the ledger in {given} has no account or corpus in common with this backup, so it "
                "is another installation's; nothing was restored"
            )
        found.ledgers.update(ledgers)
    found.ledgers.update(_in_folder(settings.data_dir))
    for path in sorted(backup.parent.iterdir()):
        is_candidate = path.suffix.lower() in (".zip", backup.suffix.lower()) or path.match(_FILES)
        if is_candidate and path != backup and path.is_file():
            try:
                if ledger := _read(path):
                    found.ledgers[path] = ledger
            except _FAULTS:
                found.unreadable.append(path)
    ours = {path: one for path, one in found.ledgers.items() if own.same_installation(one)}
    return Found(ours, found.unreadable)


def _read(path: Path) -> Ledger | None:
    """From a ledger's file or a backup. None for a zip that has none."""
    with path.open("rb") as file:
        if (start := file.read(2)) != b"PK":
            return Ledger.from_bytes(start + file.read() if start.startswith(b"{") else b"")
    with zipfile.ZipFile(path) as archive:
        return Ledger.from_bytes(archive.read(FILE)) if FILE in archive.namelist() else None


def required_ledgers(paths: Iterable[Path]) -> dict[Path, Ledger]:
    ledgers = {}
    for path in paths:
        try:
            if ledger := _read(path):
                ledgers[path] = ledger
        except FileNotFoundError:
            raise IsoglossError(f"{path} does not exist; nothing was restored") from None
        except _FAULTS:
            raise IsoglossError(
                f"{path} is damaged, or is no ledger that this release can read; nothing was "
                "restored. Use a sound copy, or put it aside to restore without it."
            ) from None
    return ledgers


def _in_folder(folder: Path) -> dict[Path, Ledger]:
    """A process that was killed just after a commit leaves an entry only in the database."""
    ledgers = required_ledgers(sorted(folder.glob(_FILES)))
    if (database := folder / "isogloss.db").is_file():
        query = {"mode": "ro", "uri": "true"}
        address = URL.create("sqlite", database=database.resolve().as_uri(), query=query)
        with suppress(DatabaseError), create_engine(address, poolclass=NullPool).connect() as rows:
            ledger = Ledger.of_database(rows)
            # Nothing says when this copy of the database was made.
            never = datetime.fromtimestamp(0, UTC)
            ledger.good_to = max((entry.at for entry in ledger.entries), default=never)
            ledgers[database] = ledger
    return ledgers
