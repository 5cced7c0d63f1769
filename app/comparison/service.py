"""Opening the comparison of a study or of an upload."""

from typing import TYPE_CHECKING

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.comparison.orm import Scoring, StoredComparison
from app.comparison.scores import scorings_of
from app.comparison.uploads import of_upload
from app.platform.database import find
from app.platform.errors import NotFoundError
from app.platform.settings import Settings
from app.studies.orm import Study
from engine.reports.comparison.filters import Filters

if TYPE_CHECKING:
    from engine.reports.comparison.comparison import Comparison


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


def compare_study(db: Session, settings: Settings, number: int, filters: Filters) -> "Comparison":
    from app.comparison.studies import of_study
    from engine.reports.comparison.comparison import Comparison

    study = find(db, Study, number)
    source = of_study(db, study, chosen_scoring(db, study, filters))
    return Comparison(source, filters, f"/studies/{number}/comparison")


def compare_upload(db: Session, settings: Settings, number: int, filters: Filters) -> "Comparison":
    from engine.reports.comparison.comparison import Comparison

    source = of_upload(settings, find(db, StoredComparison, number))
    return Comparison(source, filters, f"/comparisons/{number}")
