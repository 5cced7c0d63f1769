"""Finishing what was killed or had to wait. Both the worker and the web process do it."""

import logging
from functools import partial

from sqlalchemy.exc import OperationalError

from app import folders
from app.classify.jobs import forget_finished
from app.comparison import waiting
from app.corpora import uploads
from app.database import Database, empty_log
from app.faults import describe
from app.jobs.running import fail_abandoned
from app.ledger.file import update_file

log = logging.getLogger("isogloss")


def keep_up(database: Database) -> None:
    """One chore that fails, for want of room say, does not stop the others."""
    settings = database.settings
    with database.session() as db:
        for chore in (
            partial(fail_abandoned, database),
            partial(folders.settle, db, settings),
            partial(forget_finished, db, settings),
            partial(uploads.discard_expired, db, settings),
            partial(waiting.discard_expired, db, settings),
            partial(update_file, database.engine, settings),
            partial(empty_log, database.engine),
        ):
            try:
                chore()
            except (OperationalError, OSError) as error:
                log.warning(describe(error))
                if isinstance(error, OperationalError):
                    return
            finally:
                db.close()
