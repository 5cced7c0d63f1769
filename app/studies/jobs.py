"""Opening a study in the background, since making its clips can take minutes."""

from sqlalchemy.orm import Session

from app.platform.database import find, lock
from app.platform.jobs.service import Work, task
from app.platform.settings import Settings
from app.studies.design.files import DesignError
from app.studies.orm import Study
from app.studies.service import open_study
from engine.core.errors import IsoglossError


@task("open-study")
def make_clips(work: Work, study_id: int) -> None:
    study = find(work.db, Study, study_id)
    if study.status == "draft":
        try:
            open_study(work.db, work.settings, study, work.progress)
        except DesignError as error:
            raise IsoglossError(error.for_pages) from None


def begin_opening(db: Session, settings: Settings, study: Study) -> None:
    lock(db, study)
    if study.status != "draft":
        open_study(db, settings, study)
    elif not study.opening:
        study.job = make_clips.enqueue(db, study_id=study.id)
    db.commit()
