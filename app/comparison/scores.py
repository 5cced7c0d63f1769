"""Quick look-ups of a study's scores and answers, which need none of the statistics."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.comparison.orm import ClipScore, Scoring
from app.experiments.orm import Experiment
from app.listening.departures import count_departures
from app.listening.orm import Answer, Listener, Trial, real_listeners
from app.studies.orm import Study


def scorings_of(db: Session, study: Study) -> list[Scoring]:
    """The study's own experiment comes first, and then the others, the oldest first."""
    found = db.scalars(select(Scoring).filter_by(study_id=study.id).order_by(Scoring.id))
    return sorted(found, key=lambda scoring: scoring.experiment_id != study.experiment_id)


def machine_answers(db: Session, study: Study) -> dict[int, str]:
    """By clip, the answer of the system that the models answer with. Empty until there are any."""
    for scoring in scorings_of(db, study):
        if scoring.about:
            best = ClipScore.probabilities[scoring.about["best"]]
            rows = db.execute(select(ClipScore.clip_id, best).filter_by(scoring_id=scoring.id))
            return {clip: max(shares, key=shares.get) for clip, shares in rows if shares}
    return {}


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
    gone = count_departures(db, study.id).total(), study.erased_speakers
    return "-".join(map(str, [*map(db.scalar, queries), *gone]))
