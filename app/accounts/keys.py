"""One-time links, browsers' cookies and API tokens: random secrets, stored as hashes."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.accounts.orm import Origin, Pass, PassKind, Researcher, Token
from app.platform.database import lock, now
from app.platform.display_names import tidy_name
from app.platform.ledger import UNRECORDED
from app.platform.web.access import SIGN_IN_LIFETIME

COOKIE = "isogloss_researcher"
LIFETIME: dict[PassKind, timedelta] = {"link": timedelta(days=2), "cookie": SIGN_IN_LIFETIME}
_ACCEPTED = "origin of the key accepted for"


def issue(db: Session, researcher: Researcher, kind: PassKind, origin: Origin | None = None) -> str:
    """A new link ends any earlier one. By default its origin is that of the key just accepted."""
    secret = secrets.token_urlsafe(32)
    if origin is None:
        origin = db.info.pop((_ACCEPTED, researcher.id), [])
    lock(db, researcher)
    db.execute(delete(Pass).where(Pass.expires_at < now()), execution_options=UNRECORDED)
    if kind == "link":
        db.execute(delete(Pass).filter_by(researcher_id=researcher.id, kind="link"))
    db.add(
        Pass(
            researcher_id=researcher.id,
            kind=kind,
            digest=_digest(secret),
            expires_at=now() + LIFETIME[kind],
            origin=origin,
        )
    )
    db.commit()
    return secret


def accept(db: Session, researcher: Researcher, origin: Origin | None) -> None:
    """A link or password was right. The cookie that this session issues next has its origin."""
    db.info[_ACCEPTED, researcher.id] = origin or []


def origin_of(db: Session, cookie: str) -> Origin | None:
    """None if the sign-in has ended."""
    sign_in = db.scalar(select(Pass).filter_by(digest=_digest(cookie)))
    return (sign_in.origin or []) if sign_in else None


def through(origin: Origin, maker: Researcher) -> Origin:
    """The origin of a link that `maker` makes, in a browser of this origin."""
    return [*origin, {"link": secrets.token_hex(8), "maker": maker.id}]


def sign_in_link(
    db: Session, researcher: Researcher, site: str, origin: Origin | None = None
) -> str:
    """Without an origin, it is from whoever runs the server."""
    return f"{site}/sign-in/{issue(db, researcher, 'link', origin or [])}"


def holder(db: Session, secret: str, kind: PassKind) -> Researcher | None:
    return db.scalar(
        select(Researcher)
        .join(Pass)
        .where(Pass.digest == _digest(secret), Pass.kind == kind, Pass.expires_at > now())
    )


def spend(db: Session, secret: str, kind: PassKind) -> Researcher | None:
    """End a pass. Of several who try at once, one gets its holder."""
    researcher = holder(db, secret, kind)
    if researcher is None:
        return None
    spent = db.execute(delete(Pass).filter_by(digest=_digest(secret)).returning(Pass.origin)).all()
    db.commit()
    if not spent:
        return None
    accept(db, researcher, spent[0].origin)
    return researcher


def create_token(
    db: Session, researcher: Researcher, name: str, origin: Origin | None = None
) -> str:
    secret = f"isogloss_{secrets.token_urlsafe(32)}"
    name = tidy_name(name, "the token")
    db.add(
        Token(researcher_id=researcher.id, name=name, digest=_digest(secret), origin=origin or [])
    )
    db.commit()
    return secret


def token_holder(db: Session, secret: str) -> Researcher | None:
    token = db.scalar(select(Token).where(Token.digest == _digest(secret)))
    if token is None:
        return None
    if token.used_at is None or token.used_at.date() != now().date():
        token.used_at = now()
        db.commit()
    return db.get(Researcher, token.researcher_id)


def _digest(secret: str) -> str:
    """A quick hash is enough for 256 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()
