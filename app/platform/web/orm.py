"""Receipts of requests that changed something, by which a repeated request is recognised."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.platform.database import Base, now


class Receipt(Base):
    """Nothing in a receipt can be read or guessed without the original request."""

    __tablename__ = "receipts"

    digest: Mapped[str] = mapped_column(primary_key=True)
    """A hash of the request's key together with its sender's cookie or token."""
    sender: Mapped[str] = mapped_column(index=True)
    """A hash of that cookie or token alone."""
    fingerprint: Mapped[str]
    """A keyed hash of everything that was sent."""
    reply: Mapped[bytes | None]
    """Encrypted. Null once it is a day old, or if the server stopped before it had replied."""
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
