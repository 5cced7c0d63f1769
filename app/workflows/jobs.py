"""Every kind of job that the worker runs, with whatever follows it."""

from app.classify.jobs import classify_later
from app.comparison.jobs import score_clips
from app.corpora.jobs import check_upload, clear_cache, import_upload
from app.experiments.jobs import run_experiment
from app.studies.jobs import make_clips
from app.workflows.scoring import score_new_study, score_waiting_studies

JOB_KINDS = {
    job.kind: job
    for job in (
        check_upload,
        import_upload,
        clear_cache,
        run_experiment.followed_by(score_waiting_studies),
        make_clips.followed_by(score_new_study),
        score_clips,
        classify_later,
    )
}
