"""Systems' scores of a study's clips, and comparisons that were uploaded as two tables."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.platform.database import Base, Numbered, now
from app.platform.jobs.orm import Job


class Scoring(Numbered):
    """One experiment's models set to judge one study's clips."""

    __tablename__ = "scorings"
    __table_args__ = (UniqueConstraint("study_id", "experiment_id"), Numbered.__table_args__)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    experiment_id: Mapped[int] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), index=True
    )
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"))
    about: Mapped[dict[str, Any] | None]
    """The systems' traits and how they were trained. It is stored with the scores."""

    job: Mapped[Job] = relationship(lazy="joined")


class ClipScore(Base):
    """A clip has none if every model heard its speaker, or no speech was found in it."""

    __tablename__ = "clip_scores"

    scoring_id: Mapped[int] = mapped_column(
        ForeignKey("scorings.id", ondelete="CASCADE"), primary_key=True
    )
    clip_id: Mapped[int] = mapped_column(
        ForeignKey("clips.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    fold: Mapped[int]
    with_text: Mapped[bool]
    """Whether the words of the clip were given with it."""
    probabilities: Mapped[dict[str, Any]]
    """For each system that answered, if any did, the probability of each label."""


class StoredComparison(Numbered):
    __tablename__ = "comparisons"

    name: Mapped[str]
    folder: Mapped[str]
    """Holds the two tables, as plain text and less any erased rows."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class WaitingComparison(Numbered):
    """Uploaded files that wait for the researcher to confirm how the judgements are read."""

    __tablename__ = "waiting_comparisons"

    name: Mapped[str]
    folder: Mapped[str]
    mapping: Mapped[str] = mapped_column(default="{}")
    """The researcher's choices so far, as a `ColumnMapping` in JSON."""
    created_at: Mapped[datetime] = mapped_column(default=now)
