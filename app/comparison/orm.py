"""Comparisons that were uploaded as two tables, and outside systems' scores of a study's clips."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.platform.database import Numbered, now


class StoredComparison(Numbered):
    __tablename__ = "comparisons"

    name: Mapped[str]
    folder: Mapped[str]
    """Holds the two tables, as plain text and less any erased rows."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class PendingComparison(Numbered):
    """Uploaded files that wait for the researcher to confirm how the judgements are read."""

    __tablename__ = "waiting_comparisons"

    name: Mapped[str]
    folder: Mapped[str]
    mapping: Mapped[str] = mapped_column(default="{}")
    """The researcher's choices so far, as a `ColumnMapping` in JSON."""
    created_at: Mapped[datetime] = mapped_column(default=now)
