"""Repeats, in a restored database, each erasure and removal that was made after the backup."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import select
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
from app.workflows.backup.ledger_search import find_ledgers, required_ledgers
from app.workflows.erasure import speakers, studies
from app.workflows.ledger import kinds
from app.workflows.ledger.file import Ledger, LedgerGap, SavedEntry
from engine.core.errors import IsoglossError

_DELETIONS: dict[kinds.EntryKind, Any] = {
    kinds.CORPUS: speakers.delete_corpus,
    kinds.UPLOAD: uploads.discard,
    kinds.STUDY: studies.delete_study,
    kinds.EXPERIMENT: experiments.delete,
    kinds.MODEL: models.delete,
    kinds.COMPARISON: delete_upload,
}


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
    packed = required_ledgers([backup]).get(backup)
    backed_up.good_to = packed.good_to if packed else taken
    backed_up = backed_up.merged(packed or backed_up)
    others, unreadable = find_ledgers(backed_up, backup, target, given)
    ledgers = {backup: backed_up} | {
        path: other for path, other in others.items() if path != backup
    }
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
