"""Takes an erased speaker or listener out of the tables that were uploaded for comparison."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeAlias

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from app.comparison.orm import PendingComparison, StoredComparison
from app.comparison.uploads.row_removal import RemainingTables, names_any
from app.comparison.uploads.stored import erased_from
from app.corpora.orm import StoredRecording
from app.platform import storage
from app.platform.display_names import shown_name
from app.platform.ledger import UNRECORDED
from app.platform.settings import Settings
from engine.reports.comparison.inputs import ERASED

RowRemoval: TypeAlias = Callable[[Path], RemainingTables | None]
"""What would be left of the tables in a folder, or None if they hold nothing to erase."""

_ALL = select(StoredComparison).order_by(StoredComparison.id)


@dataclass(frozen=True)
class AffectedComparisons:
    """Those that an erasure reaches."""

    reduced: list[StoredComparison] = field(default_factory=list)
    emptied: list[StoredComparison] = field(default_factory=list)
    damaged: list[StoredComparison] = field(default_factory=list)
    """These, like the emptied ones, are deleted."""
    pending: list[PendingComparison] = field(default_factory=list)
    """Uploads that have not been confirmed, which are discarded."""

    @property
    def deleted(self) -> list[StoredComparison]:
        return self.emptied + self.damaged

    def add(self, stored: StoredComparison, left: RemainingTables) -> None:
        fate = self.reduced if left.tables else self.damaged if left.damaged else self.emptied
        fate.append(stored)

    def described(self, whose: str) -> list[str]:
        """For the researcher who is about to erase them."""
        return [
            *(f"{whose} rows in the comparison “{shown_name(one)}”" for one in self.reduced),
            *(
                f"The comparison “{shown_name(one)}”, which has no other rows"
                for one in self.emptied
            ),
            *(
                f"The comparison “{shown_name(one)}”, whose tables are damaged"
                for one in self.damaged
            ),
            *(f"The unconfirmed upload “{shown_name(one)}”" for one in self.pending),
        ]


def comparisons_naming(
    db: Session, recordings: Sequence[StoredRecording]
) -> list[StoredComparison]:
    root: Path = db.info["settings"].data_dir
    return [one for one in db.scalars(_ALL) if names_any(recordings, root / one.folder)]


def affected_comparisons(db: Session, strike: RowRemoval) -> AffectedComparisons:
    settings: Settings = db.info["settings"]
    reached = AffectedComparisons(pending=_waiting_reached(db, strike))
    for stored in db.scalars(_ALL).all():
        if left := strike(settings.data_dir / stored.folder):
            reached.add(stored, left)
    return reached


def erase_from_comparisons(
    db: Session, erasure: storage.Erasure, strike: RowRemoval
) -> AffectedComparisons:
    """Call this before locking anything else: it writes the new tables first, and only then locks.

    So listeners do not wait for the files, and erasures all take their locks in one order.
    """
    settings = erasure.settings

    @cache
    def rewrite(folder: str) -> tuple[RemainingTables | None, str]:
        source = settings.data_dir / folder
        if (left := strike(source)) is None or not left.tables:
            return left, ""
        _write(source, left, target := erasure.new_folder("comparisons"))
        return left, storage.relative_path(settings, target)

    for stored in db.scalars(_ALL).all():
        rewrite(stored.folder)
    reached = AffectedComparisons(pending=_waiting_reached(db, strike))
    # Before the lock: one that is confirmed first is struck below.
    for waiting in reached.pending:
        erasure.remove([waiting.folder])
        db.execute(delete(PendingComparison).filter_by(id=waiting.id))
    for stored in _lock_all(db):  # Another erasure may have replaced a folder meanwhile.
        left, folder = rewrite(stored.folder)
        if left is None:
            continue
        reached.add(stored, left)
        erasure.remove([stored.folder])
        if folder:
            stored.folder = folder
        else:  # A backup's copy of a damaged table is sound, so a restore should only strike it.
            gone = delete(StoredComparison).filter_by(id=stored.id)
            db.execute(gone, execution_options=UNRECORDED if left.damaged else {})
    return reached


def _waiting_reached(db: Session, strike: RowRemoval) -> list[PendingComparison]:
    root: Path = db.info["settings"].data_dir
    return [one for one in db.scalars(select(PendingComparison)).all() if strike(root / one.folder)]


def _write(source: Path, left: RemainingTables, target: Path) -> None:
    for name, table in left.tables.items():
        (target / name).write_bytes(table)
    for path in source.iterdir():
        if path.name not in (*left.tables, ERASED):
            storage.link_or_copy(path, target / path.name)
    # A count that is damaged stays so, since starting it again would understate it.
    before = erased_from(source)
    counts = before and {who: count + left.erased.get(who, 0) for who, count in before.items()}
    (target / ERASED).write_text(json.dumps(counts))
    storage.sync_folder(target)


def _lock_all(db: Session) -> list[StoredComparison]:
    """The update takes SQLite's one lock, and the select takes PostgreSQL's, in order."""
    in_order = select(StoredComparison.id).order_by(StoredComparison.id).with_for_update()
    touch = update(StoredComparison).where(StoredComparison.id.in_(in_order))
    db.execute(
        touch.values(id=StoredComparison.id), execution_options={"synchronize_session": False}
    )
    return list(db.scalars(_ALL.execution_options(populate_existing=True)))
