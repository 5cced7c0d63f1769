"""The ledger as a JSON file in the data folder and in each backup. It outlives the database."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Literal, Self

from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, ConfigDict
from sqlalchemy import Connection, Engine, select

from app.platform.database import now
from app.platform.ledger import START, LedgerEntry
from app.platform.settings import Settings
from app.workflows.ledger.kinds import COLLEAGUE, COMPARISON, CORPUS
from engine.core.files import write_durably

FILE = "ledger.json"
_REDATE_AFTER = timedelta(minutes=10)


class SavedEntry(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    kind: str
    fingerprint: str
    at: AwareDatetime
    details: dict[str, str] | None = None


class LedgerGap(BaseModel):
    """A period that the ledger does not cover, such as that between a backup and its restore."""

    start: AwareDatetime
    end: AwareDatetime


class Ledger(BaseModel):
    format: Literal[1] = 1
    good_to: AwareDatetime
    """Except in the gaps, the ledger has every entry that was committed before this time."""
    gaps: list[LedgerGap] = []
    landmarks: list[str]
    """Fingerprints of the accounts, corpora and uploaded comparisons that existed then."""
    entries: list[SavedEntry]
    seal: str = ""
    """A checksum of the other fields."""

    @classmethod
    def of_database(cls, connection: Connection) -> Self:
        moment = now()
        kinds = (COLLEAGUE, CORPUS, COMPARISON)
        landmarks = sorted(
            fingerprint for kind in kinds for fingerprint in kind.fingerprints(connection)
        )
        rows = connection.execute(select(LedgerEntry).order_by(LedgerEntry.id))
        entries = {row.fingerprint: SavedEntry.model_validate(row) for row in rows}
        return cls(good_to=moment, landmarks=landmarks, entries=list(entries.values()))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises ValueError if the data is damaged, or is not a ledger."""
        ledger = cls.model_validate_json(data)
        if ledger.seal != ledger._checksum():
            raise ValueError("it has changed since it was written")
        return ledger

    def to_bytes(self) -> bytes:
        return self.model_copy(update={"seal": self._checksum()}).model_dump_json(indent=1).encode()

    def fingerprints(self) -> set[str]:
        return {*self.landmarks, *(entry.fingerprint for entry in self.entries)}

    def same_installation(self, other: "Ledger") -> bool:
        """Whether the two ledgers share any fingerprint.

        The later one has each landmark of the earlier, or an entry for its removal. So this also
        recognises a backup that was made before there were ledgers.
        """
        return not self.fingerprints().isdisjoint(other.fingerprints())

    def merged(self, *others: "Ledger") -> "Ledger":
        """A ledger with the entries of all of them. After a restore, two copies can diverge."""
        ledgers = (self, *others)
        entries: dict[str, SavedEntry] = {}
        all_entries = [entry for ledger in ledgers for entry in ledger.entries]
        for entry in sorted(all_entries, key=lambda entry: entry.at):
            entries.setdefault(entry.fingerprint, entry)
        return Ledger(
            good_to=max(ledger.good_to for ledger in ledgers),
            gaps=[gap for ledger in ledgers for gap in ledger.gaps],
            landmarks=sorted({landmark for ledger in ledgers for landmark in ledger.landmarks}),
            entries=list(entries.values()),
        )

    def complete_until(self, start: datetime) -> datetime:
        """The time up to which the ledger covers everything from `start` without a gap."""
        if any(entry.kind == START and entry.at > start for entry in self.entries):
            return start
        return min([self.good_to, *(gap.start for gap in self.gaps if gap.end > start)])

    def _checksum(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude={"seal"}).encode()).hexdigest()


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
