"""The job that scores a study's clips, and when it is begun."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.experiments import service as experiments
from app.experiments.orm import Experiment
from app.platform.database import find, lock
from app.platform.jobs.service import JobContext, job_kind
from app.platform.refusals import ConflictError
from app.studies.clips import clips_of
from app.studies.orm import Scoring, StoredClip, Study
from engine.experiments.results import Results


def begin_scoring(db: Session, study: Study, experiment: Experiment) -> Scoring:
    """Queue the work, unless it is done or under way. The caller commits."""
    if study.status == "draft":
        raise ConflictError("A study's clips are scored once it has been opened.")
    if experiment.corpus_id != study.corpus_id or experiment.folder is None:
        raise ConflictError("Choose a finished experiment on the study's own corpus.")
    lock(db, study)
    pair = {"study_id": study.id, "experiment_id": experiment.id}
    scoring = db.scalar(select(Scoring).filter_by(**pair))
    if scoring is None:
        db.add(scoring := Scoring(**pair))
        db.flush()
    elif scoring.about is not None or scoring.job.active:
        return scoring
    scoring.job = score_clips.enqueue(db, scoring_id=scoring.id)
    return scoring


@job_kind("score-clips", lane="long")
def score_clips(work: JobContext, scoring_id: int) -> None:
    from app.comparison.judging import judge_clips

    db = work.db
    scoring = find(db, Scoring, scoring_id)
    study = find(db, Study, scoring.study_id)
    experiment = find(db, Experiment, scoring.experiment_id)
    clips = [clip for clip in clips_of(db, study) if clip.role != "practice"]
    db.commit()
    results = experiments.results_of(experiment, work.settings)
    scores = list(judge_clips(work, experiment, results, clips, study.labels))

    work.finish()
    lock(db, scoring)
    remaining = set(db.scalars(select(StoredClip.id).filter_by(study_id=study.id)))
    for score in scores:
        if score.clip_id in remaining:
            score.scoring_id = scoring.id
            db.add(score)
    scoring.about = _about(results)
    db.commit()


def _about(results: Results) -> dict[str, Any]:
    systems, recipe = results.systems, results.recipe
    ran = [settings for name, settings in recipe["systems"].items() if name in systems]
    return {
        "best": results.best,
        "systems": {
            name: {"pretrained": system.pretrained, "text": system.text}
            for name, system in systems.items()
        },
        "encoders": sorted({each["encoder"]["model"] for each in ran if "encoder" in each}),
        "recipe": recipe["name"],
        "protocol": results.protocol.description,
        "seed": results.seed,
    }
