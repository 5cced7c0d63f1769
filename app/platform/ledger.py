"""The ledger's table. Each entry is committed together with the erasure that it records."""

from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from app.platform.database import Numbered, now

START = "start"
"""The kind of entry that marks an upgrade from a release that kept no ledger."""
UNRECORDED = {"unrecorded": True}
"""Execution options for a deletion that a restore need not repeat."""


class LedgerEntry(Numbered):
    __tablename__ = "ledger"

    kind: Mapped[str]
    fingerprint: Mapped[str] = mapped_column(index=True)
    """A hash that identifies the erased row. It is meaningless without a backup of that row."""
    at: Mapped[datetime] = mapped_column(default=now)
    details: Mapped[dict[str, Any] | None]
    """For a listener: who erased them, and their status at the time."""
