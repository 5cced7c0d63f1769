"""Opening a study in the background, since making its clips can take minutes."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from app.platform.database import find, lock
from app.platform.jobs.service import JobContext, job_kind
from app.studies.design.files import DesignError
from app.studies.orm import Study
from app.studies.service import open_study, reopen
from engine.core.errors import IsoglossError


@job_kind("open-study")
def make_clips(work: JobContext, study_id: int, then: Callable[[Session, Study], None]) -> None:
    study = find(work.db, Study, study_id)
    if study.status == "draft":
        try:
            open_study(work.db, work.settings, study, work.progress, then=then)
        except DesignError as error:
            raise IsoglossError(error.for_pages) from None


def begin_opening(db: Session, study: Study) -> None:
    lock(db, study)
    if study.status != "draft":
        reopen(db, study)
    elif not study.opening:
        study.job = make_clips.enqueue(db, study_id=study.id)
    db.commit()
