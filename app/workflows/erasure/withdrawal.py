"""The pages on which a listener withdraws, which erases all their data."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from app.listening import arrival
from app.listening.visit import Visit, Visitor
from app.platform.web.access import public
from app.studies.listeners.orm import ErasedListener
from app.workflows.erasure.studies import erase_listener

router = APIRouter(include_in_schema=False)


@router.get("/listen/{link}/withdraw")
@public
def ask_to_withdraw(visit: Visitor) -> Response:
    return visit.page("withdraw") if visit.may_withdraw else _cannot_withdraw(visit)


@router.post("/listen/{link}/withdraw")
@public
def withdraw(visit: Visitor, listener: Annotated[str, Form()] = "") -> Response:
    if not (visit.listener and visit.may_withdraw and visit.listener.pseudonym == listener):
        return _cannot_withdraw(visit)
    status = visit.listener.status
    erase_listener(visit.db, visit.listener, by="listener")
    if visit.preview:  # A preview leaves no record for the home page to show.
        return arrival.withdrawn_page(visit, ErasedListener(erased_by="listener", status=status))
    return visit.go_home()


def _cannot_withdraw(visit: Visit) -> Response:
    if visit.erased_with(visit.key):
        return visit.go_home()
    if visit.listener and not visit.may_withdraw:
        return visit.turn_away("resumed")
    return visit.turn_away("preview_over" if visit.preview else "nobody")
