"""Chooses the page at a study's address: consent, a listener's next stage, or a preview."""

from dataclasses import replace
from datetime import timedelta

from fastapi import APIRouter, Request, Response
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from app.accounts import keys
from app.listening import admission, stages
from app.listening.admission import PREVIEW, Ticket, TurnedAwayError, digest, new_key
from app.listening.forms import blank_questionnaire
from app.listening.lookup import ListenerRow
from app.listening.places import keep_place
from app.listening.visit import Visit, read_visit, set_key_cookie
from app.platform.database import find, lock, now
from app.platform.refusals import ConflictError
from app.platform.web.dependencies import Db
from app.platform.web.replies import redirect
from app.studies.clips import common_rate, new_clips
from app.studies.dependencies import PathStudy
from app.studies.listeners import prolific
from app.studies.listeners.orm import ErasedBy, Listener, ListenerStatus
from app.studies.listeners.service import takes_answers
from app.studies.material import plan_for
from app.studies.orm import StoredClip, Study
from app.studies.plan import TEST_ROLES, repeats

_PREVIEWS_KEPT_FOR = timedelta(days=1)

router = APIRouter(include_in_schema=False)


def home_page(visit: Visit) -> Response:
    if is_prolific_preview(visit):
        with visit.request.app.state.database.session() as db:
            return start_preview(visit.request, db, find(db, Study, visit.study.id))
    ticket = None
    try:
        ticket = visit.ticket()
        if known := _page_if_known(visit, ticket):
            return known
        if visit.preview:
            raise TurnedAwayError("preview_over")
        admission.require_admission(visit.connection, visit.study, ticket)
    except TurnedAwayError as refusal:
        # A refused ticket is not the current listener's, so the page must not link to their data.
        return (replace(visit, listener=None) if ticket else visit).turn_away(refusal.reason)
    response = visit.page("consent", listener=None)
    if visit.key or (ticket and ticket.key):
        return response
    return set_key_cookie(visit.request, response, visit.home, new_key())


def is_prolific_preview(visit: Visit) -> bool:
    """Whether a researcher's browser or Prolific's own Preview sent the Prolific ids."""
    if visit.preview or "PROLIFIC_PID" not in visit.query:
        return False
    if cookie := visit.request.cookies.get(keys.COOKIE):
        with Session(visit.connection) as db:
            if keys.researcher_for(db, cookie, "cookie"):
                return True
    study = visit.study
    invited = study.design.recruitment.by == "invitations"
    return study.status == "open" and not invited and prolific.is_preview(visit.query)


def reason_to_stop(visit: Visit, listener: ListenerRow) -> str | None:
    """Why the listener cannot continue, if they cannot. Otherwise their reservation is renewed."""
    study = visit.study
    if visit.preview:
        return None
    if not takes_answers(study.design, study.closed_at):
        return "closed"
    kept = keep_place(visit.connection, study.id, listener.id, study.design)
    return None if kept else "place_lost"


def withdrawn_page(visit: Visit, erased_by: ErasedBy, status: ListenerStatus | None) -> Response:
    """A listener who withdraws after finishing keeps the completion code for finishing."""
    outcome = "withdrawn" if status == "active" else status
    return visit.page("withdrawn", listener=None, outcome=outcome, erased_by=erased_by)


def _page_if_known(visit: Visit, ticket: Ticket | None) -> Response | None:
    connection, study = visit.connection, visit.study
    if ticket:
        if visit.find_by_key(ticket.key) or visit.erased_with(ticket.key):
            return visit.go_home(ticket.key)
        if not visit.preview and (key := admission.resume_invited(connection, study, ticket)):
            return visit.go_home(key)
    elif visit.listener:
        return _next_page(visit, visit.listener)
    erased = visit.erased_with(visit.key)
    if erased and (ticket is None or admission.could_belong_to_erased(connection, study, ticket)):
        return withdrawn_page(visit, erased.erased_by, erased.status)
    return None


def _next_page(visit: Visit, listener: ListenerRow) -> Response:
    connection, study, design = visit.connection, visit.study, visit.study.design
    stage = stages.stage_of(listener, design)
    if stage == "end":
        return _end_page(visit, listener)
    if reason := reason_to_stop(visit, listener):
        return visit.turn_away(reason)
    context: dict[str, object] = {"returning": _may_be_someone_else(visit)}
    if stage == "questionnaire":
        context["fields"] = blank_questionnaire(study)
    elif stage == "trials":
        context |= stages.trials_context(connection, study, listener)
    elif stage == "instructions" and design.clips.all_clips == "offered":
        tested = select(func.count()).where(StoredClip.role.in_(TEST_ROLES))
        clips = connection.scalars(tested.where(StoredClip.study_id == study.id)).one()
        context["all_clips"] = clips // len(design.levels) * repeats(design)
    return visit.page(stage, 200, **context)


def _end_page(visit: Visit, listener: ListenerRow) -> Response:
    design, results = visit.study.design, None
    if listener.status == "active":
        stages.finish(visit.connection, listener.id, design)
        return home_page(read_visit(visit.request, visit.connection))
    if design.show_results and listener.status == "complete":
        with Session(visit.connection) as db:
            results = stages.debrief_rows(db, find(db, Study, visit.study.id), listener)
    returning = _may_be_someone_else(visit)
    return visit.page("end", results=results, own_link=visit.own_link, returning=returning)


def _may_be_someone_else(visit: Visit) -> bool:
    """True for an open link that was followed from outside, as on a shared computer."""
    from_outside = visit.home not in visit.request.headers.get("referer", "")
    return from_outside and visit.study.design.recruitment.by == "link" and not visit.preview


@router.post("/studies/{study_id}/preview")
def start_preview(request: Request, db: Db, study: PathStudy) -> Response:
    """Start a researcher's trial run, as a listener who is left out of all results.

    A draft's clips are planned now, and rendered when they are played.
    """
    if study.rate is None:
        design, settings = study.design, db.info["settings"]
        clips = new_clips(db, study, design, plan_for(db, settings, study, design))
        rate = common_rate(settings, design, (c.recording for c in clips if c.role != "babble"))
        lock(db, study)
        if study.design != design:
            raise ConflictError("Someone has just changed the study. Preview it again.")
        if study.rate is None:
            db.add_all(clips)
            study.rate = rate
    previews = delete(Listener).filter_by(study_id=study.id, preview=True)
    db.execute(previews.where(Listener.seen_at < now() - _PREVIEWS_KEPT_FOR))
    db.add(Listener(study_id=study.id, key_digest=digest(key := new_key()), preview=True))
    db.commit()
    home = study.path + PREVIEW
    return set_key_cookie(request, redirect(home), home, key)
