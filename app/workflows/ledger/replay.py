"""Does again, in a restored database, each erasure and removal that it has not had."""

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
from app.workflows.erasure import speakers as corpora
from app.workflows.erasure import studies
from app.workflows.ledger import kinds
from app.workflows.ledger.document import Entry, Gap, Ledger
from app.workflows.ledger.search import find_ledgers, required_ledgers
from engine.core.errors import IsoglossError

_DELETIONS: dict[kinds.Kind, Any] = {
    kinds.CORPUS: corpora.delete_corpus,
    kinds.UPLOAD: uploads.discard,
    kinds.STUDY: studies.delete_study,
    kinds.EXPERIMENT: experiments.delete,
    kinds.MODEL: models.delete,
    kinds.COMPARISON: delete_upload,
}


@dataclass(frozen=True)
class Applied:
    ledger: Ledger
    newest: Path
    """Where the latest of the ledgers was."""
    done: Counter[str]
    """By kind."""
    unreadable: list[Path]


def apply_ledgers(
    unpacked: Database, backup: Path, taken: datetime, target: Settings, given: Path | None
) -> Applied:
    """The backup's own ledger, with every other of its installation that is given or found."""
    with unpacked.engine.connect() as connection:
        own = Ledger.of_database(connection)
    packed = required_ledgers([backup]).get(backup)
    own.good_to = packed.good_to if packed else taken
    own = own.joined(packed or own)
    found = find_ledgers(own, backup, target, given)
    ledgers = {backup: own} | {path: one for path, one in found.ledgers.items() if path != backup}
    ledger = own.joined(*ledgers.values())
    if packed is None:  # Its release kept no ledger, so there is none until the upgrade.
        upgrades = [entry.at for entry in ledger.entries if entry.kind == START]
        ledger.gaps.append(Gap(start=taken, end=min([*upgrades, ledger.good_to])))
    ledger.gaps = _unfilled(ledger.gaps, ledgers.values())
    newest = max(ledgers, key=lambda path: ledgers[path].good_to)
    return Applied(ledger, newest, _apply(unpacked, ledger), found.unreadable)


def _unfilled(gaps: list[Gap], ledgers: Collection[Ledger]) -> list[Gap]:
    """A gap in one copy's ledger is filled by another copy that was running then."""
    starts = {
        gap.end: max(gap.start, *(ledger.whole_until(gap.start) for ledger in ledgers))
        for gap in sorted(gaps, key=lambda gap: gap.start)
    }
    return [Gap(start=start, end=end) for end, start in starts.items() if start < end]


def _apply(database: Database, ledger: Ledger) -> Counter[str]:
    """The database keeps every entry, for its own backups."""
    if unknown := {entry.kind for entry in ledger.entries} - {START, *kinds.KINDS}:
        raise IsoglossError(
            f"the ledger records a kind of removal ({min(unknown)}) from a later release; upgrade "
            "to restore with it"
        )
    with database.session() as db:
        held = set(db.scalars(select(LedgerEntry.fingerprint)))
        db.add_all(LedgerEntry(**dict(e)) for e in ledger.entries if e.fingerprint not in held)
        db.commit()
        standing = {kind: kind.fingerprints(db.connection()) for kind in kinds.KINDS.values()}
    done: Counter[str] = Counter()
    for entry in ledger.entries:
        kind = kinds.KINDS.get(entry.kind)
        if kind and (number := standing[kind].get(entry.fingerprint)):
            with database.session() as db:
                if row := db.get(kind.table, number):  # An earlier entry may have taken it.
                    _repeat(db, database.settings, kind, row, entry)
                    db.commit()
                    done[kind.name] += 1
    return done


def _repeat(db: Session, settings: Settings, kind: kinds.Kind, row: Any, entry: Entry) -> None:
    match kind:
        case kinds.LISTENER:
            details: dict[str, Any] = entry.details or {}
            row.status = details["status"]  # They may have finished since, and be owed for it.
            db.flush()
            studies.erase_listener(db, row, by=details["by"])
        case kinds.SPEAKER:
            corpora.erase_speaker(
                db, settings, db.get_one(StoredCorpus, row.corpus_id), row.speaker
            )
        case kinds.PROLIFIC_IDS:
            if row.status == "open":  # It had been closed by then, or anyone could take it again.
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
