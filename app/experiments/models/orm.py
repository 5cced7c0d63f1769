"""Models, each trained at the end of an experiment or imported."""

from datetime import datetime

from sqlalchemy import ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column

from app.platform.database import Numbered, now


class StoredModel(Numbered):
    __tablename__ = "models"

    experiment_id: Mapped[int] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), unique=True
    )
    name: Mapped[str]
    file: Mapped[str]
    labels: Mapped[list[str]]
    best: Mapped[str]
    synthetic: Mapped[bool]
    published_at: Mapped[datetime | None]
    is_default: Mapped[bool] = mapped_column(server_default=false(), default=False)
    """Whether it answers when no model is named. At most one does, and it is published."""
    created_at: Mapped[datetime] = mapped_column(default=now)
