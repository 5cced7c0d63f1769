"""What is kept of requests that changed something, so that they change nothing a second time."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.platform.database import Base, now


class Receipt(Base):
    """Nothing in it can be read, or guessed, without the request itself."""

    __tablename__ = "receipts"

    digest: Mapped[str] = mapped_column(primary_key=True)
    """Of the request's key and its sender's cookie or token."""
    sender: Mapped[str] = mapped_column(index=True)
    """A digest of that cookie or token alone."""
    fingerprint: Mapped[str]
    """A keyed digest of all that was sent."""
    reply: Mapped[bytes | None]
    """Encrypted. Null once it is a day old, or if the server stopped before it had replied."""
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
