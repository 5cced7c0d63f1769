"""A researcher's trial run of a study, stored as a listener who is left out of all results."""

from datetime import timedelta

from fastapi import APIRouter, Request, Response
from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.listening.admission import PREVIEW
from app.listening.tickets import digest, new_key
from app.listening.visit import set_key_cookie
from app.platform.database import lock, now
from app.platform.refusals import ConflictError
from app.platform.settings import Settings
from app.platform.web.dependencies import Db
from app.platform.web.replies import redirect
from app.studies.clips import common_rate, new_clips, plan_for
from app.studies.dependencies import PathStudy
from app.studies.listeners.orm import Listener
from app.studies.orm import Study

_KEPT_FOR = timedelta(days=1)

router = APIRouter(include_in_schema=False)


@router.post("/studies/{study_id}/preview")
def preview_study(request: Request, db: Db, study: PathStudy) -> Response:
    return start_preview(request, db, study)


def start_preview(request: Request, db: Session, study: Study) -> Response:
    home, key = study.path + PREVIEW, _add_preview_listener(db, db.info["settings"], study)
    return set_key_cookie(request, redirect(home), home, key)


def _add_preview_listener(db: Session, settings: Settings, study: Study) -> str:
    """Return the new listener's key. A draft's clips are planned now, and rendered when played."""
    if study.rate is None:
        design = study.design
        clips = new_clips(db, study, plan_for(db, settings, study, design))
        rate = common_rate(settings, design, (clip.recording for clip in clips))
        lock(db, study)
        if study.design != design:
            raise ConflictError("Someone has just changed the study. Preview it again.")
        if study.rate is None:
            db.add_all(clips)
            study.rate = rate
    previews = delete(Listener).filter_by(study_id=study.id, preview=True)
    db.execute(previews.where(Listener.seen_at < now() - _KEPT_FOR))
    db.add(Listener(study_id=study.id, key_digest=digest(key := new_key()), preview=True))
    db.commit()
    return key
