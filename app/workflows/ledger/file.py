"""The ledger's file in the data folder, which survives the loss of the database."""

import secrets
from datetime import timedelta

from filelock import FileLock
from sqlalchemy import Engine

from app.platform.settings import Settings
from app.workflows.ledger.document import FILE, Ledger, LedgerGap
from engine.core.files import write_durably

_REDATE_AFTER = timedelta(minutes=10)


def update_file(engine: Engine, settings: Settings) -> Ledger:
    """Add the database's new entries to the file, and return the entries of both.

    No entry is ever dropped: if the file is another installation's, it is kept under a new name.
    """
    path = settings.data_dir / FILE
    with FileLock(settings.data_dir / "ledger.lock"):
        with engine.connect() as connection:
            ledger = Ledger.of_database(connection)
        if not ledger.fingerprints():  # The database is new, and may be about to be restored.
            return ledger
        try:
            written = Ledger.from_bytes(path.read_bytes())
        except FileNotFoundError:
            written = None
        except ValueError:
            written = None
            path.replace(path.with_suffix(".damaged"))
        if written and not written.same_installation(ledger):
            path.replace(path.with_stem(f"{path.stem}-{secrets.token_hex(4)}"))
        elif written:
            ledger = ledger.merged(written)
            recent = ledger.good_to - written.good_to < _REDATE_AFTER
            if recent and len(ledger.entries) == len(written.entries):
                return ledger
        write_durably(path, ledger.to_bytes())
    return ledger


def write_after_restore(engine: Engine, settings: Settings, applied: Ledger) -> None:
    """Write the file with a gap, since erasures after the applied ledger's date are unknown."""
    ledger = update_file(engine, settings).merged(applied)
    ledger.gaps = [*applied.gaps, LedgerGap(start=applied.good_to, end=ledger.good_to)]
    write_durably(settings.data_dir / FILE, ledger.to_bytes())
