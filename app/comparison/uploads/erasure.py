"""Erases a speaker's or listeners' rows from every uploaded comparison that holds them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeAlias

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.comparison.orm import PendingComparison, StoredComparison
from app.comparison.uploads.row_removal import RemainingTables, names_any
from app.comparison.uploads.stored import erased_counts
from app.corpora.orm import StoredRecording
from app.platform import storage
from app.platform.database import locking
from app.platform.display_names import shown_name
from app.platform.ledger import UNRECORDED
from app.platform.settings import Settings
from engine.reports.comparison.inputs import ERASED

RowRemoval: TypeAlias = Callable[[Path], RemainingTables | None]
"""Gives what would remain of the tables in a folder, or None if they hold nothing to erase."""

_ALL = select(StoredComparison).order_by(StoredComparison.id)


@dataclass(frozen=True)
class AffectedComparisons:
    """The uploaded comparisons that an erasure changes or deletes."""

    reduced: list[StoredComparison] = field(default_factory=list)
    emptied: list[StoredComparison] = field(default_factory=list)
    damaged: list[StoredComparison] = field(default_factory=list)
    """These are deleted, as the emptied ones are."""
    pending: list[PendingComparison] = field(default_factory=list)
    """Uploads that have not been confirmed, which are discarded."""

    @property
    def deleted(self) -> list[StoredComparison]:
        return self.emptied + self.damaged

    def add(self, stored: StoredComparison, remaining: RemainingTables) -> None:
        if remaining.tables:
            self.reduced.append(stored)
        else:
            (self.damaged if remaining.damaged else self.emptied).append(stored)

    def described(self, whose: str) -> list[str]:
        """A line about each, for the researcher who is about to confirm the erasure."""
        wordings = (
            (self.reduced, whose + " rows in the comparison “{}”"),
            (self.emptied, "The comparison “{}”, which has no other rows"),
            (self.damaged, "The comparison “{}”, whose tables are damaged"),
            (self.pending, "The unconfirmed upload “{}”"),
        )
        return [text.format(shown_name(row)) for rows, text in wordings for row in rows]


def comparisons_naming(
    db: Session, recordings: Sequence[StoredRecording]
) -> list[StoredComparison]:
    root: Path = db.info["settings"].data_dir
    return [row for row in db.scalars(_ALL) if names_any(recordings, root / row.folder)]


def affected_comparisons(db: Session, remove_rows: RowRemoval) -> AffectedComparisons:
    settings: Settings = db.info["settings"]
    affected = AffectedComparisons(pending=_affected_pending(db, remove_rows))
    for stored in db.scalars(_ALL).all():
        if remaining := remove_rows(settings.data_dir / stored.folder):
            affected.add(stored, remaining)
    return affected


def erase_from_comparisons(
    db: Session, erasure: storage.Erasure, remove_rows: RowRemoval
) -> AffectedComparisons:
    """Call this before taking any other lock. It writes the new tables first, and then locks.

    Listeners therefore do not wait for the files, and all erasures take their locks in one order.
    """
    settings = erasure.settings

    @cache
    def rewrite(folder: str) -> tuple[RemainingTables | None, str]:
        source = settings.data_dir / folder
        if (remaining := remove_rows(source)) is None or not remaining.tables:
            return remaining, ""
        _write_remaining(source, remaining, target := erasure.new_folder("comparisons"))
        return remaining, storage.relative_path(settings, target)

    for stored in db.scalars(_ALL).all():
        rewrite(stored.folder)
    affected = AffectedComparisons(pending=_affected_pending(db, remove_rows))
    # Before the lock, so that an upload that is confirmed meanwhile is handled below.
    for upload in affected.pending:
        erasure.remove([upload.folder])
        db.execute(delete(PendingComparison).filter_by(id=upload.id))
    for stored in _lock_all(db):  # Another erasure may have replaced a folder meanwhile.
        remaining, folder = rewrite(stored.folder)
        if remaining is None:
            continue
        affected.add(stored, remaining)
        erasure.remove([stored.folder])
        if folder:
            stored.folder = folder
        else:  # A backup's copy of a damaged table is intact, so a restore need only erase rows.
            deletion = delete(StoredComparison).filter_by(id=stored.id)
            db.execute(deletion, execution_options=UNRECORDED if remaining.damaged else {})
    return affected


def _affected_pending(db: Session, remove_rows: RowRemoval) -> list[PendingComparison]:
    root: Path = db.info["settings"].data_dir
    return [row for row in db.scalars(select(PendingComparison)) if remove_rows(root / row.folder)]


def _write_remaining(source: Path, remaining: RemainingTables, target: Path) -> None:
    for name, table in remaining.tables.items():
        (target / name).write_bytes(table)
    for path in source.iterdir():
        if path.name not in (*remaining.tables, ERASED):
            storage.link_or_copy(path, target / path.name)
    # A damaged count stays marked as damaged, since restarting it would understate it.
    before = erased_counts(source)
    counts = before and {who: count + remaining.erased.get(who, 0) for who, count in before.items()}
    (target / ERASED).write_text(json.dumps(counts))
    storage.sync_folder(target)


def _lock_all(db: Session) -> list[StoredComparison]:
    """The update takes SQLite's one lock, and the select takes PostgreSQL's, in order."""
    in_order = select(StoredComparison.id).order_by(StoredComparison.id).with_for_update()
    db.execute(locking(StoredComparison).where(StoredComparison.id.in_(in_order)))
    return list(db.scalars(_ALL.execution_options(populate_existing=True)))
