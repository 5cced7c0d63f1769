"""What a study's address shows: consent to a newcomer, and to anyone else whatever comes next."""

from dataclasses import replace

from fastapi import Response

from app.accounts import keys
from app.listening import capacity, entry, stages
from app.listening.debrief import count_test_clips, results_of
from app.listening.previews import start_preview
from app.listening.tickets import Ticket, TurnedAwayError, new_key
from app.listening.visit import Visit, remember
from app.studies.listeners import prolific
from app.studies.listeners.orm import ErasedListener, Listener
from app.studies.listeners.service import takes_answers


def first_page(visit: Visit) -> Response:
    if is_prolific_preview(visit):
        return start_preview(visit.request, visit.db, visit.study)
    ticket = None
    try:
        ticket = visit.ticket()
        if known := _page_if_known(visit, ticket):
            return known
        if visit.preview:
            raise TurnedAwayError("preview_over")
        entry.check_admission(visit.db, visit.study, ticket)
    except TurnedAwayError as refusal:
        # A link that is refused is not this browser's listener's, so it must not offer their pages.
        return (replace(visit, listener=None) if ticket else visit).turn_away(refusal.reason)
    response = visit.page("consent", listener=None)
    if visit.key or (ticket and ticket.key):
        return response
    return remember(visit.request, response, visit.home, new_key())


def is_prolific_preview(visit: Visit) -> bool:
    """Prolific's ids in a researcher's browser or, while the study is open, its Preview's ids."""
    if visit.preview or "PROLIFIC_PID" not in visit.query:
        return False
    cookie = visit.request.cookies.get(keys.COOKIE)
    if cookie and keys.holder(visit.db, cookie, "cookie"):
        return True
    study = visit.study
    invited = study.design.recruitment.by == "invitations"
    return study.status == "open" and not invited and prolific.is_preview(visit.query)


def check_may_go_on(visit: Visit, listener: Listener) -> None:
    """Raise if the study has closed, or has filled while this listener was idle."""
    db, study = visit.db, visit.study
    if visit.preview:
        return
    if not takes_answers(study.design, study.closed_at):
        raise TurnedAwayError("closed")
    kept = capacity.keep_place(db.connection(), study.id, listener.id, study.design)
    db.commit()
    if not kept:
        raise TurnedAwayError("place_lost")


def withdrawn_page(visit: Visit, departure: ErasedListener) -> Response:
    """One who withdraws after the end keeps the code that the end earned."""
    outcome = "withdrawn" if departure.status == "active" else departure.status
    return visit.page("withdrawn", listener=None, outcome=outcome, erased_by=departure.erased_by)


def _page_if_known(visit: Visit, ticket: Ticket | None) -> Response | None:
    db, study = visit.db, visit.study
    if ticket:
        if visit.listener_with(ticket.key) or visit.departure_with(ticket.key):
            return visit.go_home(ticket.key)
        if not visit.preview and (key := entry.resume_invited(db, study, ticket)):
            return visit.go_home(key)
    elif visit.listener:
        return _next_page(visit, visit.listener)
    departure = visit.departure_with(visit.key)
    if departure and (ticket is None or entry.could_belong_to_erased(db, study, ticket)):
        return withdrawn_page(visit, departure)
    return None


def _next_page(visit: Visit, listener: Listener) -> Response:
    db, study, design = visit.db, visit.study, visit.study.design
    stage = stages.stage_of(db, listener, design)
    if stage == "end":
        shown = design.show_results and listener.status == "complete"
        results = results_of(db, study, listener) if shown else None
        return visit.page("end", results=results, returning=_may_be_someone_else(visit))
    check_may_go_on(visit, listener)
    context: dict[str, object] = {"given": {}, "returning": _may_be_someone_else(visit)}
    if stage == "trials":
        context |= stages.block_page(db, listener, design)
    elif stage == "instructions":
        context["all_clips"] = count_test_clips(db, study)
    return visit.page(stage, 200, **context)


def _may_be_someone_else(visit: Visit) -> bool:
    """Everyone has the same open link, and this visit did not come from the study's own pages."""
    from_outside = visit.home not in visit.request.headers.get("referer", "")
    return from_outside and visit.study.design.recruitment.by == "link" and not visit.preview
