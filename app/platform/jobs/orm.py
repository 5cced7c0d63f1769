"""The state of every job. The huey queues carry only job ids."""

from datetime import datetime
from typing import Any, Literal, TypeAlias

from sqlalchemy import Text
from sqlalchemy.orm import Mapped, mapped_column

from app.platform.database import Numbered, now
from engine.core.time_left import Estimate

JobState: TypeAlias = Literal["queued", "running", "done", "failed", "cancelled"]
Lane: TypeAlias = Literal["short", "long"]


class Job(Numbered):
    __tablename__ = "jobs"

    kind: Mapped[str]
    lane: Mapped[Lane] = mapped_column(Text)
    arguments: Mapped[dict[str, Any]]
    state: Mapped[JobState] = mapped_column(Text, default="queued", index=True)
    stage: Mapped[str] = mapped_column(default="")
    share: Mapped[float] = mapped_column(default=0.0)
    estimate: Mapped[dict[str, Any] | None]
    """The fields of the last `Estimate`. Read `time_left`."""
    error: Mapped[str | None]
    result: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def time_left(self) -> Estimate | None:
        return Estimate(**self.estimate) if self.estimate and self.state == "running" else None
