"""Comparisons that were uploaded as two tables, and outside systems' scores of a study's clips."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.platform.database import Base, Numbered, now


class StoredComparison(Numbered):
    __tablename__ = "comparisons"

    name: Mapped[str]
    folder: Mapped[str]
    """The folder of the two tables, which are plain text, without any erased rows."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class PendingComparison(Numbered):
    """Uploaded files that wait for the researcher to confirm how the judgements are read."""

    __tablename__ = "waiting_comparisons"

    name: Mapped[str]
    folder: Mapped[str]
    mapping: Mapped[str] = mapped_column(default="{}")
    """The researcher's choices so far, as a `ColumnMapping` in JSON."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class OutsideSystem(Numbered):
    """A recogniser that was run elsewhere on a study's exported clips."""

    __tablename__ = "outside_systems"
    __table_args__ = (UniqueConstraint("study_id", "name"), Numbered.__table_args__)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    name: Mapped[str]
    pretrained: Mapped[bool]
    text: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=now)


class OutsideScore(Base):
    __tablename__ = "outside_scores"

    system_id: Mapped[int] = mapped_column(
        ForeignKey("outside_systems.id", ondelete="CASCADE"), primary_key=True
    )
    clip_id: Mapped[int] = mapped_column(
        ForeignKey("clips.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    answer: Mapped[str]
    probabilities: Mapped[dict[str, Any] | None]
