"""Reads the ids in an entry link, and derives the key that a listener's cookie holds."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from app.studies.listeners import prolific
from app.studies.orm import Study

ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


class TurnedAwayError(Exception):
    """A visitor cannot take part. `reason` selects the message in turned_away.html."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


@dataclass(frozen=True)
class Ticket:
    """What an entry link carries: an invitation, Prolific's ids, or a returning listener's key."""

    key: str
    """Empty if it depends on a cookie that the browser does not have yet."""
    invitation: str | None = None
    prolific: tuple[str, ...] | None = None
    needs_cookie: bool = False
    """Whether the key includes the cookie. Others may know an invitation or a participant id."""


def new_key() -> str:
    return secrets.token_hex(16)


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def resume_key(study: Study, invitation: str) -> str:
    """The key for an invitation opened in a browser other than the one used to consent."""
    return _derived_key(study, f"resume/{invitation}")


def read_ticket(study: Study, query: Mapping[str, str], cookie: str) -> Ticket | None:
    """`query` has upper-case names. The same link and cookie always give the same key."""
    if "RETURN" in query:
        return Ticket(query["RETURN"])
    if "INVITATION" in query:
        code = query["INVITATION"]
        key = cookie and _derived_key(study, f"invitation/{code} {cookie}")
        return Ticket(key, invitation=code, needs_cookie=True)
    if "PROLIFIC_PID" not in query or study.design.recruitment.by == "invitations":
        return None
    ids = participant, _, session = tuple(query.get(name, "") for name in prolific.PARAMETERS)
    if not participant or not all(ID.fullmatch(value) for value in ids if value):
        raise TurnedAwayError("no_ticket")
    key = (session or cookie) and _derived_key(study, f"{participant} {session or cookie}")
    return Ticket(key, prolific=ids, needs_cookie=not session)


def _derived_key(study: Study, text: str) -> str:
    return hmac.new(study.secret.encode(), text.encode(), "sha256").hexdigest()[:32]
