"""Researchers and their keys. Only a hash of any secret is stored."""

from datetime import datetime
from typing import Literal, TypeAlias, TypedDict

from sqlalchemy import JSON, ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column

from app.platform.database import Numbered, now

SignInKind: TypeAlias = Literal["link", "cookie"]


class OriginLink(TypedDict):
    """A sign-in link that one researcher made for another."""

    link: str
    maker: int


Origin: TypeAlias = list[OriginLink]
"""The chain of links that led to a key, earliest first. Null for keys made by release 0.1.0."""


class Researcher(Numbered):
    __tablename__ = "researchers"

    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    """The name, case-folded, so that two accounts cannot differ only in case."""
    password_hash: Mapped[str | None]
    password_origin: Mapped[Origin | None] = mapped_column(JSON(none_as_null=True))
    created_at: Mapped[datetime] = mapped_column(default=now)


class SignIn(Numbered):
    """A one-time link, or the cookie of a browser that is signed in."""

    __tablename__ = "passes"

    researcher_id: Mapped[int] = mapped_column(
        ForeignKey("researchers.id", ondelete="CASCADE"), index=True
    )
    kind: Mapped[SignInKind] = mapped_column(Text)
    digest: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]
    origin: Mapped[Origin | None] = mapped_column(JSON(none_as_null=True))


class Token(Numbered):
    __tablename__ = "tokens"

    researcher_id: Mapped[int] = mapped_column(
        ForeignKey("researchers.id", ondelete="CASCADE"), index=True
    )
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    used_at: Mapped[datetime | None]
    origin: Mapped[Origin | None] = mapped_column(JSON(none_as_null=True))
