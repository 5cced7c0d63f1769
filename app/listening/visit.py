"""One request to a study's pages: the study, the listener if known, and the ways to reply."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property, partial

from fastapi import Request, Response
from sqlalchemy import Connection, Row, bindparam, select

from app.listening import admission
from app.listening.admission import Ticket, digest, read_ticket
from app.listening.forms import script_wording
from app.listening.lookup import ListenerRow, StudyRow, look_up
from app.platform.web.replies import page, redirect, set_cookie, site
from app.studies.listeners import prolific
from app.studies.listeners.orm import ErasedBy, ErasedListener, ListenerStatus
from app.studies.tasks.registry import TASKS

DECLINED_COOKIE = "isogloss_declined"
"""Declining stores nothing on the server. This cookie lets the link show its code again."""

_COOKIE_LIFETIME = timedelta(days=400)  # The most that browsers allow.
_ERASED = (
    select(ErasedListener.erased_by, ErasedListener.status)
    .filter_by(study_id=bindparam("study"))
    .where(bindparam("key").in_([ErasedListener.key_digest, ErasedListener.resume_digest]))
    .limit(1)
)


@dataclass(frozen=True)
class Visit:
    request: Request
    connection: Connection
    study: StudyRow
    preview: bool
    key: str
    listener: ListenerRow | None

    @property
    def home(self) -> str:
        return self.study.path + admission.PREVIEW if self.preview else self.study.path

    @property
    def own_link(self) -> str:
        """The address that resumes this listener in any browser."""
        return f"{site(self.request)}{self.home}?return={self.key}"

    @cached_property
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
        connection, study, listener = self.connection, self.study, self.listener
        ticket = read_ticket(study, self.query, self.key)
        if ticket and listener and admission.ticket_belongs_to(connection, study, listener, ticket):
            return replace(ticket, key=self.key)
        return ticket

    def find_by_key(self, key: str) -> ListenerRow | None:
        if key == self.key:
            return self.listener
        return look_up(self.connection, self.study.link, digest(key), self.preview)[1]

    def erased_with(self, key: str) -> Row[ErasedBy, ListenerStatus | None] | None:
        """Who erased the listener who had this key, and their status, if there was one."""
        parameters = {"study": self.study.id, "key": digest(key)}
        return self.connection.execute(_ERASED, parameters).first() if key else None

    def page(self, name: str, status: int = 200, **context: object) -> Response:
        listener, design = self.listener, self.study.design
        task = TASKS[design.task]
        shared = {
            "study": self.study,
            "design": design,
            "say": design.say,
            "script_wording": script_wording(self.study.design_json),
            "trial_noun": task.noun,
            "has_right_answers": task.has_right_answers,
            "name_of_answer": partial(task.name_of_answer, design),
            "listener": listener,
            "storage_name": digest(listener.key_digest)[:32] if listener else "",
            "home": self.home,
            "address": self.address,
            "preview": self.preview,
            "synthetic": self.study.synthetic,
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


def set_key_cookie(request: Request, response: Response, home: str, key: str) -> Response:
    set_cookie(request, response, admission.COOKIE, key, _COOKIE_LIFETIME, home)
    return response


def read_visit(request: Request, connection: Connection) -> Visit:
    link, key = request.path_params["link"], request.cookies.get(admission.COOKIE, "")
    preview = link.endswith(admission.PREVIEW)
    study, listener = look_up(
        connection, link.removesuffix(admission.PREVIEW), digest(key), preview
    )
    return Visit(request, connection, study, preview, key, listener)
