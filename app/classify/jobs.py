"""Classifying long audio in the worker."""

import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.classify.answering import QUEUED_SECONDS, ClassifyOptions, answer
from app.experiments.orm import Experiment, StoredModel
from app.platform import storage
from app.platform.database import now
from app.platform.jobs.orm import Job
from app.platform.jobs.service import JobContext, job_kind
from app.platform.settings import Settings

KEPT_FOR = timedelta(days=1)


@job_kind("classify")
def classify_later(work: JobContext, folder: str) -> dict[str, Any]:
    path = work.settings.data_dir / folder
    try:
        options = ClassifyOptions(**json.loads((path / "question.json").read_bytes()))
        if model := work.db.get(StoredModel, options.model_id):  # An erasure may have moved it.
            options = replace(options, model_file=model.file)
        work.db.commit()
        work.progress("Classifying", 0.0)
        reply = answer(work.settings, options, path / "audio", QUEUED_SECONDS)
        # If the model has moved or gone since, a neighbour may have been erased.
        current = work.db.scalar(select(StoredModel.file).filter_by(id=options.model_id))
        return reply if current == options.model_file else reply | {"map": None}
    finally:
        storage.remove(work.settings, folder)


def forget_neighbours(db: Session, experiments: Iterable[Experiment]) -> None:
    """Take the map out of these models' answers, when a speaker is erased. The caller commits."""
    owners = StoredModel.experiment_id.in_([experiment.id for experiment in experiments])
    models = set(db.scalars(select(StoredModel.id).where(owners)))
    for job in db.scalars(select(Job).filter_by(kind=classify_later.kind, state="done")).all():
        if job.result and job.result["model"] in models:
            job.result = job.result | {"map": None}


def forget_finished(db: Session, settings: Settings) -> None:
    """Remove answers that are a day old, and any upload that a killed worker left."""
    ended = select(Job).where(Job.kind == classify_later.kind, Job.finished_at.is_not(None))
    for job in db.scalars(ended.where(Job.state != "done")):
        storage.remove(settings, job.arguments["folder"])
    if old := db.scalars(ended.where(Job.finished_at < now() - KEPT_FOR)).all():
        db.execute(delete(Job).where(Job.id.in_([job.id for job in old])))
        db.commit()
