"""Opening the comparison of a study or of an upload."""

from typing import TYPE_CHECKING

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.comparison.orm import StoredComparison
from app.comparison.uploads.stored import of_upload
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.refusals import NotFoundError
from app.platform.settings import Settings
from app.studies.listeners.orm import Answer, Listener, Trial, real_listeners
from app.studies.listeners.service import count_erased
from app.studies.orm import Scoring, Study, scorings_of
from engine.reports.comparison.filters import Filters

if TYPE_CHECKING:
    from engine.reports.comparison.report import ComparisonReport


def any_exist(db: Session) -> bool:
    opened = select(Study).where(Study.status != "draft")
    return bool(db.scalar(select(opened.exists() | select(StoredComparison).exists())))


def chosen_scoring(db: Session, study: Study, filters: Filters) -> Scoring | None:
    """Unless the filters name an experiment, a finished scoring comes before one under way."""
    scorings = scorings_of(db, study)
    if not filters.experiment:
        return min(scorings, key=lambda scoring: scoring.about is None, default=None)
    for scoring in scorings:
        if scoring.experiment_id == filters.experiment:
            return scoring
    raise NotFoundError(f"Experiment {filters.experiment} has not scored this study's clips.")


def compare_study(
    db: Session, settings: Settings, number: int, filters: Filters
) -> "ComparisonReport":
    from app.comparison.study_evidence import of_study
    from engine.reports.comparison.report import ComparisonReport

    study = find(db, Study, number)
    source = of_study(db, study, chosen_scoring(db, study, filters))
    return ComparisonReport(source, filters, f"/studies/{number}/comparison")


def compare_upload(
    db: Session, settings: Settings, number: int, filters: Filters
) -> "ComparisonReport":
    from engine.reports.comparison.report import ComparisonReport

    source = of_upload(settings, find(db, StoredComparison, number))
    return ComparisonReport(source, filters, f"/comparisons/{number}")


def version(db: Session, study: Study) -> str:
    """Cheap to find. It changes with the data of the study's comparison, and never with time."""
    real = real_listeners(study.id)
    erased = Experiment.erased_speakers + Experiment.erased_test_speakers
    queries = (
        select(func.count()).select_from(Answer).join(Trial).join(Listener).where(real),
        select(func.count(Listener.id)).where(real),
        select(func.count(Listener.id)).where(real, Listener.status != "active"),
        select(func.sum(Listener.id)).where(real, Listener.excluded_because != ""),
        select(func.count(Scoring.about)).filter_by(study_id=study.id),
        select(func.sum(erased)).where(Experiment.corpus_id == study.corpus_id),
    )
    gone = count_erased(db, study.id).total(), study.erased_speakers
    return "-".join(map(str, [*map(db.scalar, queries), *gone]))
