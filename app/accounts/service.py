"""Researchers and their passwords. All researchers are equals, and see the same work."""

import secrets
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.accounts import keys
from app.accounts.orm import Origin, Pass, Researcher, Token
from app.platform.database import now
from app.platform.display_names import tidy_name
from app.platform.refusals import ConflictError, NotFoundError
from engine.core.errors import IsoglossError

FIRST_NAME = "researcher"
MIN_PASSWORD = 12

_hasher = PasswordHasher()


def everyone(db: Session) -> list[Researcher]:
    return list(db.scalars(select(Researcher).order_by(Researcher.id)))


def add(db: Session, name: str) -> Researcher:
    researcher = Researcher()
    rename(db, researcher, name)
    return researcher


def rename(db: Session, researcher: Researcher, typed: str) -> None:
    name = tidy_name(typed, "the account")
    researcher.name, researcher.folded_name = name, name.casefold()
    db.add(researcher)
    try:
        db.commit()
    except IntegrityError:
        db.rollback()
        raise ConflictError(f"There is already a researcher called {name}.") from None


def first(db: Session) -> Researcher:
    """The oldest account, made now if there is none."""
    return next(iter(everyone(db)), None) or add(db, FIRST_NAME)


def anyone_can_sign_in(db: Session) -> bool:
    cookies = select(Pass.id).where(Pass.kind == "cookie", Pass.expires_at > now())
    return any(r.password_hash for r in everyone(db)) or db.scalar(cookies.limit(1)) is not None


def named(db: Session, name: str | None) -> Researcher:
    if name is None:
        return first(db)
    if researcher := _look_up(db, name):
        return researcher
    names = ", ".join(researcher.name for researcher in everyone(db)) or "none yet"
    raise NotFoundError(f"There is no researcher called {name}. Researchers: {names}.")


def require_strong(password: str) -> None:
    if len(password) < MIN_PASSWORD:
        raise IsoglossError(f"A password needs at least {MIN_PASSWORD} characters.")


def set_password(
    db: Session,
    researcher: Researcher,
    password: str,
    *,
    origin: Origin | None = None,
    end_tokens: bool = False,
) -> None:
    """This ends every sign-in and link of theirs. `origin` is that of the browser that asks."""
    require_strong(password)
    researcher.password_hash = _hasher.hash(unicodedata.normalize("NFKC", password))
    researcher.password_origin = origin or []
    db.execute(delete(Pass).where(Pass.researcher_id == researcher.id))
    if end_tokens:
        db.execute(delete(Token).where(Token.researcher_id == researcher.id))
    db.commit()
    keys.accept(db, researcher, origin)


def check_password(db: Session, name: str, password: str) -> Researcher | None:
    """It takes as long for a name that is unknown."""
    researcher = _look_up(db, name)
    stored = (researcher and researcher.password_hash) or _unguessable_hash()
    try:
        _hasher.verify(stored, unicodedata.normalize("NFKC", password))
    except VerificationError:
        return None
    if researcher:
        keys.accept(db, researcher, researcher.password_origin)
    return researcher


def _look_up(db: Session, name: str) -> Researcher | None:
    folded = tidy_name(name, "the account").casefold()
    return db.scalar(select(Researcher).where(Researcher.folded_name == folded))


@cache
def _unguessable_hash() -> str:
    return _hasher.hash(secrets.token_hex())
