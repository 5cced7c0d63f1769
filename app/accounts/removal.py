"""Removes a colleague, together with any access that they could have kept to other accounts.

Whoever makes a sign-in link for someone else can use it themselves, and can then set that person's
password or make tokens and further links. Nothing shows which of the two used it.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.orm import Origin, Researcher, SignIn, Token
from app.accounts.service import all_researchers
from app.platform.database import commit_erasure, lock, now


@dataclass(frozen=True)
class Exposure:
    """The keys to another researcher's account that the colleague may hold."""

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
        unexpired = (
            select(SignIn).filter_by(researcher_id=other.id).where(SignIn.expires_at > now())
        )
        sign_ins = db.scalars(unexpired).all()
        tokens = db.scalars(select(Token).filter_by(researcher_id=other.id).order_by(Token.id))
        exposure = Exposure(
            other,
            [
                key
                for key in sign_ins
                if key.kind == "link" and (key.origin is None or is_exposed(key.origin))
            ],
            [key for key in sign_ins if key.kind == "cookie" and is_exposed(key.origin)],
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
