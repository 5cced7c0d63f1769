"""The listener's pages. They share one address, which shows whatever comes next."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from app.database import lock, now
from app.listening import entry, stages, trial_routes
from app.listening.dealing import deal_clips
from app.listening.debrief import count_test_clips, results_of
from app.listening.visit import Visit, Visitor, remember
from app.studies.erasure import erase_listener
from app.studies.posted import Posted
from app.studies.questions import RepliesError, read_replies
from app.web.access import public

router = APIRouter(include_in_schema=False)
router.include_router(trial_routes.router)


@router.get("/listen/{link}")
@public
def home(visit: Visitor) -> Response:
    db, study, listener = visit.db, visit.study, visit.listener
    try:
        ticket = visit.ticket()
        if ticket and entry.listener_with(db, study, ticket.key, visit.preview):
            return visit.go_home(ticket.key)
        if listener and not ticket:
            return _next_page(visit)
        if visit.preview:
            return visit.turn_away("preview_over")
        entry.check_admission(db, study, ticket)
    except entry.TurnedAwayError as refusal:
        return visit.turn_away(refusal.reason)
    response = visit.page("consent", listener=None, query=visit.request.url.query)
    if visit.key or (ticket and ticket.key):
        return response
    return remember(visit.request, response, visit.home, entry.new_key())


def _next_page(visit: Visit) -> Response:
    db, study, listener, design = visit.db, visit.study, visit.listener, visit.study.design
    assert listener is not None
    stage = stages.stage_of(db, listener, design)
    if stage == "end":
        shown = design.show_results and listener.status == "complete"
        return visit.page("end", results=results_of(db, study, listener) if shown else None)
    if not (visit.preview or entry.takes_answers(design, study.closed_at)):
        return visit.turn_away("closed")
    if stage == "trials":
        return visit.page("trials", **stages.block_page(db, listener, design))
    if stage == "instructions":
        return visit.page("instructions", all_clips=count_test_clips(db, study))
    return visit.page(stage, query="", given={})


def _is_at(visit: Visit, stage: stages.Stage) -> bool:
    listener, design = visit.listener, visit.study.design
    return listener is not None and stages.stage_of(visit.db, listener, design) == stage


@router.post("/listen/{link}/consent")
@public
def consent(visit: Visitor, agree: Annotated[str, Form()] = "") -> Response:
    try:
        ticket = visit.ticket()
        key = ticket.key if ticket else visit.key
        if agree != "yes":
            known = entry.listener_with(visit.db, visit.study, key, visit.preview)
            if known and known.consented_at:  # In another tab. Their page offers withdrawal.
                return visit.go_home(key)
            return visit.page("declined", listener=None)
        if not key:
            entry.check_admission(visit.db, visit.study, ticket)
            return visit.turn_away("no_cookie")
        entry.consent(visit.db, visit.study, key, ticket, visit.preview)
    except entry.TurnedAwayError as refusal:
        return visit.turn_away(refusal.reason)
    return visit.go_home(key)


@router.post("/listen/{link}/about")
@public
def about(visit: Visitor, form: Posted) -> Response:
    if (listener := visit.listener) and _is_at(visit, "questionnaire"):
        try:
            replies = read_replies(visit.study.design.questionnaire, form, visit.study.labels)
        except RepliesError as error:
            return visit.page("questionnaire", 422, given=form, problems=error.problems)
        lock(visit.db, listener)
        if listener.about is None:
            listener.about, listener.seen_at = replies, now()
        visit.db.commit()
    return visit.go_home()


@router.post("/listen/{link}/start")
@public
def start(visit: Visitor, take: Annotated[str, Form()] = "") -> Response:
    if visit.listener and _is_at(visit, "instructions"):
        deal_clips(visit.db, visit.study, visit.listener, wants_all=take == "all")
    return visit.go_home()


@router.get("/listen/{link}/break")
@public
def take_a_break(visit: Visitor) -> Response:
    return visit.page("break") if visit.listener else visit.go_home()


@router.post("/listen/{link}/leave")
@public
def hand_over(visit: Visitor) -> Response:
    """Make this browser forget its listener, for the next person at a shared computer."""
    return visit.forget(visit.go_home())


@router.get("/listen/{link}/withdraw")
@public
def ask_to_withdraw(visit: Visitor) -> Response:
    return visit.page("withdraw") if visit.listener else visit.turn_away("nobody")


@router.post("/listen/{link}/withdraw")
@public
def withdraw(visit: Visitor, listener: Annotated[str, Form()] = "") -> Response:
    if visit.listener is None or visit.listener.pseudonym != listener:
        return visit.turn_away("nobody")
    outcome = visit.listener.status
    erase_listener(visit.db, visit.listener, by="listener")
    outcome_code = "withdrawn" if outcome == "active" else outcome
    return visit.forget(visit.page("withdrawn", listener=None, outcome=outcome_code))
