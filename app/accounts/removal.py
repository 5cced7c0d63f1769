"""Removing a colleague, and every way back in that they could have left themselves.

Whoever makes a link for someone else can use it themselves, and then choose that person's password
or make tokens and further links in their name. Nothing shows which of the two used it.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.orm import Origin, Pass, Researcher, Token
from app.accounts.service import everyone
from app.platform.database import commit_erasure, lock, now
from app.platform.refusals import ConflictError


@dataclass(frozen=True)
class Exposure:
    """The keys to another's account that the colleague may hold."""

    researcher: Researcher
    links: list[Pass]
    cookies: list[Pass]
    tokens: list[Token]
    password: bool

    @property
    def in_use(self) -> bool:
        return bool(self.cookies or self.tokens or self.password)


def exposures(db: Session, colleague: Researcher, own_origin: Origin) -> Iterator[Exposure]:
    """`own_origin` is that of the remover's browser, so its last link did reach the remover."""

    def exposed(origin: Origin | None) -> bool:
        steps = origin or []
        if own_origin and own_origin[-1] in steps:
            steps = steps[steps.index(own_origin[-1]) + 1 :]
        return any(step["maker"] == colleague.id for step in steps)

    for other in everyone(db):
        if other.id == colleague.id:
            continue
        unexpired = select(Pass).filter_by(researcher_id=other.id).where(Pass.expires_at > now())
        passes = db.scalars(unexpired).all()
        tokens = db.scalars(select(Token).filter_by(researcher_id=other.id).order_by(Token.id))
        exposure = Exposure(
            other,
            [p for p in passes if p.kind == "link" and (p.origin is None or exposed(p.origin))],
            [p for p in passes if p.kind == "cookie" and exposed(p.origin)],
            [token for token in tokens if exposed(token.origin)],
            exposed(other.password_origin),
        )
        if exposure.links or exposure.in_use:
            yield exposure


def require_other(colleague: Researcher, me: Researcher) -> None:
    if colleague.id == me.id:
        raise ConflictError("You cannot remove your own account. Ask a colleague to.")


def remove(
    db: Session, colleague: Researcher, *, own_origin: Origin, vouched_for: Collection[int] = ()
) -> None:
    """Their work stays. So do the keys, unused links aside, of those who are vouched for."""
    lock(db, colleague)
    for exposure in list(exposures(db, colleague, own_origin)):
        ended: list[Pass | Token] = [*exposure.links]
        if exposure.researcher.id not in vouched_for:
            ended += [*exposure.cookies, *exposure.tokens]
            if exposure.password:
                exposure.researcher.password_hash = exposure.researcher.password_origin = None
        for key in ended:
            db.delete(key)
    db.delete(colleague)
    commit_erasure(db)
