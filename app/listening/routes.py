"""The listener's pages. They share one address, which shows the listener's current stage.

Every form redirects to that address, so that Back and reload never send the form again.
"""

from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse
from starlette.datastructures import FormData

from app.listening import admission, answers, arrival, playback, stages
from app.listening.admission import TurnedAwayError
from app.listening.assignment import assign_clips
from app.listening.forms import filled_questionnaire
from app.listening.lookup import ListenerRow
from app.listening.page_routes import form_route, page_route
from app.listening.visit import Visit
from app.platform.database import now
from app.platform.web.dependencies import fields_of
from app.platform.web.replies import redirect
from app.studies.design.questions import RepliesError, read_replies
from app.studies.listeners.orm import UPDATE_LISTENER, Listener
from app.studies.listeners.service import minutes_to_finish

_STORE_QUESTIONNAIRE = UPDATE_LISTENER.where(Listener.about.is_(None))


def reopen_form(visit: Visit) -> Response:
    return redirect(visit.address())


def consent(visit: Visit, form: FormData) -> Response:
    if arrival.is_prolific_preview(visit):
        return redirect(visit.address())
    try:
        ticket = visit.ticket()
        key = ticket.key if ticket else visit.key
        listener = visit.find_by_key(key)
        if (listener and listener.consented) or visit.erased_with(key):  # From another tab.
            return visit.go_home(key)
        if form.get("agree") != "yes":
            return visit.decline()
        if not key:
            admission.require_admission(visit.connection, visit.study, ticket)
            return redirect(visit.address("/cookies"))
        admission.consent(visit.connection, visit.study, key, ticket, visit.preview)
    except TurnedAwayError:
        return redirect(visit.address())  # That page explains the refusal.
    return visit.go_home(key)


def ask_for_cookies(visit: Visit) -> Response:
    return redirect(visit.address()) if visit.key else visit.turn_away("no_cookie")


def declined(visit: Visit) -> Response:
    """Someone who has since consented must not be told, on going Back, that nothing is stored."""
    try:
        ticket = visit.ticket()
    except TurnedAwayError:
        return redirect(visit.address())
    listener = visit.find_by_key(ticket.key if ticket else visit.key)
    if listener and listener.consented:
        return redirect(visit.address())
    return visit.page("declined", listener=None)


def _listener_at(visit: Visit, stage: stages.Stage) -> ListenerRow | None:
    """The visit's listener, if they are at this stage and may continue."""
    listener = visit.listener
    if listener is None or stages.stage_of(listener, visit.study.design) != stage:
        return None
    return None if arrival.reason_to_stop(visit, listener) else listener


def about(visit: Visit, form: FormData) -> Response:
    """Store the questionnaire. The page's script gets the same JSON replies as for an answer."""
    design = visit.study.design
    by_script = visit.request.headers.get("accept") == "application/json"
    if (listener := _listener_at(visit, "questionnaire")) is None:
        return JSONResponse(answers.RELOAD) if by_script else visit.go_home()
    given = fields_of(form)
    try:
        replies = read_replies(design.questionnaire, given, visit.study.labels, design.say)
    except RepliesError as error:
        if by_script:
            return JSONResponse({"problems": error.problems}, 422)
        fields = filled_questionnaire(visit.study, given, error.problems)
        return visit.page("questionnaire", 422, fields=fields, problems=error.problems)
    values = {"listener": listener.id, "about": replies, "seen_at": now()}
    visit.connection.execute(_STORE_QUESTIONNAIRE, values)
    return JSONResponse({"saved": True}) if by_script else visit.go_home()


def start(visit: Visit, form: FormData) -> Response:
    if listener := _listener_at(visit, "instructions"):
        assign_clips(visit.connection, visit.study.id, listener.id, form.get("take") == "all")
    return visit.go_home()


def _page_before_leaving(visit: Visit, name: str, **context: Any) -> Response:
    """`current` names the only answer that the browser could still be holding unsaved."""
    listener = visit.listener
    if listener is None or listener.status != "active":
        return visit.go_home()
    asking = stages.stage_of(listener, visit.study.design) == "questionnaire"
    current = "questionnaire" if asking else stages.next_token(visit.connection, listener)
    return visit.page(name, current=current, own_link=visit.own_link, **context)


def take_a_break(visit: Visit) -> Response:
    """The page says how long a place is reserved, so the reservation restarts here."""
    if visit.listener and arrival.reason_to_stop(visit, visit.listener):
        return visit.go_home()  # That page explains the refusal.
    study = visit.study
    minutes_left = None if visit.preview else minutes_to_finish(study.design, study.closed_at)
    return _page_before_leaving(visit, "break", minutes_left=minutes_left)


def ask_to_hand_over(visit: Visit) -> Response:
    return _page_before_leaving(visit, "leave")


def hand_over(visit: Visit, _form: FormData) -> Response:
    """Make this browser forget its listener, for the next person at a shared computer."""
    return visit.forget(redirect(visit.address()))


ROUTES = [
    answers.ROUTE,
    *playback.ROUTES,
    page_route("/listen/{link}", arrival.home_page),
    form_route("/listen/{link}/consent", consent),
    form_route("/listen/{link}/about", about),
    form_route("/listen/{link}/start", start),
    *(
        page_route(f"/listen/{{link}}/{form}", reopen_form)
        for form in ("consent", "about", "start")
    ),
    page_route("/listen/{link}/cookies", ask_for_cookies),
    page_route("/listen/{link}/declined", declined),
    page_route("/listen/{link}/break", take_a_break),
    page_route("/listen/{link}/leave", ask_to_hand_over),
    form_route("/listen/{link}/leave", hand_over),
]
