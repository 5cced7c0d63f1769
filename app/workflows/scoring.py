"""Starts the scoring of a study's clips when the study opens, or when an experiment finishes."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.comparison.jobs import begin_scoring
from app.experiments import service as experiments
from app.experiments.orm import Experiment
from app.platform.settings import Settings
from app.studies import service as studies
from app.studies.orm import Scoring, Study
from engine.core.progress import Progress, no_progress


def open_study(
    db: Session, settings: Settings, study: Study, progress: Progress = no_progress
) -> None:
    """Open a study in this process, and queue the scoring of its clips."""
    studies.open_study(db, settings, study, progress, then=score_new_study)


def score_new_study(db: Session, study: Study) -> None:
    """Queue scoring by the study's own experiment, or else the latest. The caller commits."""
    finished = experiments.finished(db, study.corpus_id)
    able = experiments.able_to_score(db, study.corpus_id)
    chosen = [other for other in able if other.id == study.experiment_id] or finished
    if chosen:
        begin_scoring(db, study, chosen[0])


def score_waiting_studies(db: Session, experiment: Experiment) -> None:
    """Queue scoring for opened studies that have none yet, or are its own. The caller commits."""
    waiting = select(Study).where(
        Study.corpus_id == experiment.corpus_id,
        Study.status != "draft",
        Study.id.not_in(select(Scoring.study_id)) | (Study.experiment_id == experiment.id),
    )
    for study in db.scalars(waiting).all():
        begin_scoring(db, study, experiment)
