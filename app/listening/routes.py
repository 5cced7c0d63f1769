"""The listener's pages. They share one address, which shows the listener's current stage.

Every form redirects to that address, so that Back and reload never send the form again.
"""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response
from fastapi.responses import JSONResponse

from app.listening import admission, answers, arrival, playback, stages
from app.listening.admission import TurnedAwayError
from app.listening.assignment import assign_clips
from app.listening.visit import Visit, Visitor
from app.platform.database import lock, now
from app.platform.web.access import public
from app.platform.web.dependencies import FormFields
from app.platform.web.replies import redirect
from app.studies.design.questions import RepliesError, read_replies
from app.studies.listeners.orm import Listener
from app.studies.listeners.service import minutes_to_finish

router = APIRouter(include_in_schema=False)
router.include_router(answers.router)
router.include_router(playback.router)


@router.get("/listen/{link}")
@public
def home(visit: Visitor) -> Response:
    return arrival.home_page(visit)


@router.get("/listen/{link}/consent")
@router.get("/listen/{link}/about")
@router.get("/listen/{link}/start")
@public
def reopen_form(visit: Visitor) -> Response:
    return redirect(visit.address())


@router.post("/listen/{link}/consent")
@public
def consent(visit: Visitor, agree: Annotated[str, Form()] = "") -> Response:
    if arrival.is_prolific_preview(visit):
        return redirect(visit.address())
    try:
        ticket = visit.ticket()
        key = ticket.key if ticket else visit.key
        listener = visit.find_by_key(key)
        if (listener and listener.consented_at) or visit.erased_with(key):  # From another tab.
            return visit.go_home(key)
        if agree != "yes":
            return visit.decline()
        if not key:
            admission.require_admission(visit.db, visit.study, ticket)
            return redirect(visit.address("/cookies"))
        admission.consent(visit.db, visit.study, key, ticket, visit.preview)
    except TurnedAwayError:
        return redirect(visit.address())  # That page explains the refusal.
    return visit.go_home(key)


@router.get("/listen/{link}/cookies")
@public
def ask_for_cookies(visit: Visitor) -> Response:
    return redirect(visit.address()) if visit.key else visit.turn_away("no_cookie")


@router.get("/listen/{link}/declined")
@public
def declined(visit: Visitor) -> Response:
    """Someone who has since consented must not be told, on going Back, that nothing is stored."""
    try:
        ticket = visit.ticket()
    except TurnedAwayError:
        return redirect(visit.address())
    listener = visit.find_by_key(ticket.key if ticket else visit.key)
    if listener and listener.consented_at:
        return redirect(visit.address())
    return visit.page("declined", listener=None)


def _listener_at(visit: Visit, stage: stages.Stage) -> Listener | None:
    """The visit's listener, if they are at this stage and may continue."""
    listener = visit.listener
    if listener is None or stages.stage_of(visit.db, listener, visit.study.design) != stage:
        return None
    return None if arrival.reason_to_stop(visit, listener) else listener


@router.post("/listen/{link}/about")
@public
def about(visit: Visitor, form: FormFields) -> Response:
    """Store the questionnaire. The page's script gets the same JSON replies as for an answer."""
    design = visit.study.design
    by_script = visit.request.headers.get("accept") == "application/json"
    if (listener := _listener_at(visit, "questionnaire")) is None:
        return JSONResponse(answers.RELOAD) if by_script else visit.go_home()
    try:
        replies = read_replies(design.questionnaire, form, visit.study.labels, design.say)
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


def _page_before_leaving(visit: Visit, name: str, **context: Any) -> Response:
    """`current` names the only answer that the browser could still be holding unsaved."""
    listener = visit.listener
    if listener is None or listener.status != "active":
        return visit.go_home()
    if stages.stage_of(visit.db, listener, visit.study.design) == "questionnaire":
        return visit.page(name, current="questionnaire", **context)
    unanswered = stages.unanswered_trials(visit.db, listener)
    return visit.page(name, current=unanswered[0].token if unanswered else "", **context)


@router.get("/listen/{link}/break")
@public
def take_a_break(visit: Visitor) -> Response:
    """The page says how long a place is reserved, so the reservation restarts here."""
    if visit.listener and arrival.reason_to_stop(visit, visit.listener):
        return visit.go_home()  # That page explains the refusal.
    minutes_left = None if visit.preview else minutes_to_finish(visit.study)
    return _page_before_leaving(visit, "break", minutes_left=minutes_left)


@router.get("/listen/{link}/leave")
@public
def ask_to_hand_over(visit: Visitor) -> Response:
    return _page_before_leaving(visit, "leave")


@router.post("/listen/{link}/leave")
@public
def hand_over(visit: Visitor) -> Response:
    """Make this browser forget its listener, for the next person at a shared computer."""
    return visit.forget(redirect(visit.address()))
