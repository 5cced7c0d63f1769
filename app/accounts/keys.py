"""The keys to an account: one-time links, cookies and API tokens. Only their hashes are stored."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.accounts.orm import Origin, Researcher, SignIn, SignInKind, Token
from app.platform.database import lock, now
from app.platform.display_names import tidy_name
from app.platform.ledger import UNRECORDED
from app.platform.web.access import SIGN_IN_LIFETIME

COOKIE = "isogloss_researcher"
LIFETIME: dict[SignInKind, timedelta] = {"link": timedelta(days=2), "cookie": SIGN_IN_LIFETIME}
_ORIGIN = "origin of the accepted key"


def issue(
    db: Session, researcher: Researcher, kind: SignInKind, origin: Origin | None = None
) -> str:
    """Create a link's or a cookie's secret. A new link cancels any earlier one.

    By default, its origin is that of the link or password that this session has just accepted.
    """
    secret = secrets.token_urlsafe(32)
    if origin is None:
        origin = db.info.pop((_ORIGIN, researcher.id), [])
    lock(db, researcher)
    db.execute(delete(SignIn).where(SignIn.expires_at < now()), execution_options=UNRECORDED)
    if kind == "link":
        db.execute(delete(SignIn).filter_by(researcher_id=researcher.id, kind="link"))
    sign_in = SignIn(researcher_id=researcher.id, kind=kind, digest=_digest(secret), origin=origin)
    sign_in.expires_at = now() + LIFETIME[kind]
    db.add(sign_in)
    db.commit()
    return secret


def remember_origin(db: Session, researcher: Researcher, origin: Origin | None) -> None:
    """Note the origin of an accepted link or password, for the cookie that is issued next."""
    db.info[_ORIGIN, researcher.id] = origin or []


def origin_of(db: Session, cookie: str) -> Origin | None:
    """The origin of a browser's sign-in, or None if that sign-in has ended."""
    sign_in = db.scalar(select(SignIn).filter_by(digest=_digest(cookie)))
    return (sign_in.origin or []) if sign_in else None


def extend_origin(origin: Origin, maker: Researcher) -> Origin:
    """The origin of a new link that `maker` creates in a browser with this origin."""
    return [*origin, {"link": secrets.token_hex(8), "maker": maker.id}]


def sign_in_link(
    db: Session, researcher: Researcher, site: str, origin: Origin | None = None
) -> str:
    """A new one-time link. With no origin, it comes from the server's operator."""
    return f"{site}/sign-in/{issue(db, researcher, 'link', origin or [])}"


def researcher_for(db: Session, secret: str, kind: SignInKind) -> Researcher | None:
    """The researcher whom an unexpired link or cookie belongs to, or None."""
    return db.scalar(
        select(Researcher)
        .join(SignIn)
        .where(SignIn.digest == _digest(secret), SignIn.kind == kind, SignIn.expires_at > now())
    )


def redeem(db: Session, secret: str, kind: SignInKind) -> Researcher | None:
    """Delete a link or cookie, and return its researcher. Only one concurrent caller succeeds."""
    researcher = researcher_for(db, secret, kind)
    if researcher is None:
        return None
    deletion = delete(SignIn).filter_by(digest=_digest(secret)).returning(SignIn.origin)
    deleted = db.execute(deletion).all()
    db.commit()
    if not deleted:
        return None
    remember_origin(db, researcher, deleted[0].origin)
    return researcher


def create_token(
    db: Session, researcher: Researcher, name: str, origin: Origin | None = None
) -> str:
    secret = f"isogloss_{secrets.token_urlsafe(32)}"
    name = tidy_name(name, "the token")
    digest = _digest(secret)
    db.add(Token(researcher_id=researcher.id, name=name, digest=digest, origin=origin or []))
    db.commit()
    return secret


def researcher_for_token(db: Session, secret: str) -> Researcher | None:
    token = db.scalar(select(Token).where(Token.digest == _digest(secret)))
    if token is None:
        return None
    if token.used_at is None or token.used_at.date() != now().date():
        token.used_at = now()
        db.commit()
    return db.get(Researcher, token.researcher_id)


def _digest(secret: str) -> str:
    """A fast hash is safe here, because each secret has 256 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()
