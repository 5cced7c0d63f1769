"""Writes ledger entries, in the same transaction as the erasure or removal that they record.

Hooks on every session do this, so no caller can forget. A row that is deleted by a foreign key's
cascade needs no entry, because the same cascade deletes it after a restore.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Result, event, insert, select
from sqlalchemy.orm import ORMExecuteState, Session, SessionTransaction

from app.platform.database import Numbered, logging_outages
from app.platform.ledger import LedgerEntry
from app.workflows.ledger.file import update_file
from app.workflows.ledger.kinds import KINDS, EntryKind

_AT_RISK, _RECORDED = "ledger rows at risk", "ledger has new entries"


def record(db: Session, kind: EntryKind, row: Numbered, **details: str) -> None:
    """Record an erasure that the hooks cannot see. Call it before the row changes, then commit."""
    _add(db, kind, kind.fingerprints(db.connection(), kind.table.id == row.id), details or None)


def watch_sessions() -> None:
    event.listen(Session, "do_orm_execute", _around_statement)
    event.listen(Session, "before_flush", _before_flush)
    event.listen(Session, "after_flush", _after_flush)
    event.listen(Session, "after_transaction_end", _after_transaction)


def _around_statement(state: ORMExecuteState) -> Result[Any] | None:
    if not (state.is_delete or state.is_update) or state.execution_options.get("unrecorded"):
        return None
    table = state.bind_mapper and state.bind_mapper.class_
    change = "delete" if state.is_delete else "update"
    kinds = [kind for kind in KINDS.values() if (kind.table, kind.ended_by) == (table, change)]
    if not kinds:
        return None
    db, statement = state.session, state.statement
    db.flush()
    conditions = [] if (where := getattr(statement, "whereclause", None)) is None else [where]
    at_risk = {kind: kind.fingerprints(db.connection(), *conditions) for kind in kinds}
    result = state.invoke_statement()
    _record_missing(db, at_risk)
    return result


def _before_flush(db: Session, *_: object) -> None:
    changed = {"delete": db.deleted, "update": db.dirty}
    at_risk = db.info[_AT_RISK] = {}
    for kind in KINDS.values():
        if ids := [row.id for row in changed.get(kind.ended_by, ()) if isinstance(row, kind.table)]:
            at_risk[kind] = kind.fingerprints(db.connection(), kind.table.id.in_(ids))


def _after_flush(db: Session, *_: object) -> None:
    _record_missing(db, db.info.pop(_AT_RISK, {}))


def _record_missing(db: Session, at_risk: dict[EntryKind, dict[str, int]]) -> None:
    """Add an entry for each fingerprint that existed before the change and no longer does."""
    for kind, before in at_risk.items():
        if before:
            after = kind.fingerprints(db.connection(), kind.table.id.in_(before.values()))
            _add(db, kind, before.keys() - after.keys())


def _add(
    db: Session, kind: EntryKind, fingerprints: Iterable[str], details: dict[str, str] | None = None
) -> None:
    """Add entries, except those that exist already because a restore is repeating them."""
    connection = db.connection()
    for fingerprint in fingerprints:
        if not connection.scalar(select(LedgerEntry.id).filter_by(fingerprint=fingerprint)):
            entry = {"kind": kind.name, "fingerprint": fingerprint, "details": details}
            connection.execute(insert(LedgerEntry), entry)
            db.info[_RECORDED] = True


def _after_transaction(db: Session, transaction: SessionTransaction) -> None:
    """Update the ledger's file. If that fails, the erasure stands and upkeep tries again."""
    if transaction.parent is None and db.info.pop(_RECORDED, False):
        with logging_outages("The ledger's file is not up to date yet."):
            update_file(db.get_bind().engine, db.info["settings"])
