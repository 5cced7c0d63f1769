"""Periodic cleaning up after killed processes and expired data, by the worker and the server."""

import logging
from functools import partial
from weakref import WeakKeyDictionary

from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.classify.jobs import forget_finished
from app.comparison.uploads import pending
from app.corpora import uploads
from app.platform import storage
from app.platform.database import Database, describe_outage, truncate_wal
from app.platform.jobs.running import fail_abandoned
from app.platform.ledger import LedgerEntry
from app.platform.web.idempotency import forget_old_receipts
from app.workflows.ledger.file import update_file

log = logging.getLogger("isogloss")

_cleared_up_to: WeakKeyDictionary[Database, int | None] = WeakKeyDictionary()
"""The newest entry in the ledger when this process last emptied the write-ahead log."""


def keep_up(database: Database) -> None:
    """Run every step. One that fails does not stop the rest, unless the database is down."""
    settings = database.settings
    with database.session() as db:
        for step in (
            partial(fail_abandoned, database),
            partial(storage.remove_orphans, db, settings),
            partial(forget_old_receipts, db),
            partial(forget_finished, db, settings),
            partial(uploads.discard_expired, db, settings),
            partial(pending.discard_expired, db, settings),
            partial(update_file, database.engine, settings),
            partial(_clear_erased_rows, database, db),
        ):
            try:
                step()
            except (OperationalError, OSError) as error:
                log.warning(describe_outage(error))
                if isinstance(error, OperationalError):
                    return
            finally:
                db.close()


def _clear_erased_rows(database: Database, db: Session) -> None:
    """Empty the write-ahead log, but only after an erasure, since it slows listeners' answers."""
    newest = db.scalar(select(func.max(LedgerEntry.id)))
    db.close()
    if newest != _cleared_up_to.get(database) and truncate_wal(database.engine):
        _cleared_up_to[database] = newest
