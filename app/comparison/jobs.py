"""The job that scores a study's clips with an experiment's models."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.comparison.matched import MatchedTrainer, alters_speech, lacks_matched
from app.corpora.service import recordings_of
from app.experiments import service as experiments
from app.experiments.audio_matching import models_for_speakers, shares_audio
from app.experiments.orm import Experiment
from app.platform.database import find, lock
from app.platform.jobs.service import JobContext, job_kind
from app.platform.refusals import ConflictError
from app.studies.clip_maker import ClipMaker
from app.studies.clips import babble_of, clips_of
from app.studies.orm import ClipScore, Scoring, StoredClip, Study
from engine.core.progress import between, part_of


def begin_scoring(db: Session, study: Study, experiment: Experiment) -> Scoring:
    """Queue the job, unless it is done or under way. The caller commits."""
    if study.status == "draft":
        raise ConflictError("A study's clips are scored once it has been opened.")
    if experiment not in experiments.able_to_score(db, study.corpus_id):
        raise ConflictError(
            "Choose a finished experiment on the study's own corpus, or an import that has a model."
        )
    lock(db, study)
    pair = {"study_id": study.id, "experiment_id": experiment.id}
    scoring = db.scalar(select(Scoring).filter_by(**pair))
    if scoring is None:
        db.add(scoring := Scoring(**pair))
        db.flush()
    elif scoring.job.active or (scoring.about and not lacks_matched(study, scoring, experiment)):
        return scoring
    scoring.job = score_clips.enqueue(db, scoring_id=scoring.id)
    return scoring


@job_kind("score-clips", lane="long")
def score_clips(work: JobContext, scoring_id: int) -> None:
    from app.comparison.judging import ClipScorer

    db = work.db
    scoring = find(db, Scoring, scoring_id)
    study = find(db, Study, scoring.study_id)
    experiment = find(db, Experiment, scoring.experiment_id)
    clips = clips_of(db, study, practice=False)
    recordings = recordings_of(db, study.corpus_id)
    models = models_for_speakers(experiment, work.settings, recordings)
    recognised = shares_audio(experiment, recordings)
    matching = alters_speech(study.design) and not experiment.imported
    trainer = MatchedTrainer(db, work.settings, experiment) if matching else None
    maker = ClipMaker(work.settings, study.design, study.rate or 0, babble_of(db, study.id))
    db.commit()
    scorer = ClipScorer(work, experiment, study, recognised)
    about = scorer.score(clips, models, part_of(work.progress, 0, 4 if trainer else 1))
    if trainer:
        about |= scorer.add_matched(
            clips,
            trainer,
            maker,
            about["best"],
            between(work.progress, 0.25, 1),
        )

    work.finish()
    lock(db, scoring)
    remaining = set(db.scalars(select(StoredClip.id).filter_by(study_id=study.id)))
    db.execute(delete(ClipScore).filter_by(scoring_id=scoring.id))
    for score in scorer.scores:
        if score.clip_id in remaining:
            score.scoring_id = scoring.id
            db.add(score)
    scoring.about = about
    db.commit()
