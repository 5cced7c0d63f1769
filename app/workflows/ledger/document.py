"""A copy of the ledger outside the database, as a data folder or a backup holds it."""

import hashlib
from datetime import datetime
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict
from sqlalchemy import Connection, select

from app.platform.database import now
from app.platform.ledger import START, LedgerEntry
from app.workflows.ledger.kinds import COLLEAGUE, COMPARISON, CORPUS

FILE = "ledger.json"


class Entry(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    kind: str
    fingerprint: str
    at: AwareDatetime
    details: dict[str, str] | None = None


class Gap(BaseModel):
    """A time of which the ledger knows nothing, such as that between a backup and its restore."""

    start: AwareDatetime
    end: AwareDatetime


class Ledger(BaseModel):
    format: Literal[1] = 1
    good_to: AwareDatetime
    """But for the gaps, it has every entry that was committed before this moment."""
    gaps: list[Gap] = []
    landmarks: list[str]
    """Fingerprints of the accounts, corpora and uploaded comparisons that there were then."""
    entries: list[Entry]
    seal: str = ""
    """A checksum of the rest."""

    @classmethod
    def of_database(cls, connection: Connection) -> Self:
        moment = now()
        kinds = (COLLEAGUE, CORPUS, COMPARISON)
        landmarks = sorted(one for kind in kinds for one in kind.fingerprints(connection))
        rows = connection.execute(select(LedgerEntry).order_by(LedgerEntry.id))
        entries = {row.fingerprint: Entry.model_validate(row) for row in rows}
        return cls(good_to=moment, landmarks=landmarks, entries=list(entries.values()))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises ValueError if it is damaged, or is not a ledger."""
        ledger = cls.model_validate_json(data)
        if ledger.seal != ledger._checksum():
            raise ValueError("it has changed since it was written")
        return ledger

    def to_bytes(self) -> bytes:
        return self.model_copy(update={"seal": self._checksum()}).model_dump_json(indent=1).encode()

    def fingerprints(self) -> set[str]:
        return {*self.landmarks, *(entry.fingerprint for entry in self.entries)}

    def same_installation(self, other: "Ledger") -> bool:
        """The later of two has each landmark of the earlier, or an entry for its removal.

        So a backup that was made before there were ledgers is recognised too.
        """
        return not self.fingerprints().isdisjoint(other.fingerprints())

    def joined(self, *others: "Ledger") -> "Ledger":
        """Every entry of any of them. After a restore, two copies can each have their own."""
        ledgers = (self, *others)
        entries: dict[str, Entry] = {}
        for entry in sorted((e for one in ledgers for e in one.entries), key=lambda e: e.at):
            entries.setdefault(entry.fingerprint, entry)
        return Ledger(
            good_to=max(ledger.good_to for ledger in ledgers),
            gaps=[gap for ledger in ledgers for gap in ledger.gaps],
            landmarks=sorted({landmark for ledger in ledgers for landmark in ledger.landmarks}),
            entries=list(entries.values()),
        )

    def whole_until(self, start: datetime) -> datetime:
        """How long after `start` it goes on without a gap."""
        if any(entry.kind == START and entry.at > start for entry in self.entries):
            return start
        return min([self.good_to, *(gap.start for gap in self.gaps if gap.end > start)])

    def _checksum(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude={"seal"}).encode()).hexdigest()
