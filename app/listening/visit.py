"""One request to a study's pages: the study, the listener if known, and the ways to reply."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Annotated

from fastapi import Depends, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.listening import admission
from app.listening.admission import Ticket, digest, read_ticket
from app.platform.web.dependencies import Db
from app.platform.web.replies import page, redirect, set_cookie, site
from app.studies.design.schema import Design
from app.studies.listeners import prolific
from app.studies.listeners.orm import ErasedListener, Listener
from app.studies.orm import Study
from app.studies.tasks.registry import TASKS

DECLINED_COOKIE = "isogloss_declined"
"""Declining stores nothing on the server. This cookie lets the link show its code again."""

_COOKIE_LIFETIME = timedelta(days=400)  # The most that browsers allow.
_SCRIPT_KEYS = (
    *("saving", "answer_refused", "loading", "play", "play_again", "resume", "pause"),
    *("play_first", "listen_to_end", "sound_delayed", "sound_failed"),
)


@dataclass(frozen=True)
class Visit:
    request: Request
    db: Session
    study: Study
    preview: bool
    key: str
    listener: Listener | None

    @property
    def home(self) -> str:
        return self.study.path + admission.PREVIEW if self.preview else self.study.path

    @property
    def query(self) -> dict[str, str]:
        return {name.upper(): value.strip() for name, value in self.request.query_params.items()}

    @property
    def may_withdraw(self) -> bool:
        """False in a browser that only resumed by an invitation, which may have been forwarded."""
        listener = self.listener
        return listener is not None and (
            listener.status != "active" or listener.key_digest == digest(self.key)
        )

    def address(self, step: str = "") -> str:
        """An address under the study's, with the entry link's query kept."""
        query = self.request.url.query
        return self.home + step + (f"?{query}" if query else "")

    def ticket(self) -> Ticket | None:
        """The ticket in the address. A listener who returns by the same link keeps their key."""
        db, study, listener = self.db, self.study, self.listener
        ticket = read_ticket(study, self.query, self.key)
        if ticket and listener and admission.ticket_belongs_to(db, study, listener, ticket):
            return replace(ticket, key=self.key)
        return ticket

    def find_by_key(self, key: str) -> Listener | None:
        return admission.find_by_key(self.db, self.study, key, self.preview)

    def erased_with(self, key: str) -> ErasedListener | None:
        has_key = ErasedListener.key_digest == digest(key)
        has_key |= ErasedListener.resume_digest == digest(key)
        query = select(ErasedListener).filter_by(study_id=self.study.id).where(has_key)
        return self.db.scalar(query.limit(1))

    def page(self, name: str, status: int = 200, **context: object) -> Response:
        listener, design = self.listener, self.study.design
        task = TASKS[design.task]
        shared = {
            "study": self.study,
            "design": design,
            "say": design.say,
            "script_wording": _script_wording(design),
            "trial_noun": task.noun,
            "has_right_answers": task.has_right_answers,
            "name_of_answer": partial(task.name_of_answer, design),
            "listener": listener,
            "storage_name": digest(listener.key_digest)[:32] if listener else "",
            "home": self.home,
            "address": self.address,
            "preview": self.preview,
            "synthetic": self.study.synthetic,
            "own_link": f"{site(self.request)}{self.home}?return={self.key}",
            "prolific": prolific,
            "declined": DECLINED_COOKIE in self.request.cookies,
            "returning": False,
            "problems": {},
        }
        return page(self.request, f"listening/{name}.html", status, **shared | context)

    def turn_away(self, reason: str) -> Response:
        return self.page("turned_away", 403, reason=reason)

    def go_home(self, key: str | None = None) -> Response:
        response = redirect(self.home)
        if key is not None:
            set_key_cookie(self.request, response, self.home, key)
            response.delete_cookie(DECLINED_COOKIE, path=self.home)
        return response

    def decline(self) -> Response:
        response = redirect(self.address("/declined"))
        set_cookie(self.request, response, DECLINED_COOKIE, "1", timedelta(days=1), self.home)
        return response

    def forget(self, response: Response) -> Response:
        for cookie in (admission.COOKIE, DECLINED_COOKIE):
            response.delete_cookie(cookie, path=self.home)
        return response


def _script_wording(design: Design) -> dict[str, object]:
    """A message with a number is a list, so that scripts need know no language's plurals."""
    say, most = design.say, design.clips.max_plays or 0
    return {key: say(key) for key in _SCRIPT_KEYS} | {
        "noise_number": [say("noise_number", number=number) for number in (1, 2, 3)],
        "plays_left": [
            say("no_plays_left"),
            *(say("plays_left", count=n + 1) for n in range(most)),
        ],
    }


def set_key_cookie(request: Request, response: Response, home: str, key: str) -> Response:
    set_cookie(request, response, admission.COOKIE, key, _COOKIE_LIFETIME, home)
    return response


def _visit(request: Request, db: Db, link: str) -> Visit:
    study, preview = admission.find_study(db, link), link.endswith(admission.PREVIEW)
    key = request.cookies.get(admission.COOKIE, "")
    return Visit(request, db, study, preview, key, admission.find_by_key(db, study, key, preview))


Visitor = Annotated[Visit, Depends(_visit)]
