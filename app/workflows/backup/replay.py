"""Finds a backup's ledgers, and repeats each erasure and removal that was made after it."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import URL, NullPool, create_engine, select
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from app.comparison.uploads.stored import delete_upload
from app.corpora import uploads
from app.corpora.orm import StoredCorpus
from app.experiments import service as experiments
from app.experiments.models import service as models
from app.platform.database import Database
from app.platform.ledger import START, LedgerEntry
from app.platform.settings import Settings
from app.studies.listeners.recruitment import cancel_invitations
from app.studies.orm import Study
from app.studies.service import close
from app.workflows.erasure import speakers, studies
from app.workflows.ledger import kinds
from app.workflows.ledger.file import FILE, Ledger, LedgerGap, SavedEntry
from engine.core.errors import IsoglossError

_DELETIONS: dict[kinds.EntryKind, Any] = {
    kinds.CORPUS: speakers.delete_corpus,
    kinds.UPLOAD: uploads.discard,
    kinds.STUDY: studies.delete_study,
    kinds.EXPERIMENT: experiments.delete,
    kinds.MODEL: models.delete,
    kinds.COMPARISON: delete_upload,
}
_LEDGER_FILES = FILE.replace(".", "*.")
_READ_ERRORS = (ValueError, zipfile.BadZipFile, zlib.error, EOFError, OSError)


@dataclass(frozen=True)
class AppliedLedger:
    ledger: Ledger
    newest: Path
    """Where the most recent ledger was found."""
    done: Counter[str]
    """How many erasures of each kind were repeated."""
    unreadable: list[Path]


def apply_ledgers(
    unpacked: Database, backup: Path, taken: datetime, target: Settings, given: Path | None
) -> AppliedLedger:
    """Apply the backup's own ledger, and all others of its installation that are given or found."""
    with unpacked.engine.connect() as connection:
        backed_up = Ledger.of_database(connection)
    packed = _required_ledgers([backup]).get(backup)
    backed_up.good_to = packed.good_to if packed else taken
    backed_up = backed_up.merged(packed or backed_up)
    others, unreadable = _find_ledgers(backed_up, backup, target, given)
    others.pop(backup, None)
    ledgers = {backup: backed_up} | others
    ledger = backed_up.merged(*ledgers.values())
    if packed is None:  # The backup's release kept no ledger, so one starts at the upgrade.
        upgrades = [entry.at for entry in ledger.entries if entry.kind == START]
        ledger.gaps.append(LedgerGap(start=taken, end=min([*upgrades, ledger.good_to])))
    ledger.gaps = _remaining_gaps(ledger.gaps, ledgers.values())
    newest = max(ledgers, key=lambda path: ledgers[path].good_to)
    return AppliedLedger(ledger, newest, _apply(unpacked, ledger), unreadable)


def _remaining_gaps(gaps: list[LedgerGap], ledgers: Collection[Ledger]) -> list[LedgerGap]:
    """Shorten or drop each gap that another copy of the installation was running through."""
    starts = {
        gap.end: max(gap.start, *(ledger.complete_until(gap.start) for ledger in ledgers))
        for gap in sorted(gaps, key=lambda gap: gap.start)
    }
    return [LedgerGap(start=start, end=end) for end, start in starts.items() if start < end]


def _apply(database: Database, ledger: Ledger) -> Counter[str]:
    """Repeat the erasures. Every entry is also stored in the database, for its own backups."""
    if unknown := {entry.kind for entry in ledger.entries} - {START, *kinds.KINDS}:
        raise IsoglossError(
            f"the ledger records a kind of removal ({min(unknown)}) from a later release; upgrade "
            "to restore with it"
        )
    with database.session() as db:
        recorded = set(db.scalars(select(LedgerEntry.fingerprint)))
        missing = (entry for entry in ledger.entries if entry.fingerprint not in recorded)
        db.add_all(LedgerEntry(**dict(entry)) for entry in missing)
        db.commit()
        row_ids = {kind: kind.fingerprints(db.connection()) for kind in kinds.KINDS.values()}
    done: Counter[str] = Counter()
    for entry in ledger.entries:
        kind = kinds.KINDS.get(entry.kind)
        if kind and (row_id := row_ids[kind].get(entry.fingerprint)):
            with database.session() as db:
                if row := db.get(kind.table, row_id):  # An earlier entry may have deleted it.
                    _repeat(db, database.settings, kind, row, entry)
                    db.commit()
                    done[kind.name] += 1
    return done


def _repeat(
    db: Session, settings: Settings, kind: kinds.EntryKind, row: Any, entry: SavedEntry
) -> None:
    match kind:
        case kinds.LISTENER:
            details: dict[str, Any] = entry.details or {}
            row.status = details["status"]  # They may have finished since, and be owed payment.
            db.flush()
            studies.erase_listener(db, row, by=details["by"])
        case kinds.SPEAKER:
            corpus = db.get_one(StoredCorpus, row.corpus_id)
            speakers.erase_speaker(db, settings, corpus, row.speaker)
        case kinds.PROLIFIC_IDS:
            if row.status == "open":  # The ids are only ever erased from a closed study.
                close(db, row)
            studies.erase_prolific_ids(db, row)
        case kinds.INVITATION:
            cancel_invitations(db, db.get_one(Study, row.study_id), [row.number])
        case kinds.PASSWORD:
            row.password_hash = row.password_origin = None
        case kinds.COLLEAGUE | kinds.TOKEN | kinds.SIGN_IN | kinds.OUTSIDE_SYSTEM:
            db.delete(row)
        case _:
            _DELETIONS[kind](db, settings, row)


def _find_ledgers(
    backed_up: Ledger, backup: Path, settings: Settings, given: Path | None
) -> tuple[dict[Path, Ledger], list[Path]]:
    """Return the same installation's ledgers, and any unreadable files that might hold one."""
    ledgers: dict[Path, Ledger] = {}
    unreadable = []
    if given is not None:
        ledgers = _in_folder(given) if given.is_dir() else _required_ledgers([given])
        if not ledgers:
            raise IsoglossError(f"{given} holds no ledger; nothing was restored")
        if not any(map(backed_up.same_installation, ledgers.values())):
            raise IsoglossError(
                f"the ledger in {given} has no account or corpus in common with this backup, so it "
                "is another installation's; nothing was restored"
            )
    ledgers.update(_in_folder(settings.data_dir))
    for path in sorted(backup.parent.iterdir()):
        like_a_backup = path.suffix.lower() in (".zip", backup.suffix.lower())
        if (like_a_backup or path.match(_LEDGER_FILES)) and path != backup and path.is_file():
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


def _required_ledgers(paths: Iterable[Path]) -> dict[Path, Ledger]:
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
    ledgers = _required_ledgers(sorted(folder.glob(_LEDGER_FILES)))
    if (database := folder / "isogloss.db").is_file():
        query = {"mode": "ro", "uri": "true"}
        address = URL.create("sqlite", database=database.resolve().as_uri(), query=query)
        engine = create_engine(address, poolclass=NullPool)
        with suppress(DatabaseError), engine.connect() as connection:
            ledger = Ledger.of_database(connection)
            # The copy's date is unknown, so trust it only up to its last entry.
            epoch = datetime.fromtimestamp(0, UTC)
            ledger.good_to = max((entry.at for entry in ledger.entries), default=epoch)
            ledgers[database] = ledger
    return ledgers
