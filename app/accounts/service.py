"""Adding and removing researchers, and their passwords. All have the same rights."""

import secrets
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.accounts import keys
from app.accounts.orm import Origin, Researcher, SignIn, Token
from app.platform.database import commit_erasure, lock, now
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
    passwords = select(Researcher.id).where(Researcher.password_hash.is_not(None))
    return bool(db.scalar(select(cookies.exists() | passwords.exists())))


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


@dataclass(frozen=True)
class Exposure:
    """The keys to another researcher's account that a departing colleague may hold.

    Whoever makes a sign-in link for someone else can use it themselves, and can then set that
    person's password or make tokens and further links. Nothing shows which of the two used it.
    """

    researcher: Researcher
    links: list[SignIn]
    cookies: list[SignIn]
    tokens: list[Token]
    password: bool

    @property
    def in_use(self) -> bool:
        return bool(self.cookies or self.tokens or self.password)


def exposures(db: Session, colleague: Researcher, own_origin: Origin) -> Iterator[Exposure]:
    """The exposed keys of each other researcher.

    `own_origin` is that of the remover's browser. Its last link is known to have reached the
    remover, so anything that came from that link is safe.
    """

    def is_exposed(origin: Origin | None) -> bool:
        links = origin or []
        if own_origin and own_origin[-1] in links:
            links = links[links.index(own_origin[-1]) + 1 :]
        return any(link["maker"] == colleague.id for link in links)

    for other in all_researchers(db):
        if other.id == colleague.id:
            continue
        sign_ins = select(SignIn).where(SignIn.researcher_id == other.id, SignIn.expires_at > now())
        links = db.scalars(sign_ins.filter_by(kind="link")).all()
        cookies = db.scalars(sign_ins.filter_by(kind="cookie")).all()
        tokens = db.scalars(select(Token).filter_by(researcher_id=other.id).order_by(Token.id))
        exposure = Exposure(
            other,
            [link for link in links if link.origin is None or is_exposed(link.origin)],
            [cookie for cookie in cookies if is_exposed(cookie.origin)],
            [token for token in tokens if is_exposed(token.origin)],
            is_exposed(other.password_origin),
        )
        if exposure.links or exposure.in_use:
            yield exposure


def remove(
    db: Session, colleague: Researcher, *, own_origin: Origin, vouched_for: Collection[int] = ()
) -> None:
    """Delete the account and the exposed keys, but keep the colleague's work.

    Researchers whose ids are in `vouched_for` lose only their unused links.
    """
    lock(db, colleague)
    for exposure in list(exposures(db, colleague, own_origin)):
        ended: list[SignIn | Token] = [*exposure.links]
        if exposure.researcher.id not in vouched_for:
            ended += [*exposure.cookies, *exposure.tokens]
            if exposure.password:
                exposure.researcher.password_hash = exposure.researcher.password_origin = None
        for key in ended:
            db.delete(key)
    db.delete(colleague)
    commit_erasure(db)
