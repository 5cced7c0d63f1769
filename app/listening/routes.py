"""The listener's pages. They share one address, which shows whatever comes next.

A form leads back to that address, so that Back and reload never send it again.
"""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response
from fastapi.responses import JSONResponse

from app.listening import arrival, entry, stages, trial_routes
from app.listening.answers import RELOAD
from app.listening.assignment import assign_clips
from app.listening.tickets import TurnedAwayError
from app.listening.visit import Visit, Visitor
from app.platform.database import lock, now
from app.platform.web.access import public
from app.platform.web.bodies import FormFields
from app.platform.web.replies import redirect
from app.studies.design.questions import RepliesError, read_replies
from app.studies.listeners.orm import Listener
from app.studies.listeners.service import minutes_to_finish

router = APIRouter(include_in_schema=False)
router.include_router(trial_routes.router)


@router.get("/listen/{link}")
@public
def home(visit: Visitor) -> Response:
    return arrival.first_page(visit)


@router.get("/listen/{link}/consent")
@router.get("/listen/{link}/about")
@router.get("/listen/{link}/start")
@public
def reopen_a_form(visit: Visitor) -> Response:
    return redirect(visit.address())


@router.post("/listen/{link}/consent")
@public
def consent(visit: Visitor, agree: Annotated[str, Form()] = "") -> Response:
    if arrival.is_prolific_preview(visit):
        return redirect(visit.address())
    try:
        ticket = visit.ticket()
        key = ticket.key if ticket else visit.key
        known = visit.listener_with(key)
        if (known and known.consented_at) or visit.departure_with(key):  # In another tab.
            return visit.go_home(key)
        if agree != "yes":
            return visit.decline()
        if not key:
            entry.check_admission(visit.db, visit.study, ticket)
            return redirect(visit.address("/cookies"))
        entry.consent(visit.db, visit.study, key, ticket, visit.preview)
    except TurnedAwayError:
        return redirect(visit.address())  # Which says why.
    return visit.go_home(key)


@router.get("/listen/{link}/cookies")
@public
def ask_for_cookies(visit: Visitor) -> Response:
    return redirect(visit.address()) if visit.key else visit.turn_away("no_cookie")


@router.get("/listen/{link}/declined")
@public
def declined(visit: Visitor) -> Response:
    """Back must not tell someone who has since consented that nothing is stored."""
    try:
        ticket = visit.ticket()
    except TurnedAwayError:
        return redirect(visit.address())
    known = visit.listener_with(ticket.key if ticket else visit.key)
    if known and known.consented_at:
        return redirect(visit.address())
    return visit.page("declined", listener=None)


def _listener_at(visit: Visit, stage: stages.Stage) -> Listener | None:
    """The visit's listener, if they have got to this stage and may go on."""
    listener = visit.listener
    if listener is None or stages.stage_of(visit.db, listener, visit.study.design) != stage:
        return None
    try:
        arrival.check_may_go_on(visit, listener)
    except TurnedAwayError:
        return None
    return listener


@router.post("/listen/{link}/about")
@public
def about(visit: Visitor, form: FormFields) -> Response:
    """The page's script asks for JSON, and gets the replies that a trial's answer gets."""
    by_script = visit.request.headers.get("accept") == "application/json"
    if (listener := _listener_at(visit, "questionnaire")) is None:
        return JSONResponse(RELOAD) if by_script else visit.go_home()
    try:
        replies = read_replies(visit.study.design.questionnaire, form, visit.study.labels)
    except RepliesError as error:
        if by_script:
            return JSONResponse({"problems": error.problems}, 422)
        return visit.page("questionnaire", 422, given=form, problems=error.problems)
    lock(visit.db, listener)
    if listener.about is None:
        listener.about, listener.seen_at = replies, now()
    visit.db.commit()
    return JSONResponse({"saved": True}) if by_script else visit.go_home()


@router.post("/listen/{link}/start")
@public
def start(visit: Visitor, take: Annotated[str, Form()] = "") -> Response:
    if listener := _listener_at(visit, "instructions"):
        assign_clips(visit.db, visit.study, listener, wants_all=take == "all")
    return visit.go_home()


def _page_before_going(visit: Visit, name: str, **context: Any) -> Response:
    """`current` names the one answer that could still be waiting in the browser."""
    listener = visit.listener
    if listener is None or listener.status != "active":
        return visit.go_home()
    if stages.stage_of(visit.db, listener, visit.study.design) == "questionnaire":
        return visit.page(name, current="questionnaire", **context)
    waiting = stages.waiting_trials(visit.db, listener)
    return visit.page(name, current=waiting[0].token if waiting else "", **context)


@router.get("/listen/{link}/break")
@public
def take_a_break(visit: Visitor) -> Response:
    """The page says how long a place is kept, so the reservation starts again here."""
    try:
        if visit.listener:
            arrival.check_may_go_on(visit, visit.listener)
    except TurnedAwayError:
        return visit.go_home()  # Which says why.
    minutes_left = None if visit.preview else minutes_to_finish(visit.study)
    return _page_before_going(visit, "break", minutes_left=minutes_left)


@router.get("/listen/{link}/leave")
@public
def ask_to_hand_over(visit: Visitor) -> Response:
    return _page_before_going(visit, "leave")


@router.post("/listen/{link}/leave")
@public
def hand_over(visit: Visitor) -> Response:
    """Make this browser forget its listener, for the next person at a shared computer."""
    return visit.forget(redirect(visit.address()))
