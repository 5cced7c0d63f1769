"""A researcher's own run through a study. It is a listener whom nothing counts."""

from datetime import timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.listening.orm import Listener
from app.listening.tickets import digest, new_key
from app.platform.database import lock, now
from app.platform.errors import ConflictError
from app.platform.settings import Settings
from app.studies.clips import common_rate, new_clips, plan_for
from app.studies.orm import Study

_KEPT_FOR = timedelta(days=1)


def begin_preview(db: Session, settings: Settings, study: Study) -> str:
    """The key of a new preview. A draft's clips are planned now, and made as they are played."""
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
