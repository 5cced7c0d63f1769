"""Researchers and their passwords. All researchers have the same rights, and see the same work."""

import secrets
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.accounts import keys
from app.accounts.orm import Origin, Researcher, SignIn, Token
from app.platform.database import now
from app.platform.display_names import rows_named, tidy_name
from app.platform.refusals import ConflictError, NotFoundError
from engine.core.errors import IsoglossError

FIRST_NAME = "researcher"
MIN_PASSWORD_LENGTH = 12

_hasher = PasswordHasher()


def all_researchers(db: Session) -> list[Researcher]:
    return list(db.scalars(select(Researcher).order_by(Researcher.id)))


def add(db: Session, name: str) -> Researcher:
    researcher = Researcher()
    rename(db, researcher, name)
    return researcher


def rename(db: Session, researcher: Researcher, typed: str) -> None:
    name = tidy_name(typed, "the account")
    taken = ConflictError(f"There is already a researcher called {name}.")
    if _look_up(db, name) not in (None, researcher):
        raise taken
    researcher.name, researcher.folded_name = name, name.casefold()
    db.add(researcher)
    try:
        db.commit()
    except IntegrityError:
        db.rollback()
        raise taken from None


def first(db: Session) -> Researcher:
    """The oldest account, which is created if there is none."""
    return next(iter(all_researchers(db)), None) or add(db, FIRST_NAME)


def anyone_can_sign_in(db: Session) -> bool:
    cookies = select(SignIn.id).where(SignIn.kind == "cookie", SignIn.expires_at > now())
    return (
        any(account.password_hash for account in all_researchers(db))
        or db.scalar(cookies.limit(1)) is not None
    )


def named(db: Session, name: str | None) -> Researcher:
    """The researcher with this name, or the oldest account if the name is None."""
    if name is None:
        return first(db)
    if researcher := _look_up(db, name):
        return researcher
    names = ", ".join(researcher.name for researcher in all_researchers(db)) or "none yet"
    raise NotFoundError(f"There is no researcher called {name}. Researchers: {names}.")


def require_strong(password: str) -> None:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise IsoglossError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")


def set_password(
    db: Session,
    researcher: Researcher,
    password: str,
    *,
    origin: Origin | None = None,
    end_tokens: bool = False,
) -> None:
    """Set a password, and end the researcher's sign-ins and links.

    `origin` is that of the browser that asked for the change.
    """
    require_strong(password)
    researcher.password_hash = _hasher.hash(unicodedata.normalize("NFKC", password))
    researcher.password_origin = origin or []
    db.execute(delete(SignIn).where(SignIn.researcher_id == researcher.id))
    if end_tokens:
        db.execute(delete(Token).where(Token.researcher_id == researcher.id))
    db.commit()
    keys.remember_origin(db, researcher, origin)


def check_password(db: Session, name: str, password: str) -> Researcher | None:
    """The researcher, if the password is right. An unknown name takes just as long to refuse."""
    researcher = _look_up(db, name)
    stored = (researcher and researcher.password_hash) or _dummy_hash()
    try:
        _hasher.verify(stored, unicodedata.normalize("NFKC", password))
    except VerificationError:
        return None
    if researcher:
        keys.remember_origin(db, researcher, researcher.password_origin)
    return researcher


def _look_up(db: Session, name: str) -> Researcher | None:
    matches = rows_named(all_researchers(db), tidy_name(name, "the account"))
    return matches[0] if len(matches) == 1 else None


@cache
def _dummy_hash() -> str:
    return _hasher.hash(secrets.token_hex())
