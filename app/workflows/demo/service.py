"""Sets up the demo's corpus, experiment and study, skipping any that an earlier run finished."""

from pathlib import Path
from time import sleep

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from app.comparison.jobs import begin_scoring
from app.corpora.importing import import_corpus
from app.corpora.orm import StoredCorpus
from app.experiments import service as experiments
from app.experiments.models import service as models
from app.experiments.orm import Experiment
from app.platform.database import Database
from app.platform.display_names import MAX_LENGTH, corpus_name
from app.platform.jobs import running
from app.platform.jobs.orm import Job
from app.platform.settings import DEMO_CORPUS, Settings
from app.studies import service as studies
from app.studies.design.files import demo_design
from app.studies.orm import Study
from app.workflows import scoring
from app.workflows.jobs import JOB_KINDS
from engine.core.errors import IsoglossError
from engine.core.progress import Progress
from engine.corpus.check import load_corpus

RECIPE = "quick"
FULLER_RECIPE = """\
base = "classic"
systems = ["gmm-ubm", "gmm-svm"]
optional = ["accdist-svm"]
"""
"""Two language-ID systems and ACCDIST, which take too long to wait for."""


def ensure_corpus(
    db: Session, settings: Settings, manifest: Path | None, progress: Progress
) -> StoredCorpus:
    manifest = manifest or DEMO_CORPUS
    corpus = load_corpus(manifest, cache=settings.cache_dir, progress=progress)
    if stored := db.scalar(select(StoredCorpus).filter_by(digest=corpus.digest).limit(1)):
        return stored
    name = "Synthetic accents" if manifest.resolve() == DEMO_CORPUS else corpus_name(manifest)
    return import_corpus(db, settings, corpus, name, progress=progress)


def ensure_experiment(
    database: Database, db: Session, corpus: StoredCorpus, progress: Progress
) -> Experiment:
    query = select(Experiment).filter_by(corpus_id=corpus.id, name=_experiment_name(corpus))
    experiment = db.scalar(query.order_by(Experiment.id).limit(1))
    if experiment is None:
        experiment = experiments.start(db, corpus, RECIPE, name=_experiment_name(corpus))
    elif experiment.folder:
        return experiment
    running.fail_abandoned(database)
    experiments.restart(db, experiment)
    _run_to_end(database, db, experiment.job, progress)
    db.refresh(experiment)
    return experiment


def publish(db: Session, experiment: Experiment) -> None:
    """Make the demo's model the default, unless that would displace one that a researcher chose."""
    model = experiment.model
    default = models.default(db)
    displaced = [default] if default else models.published(db)
    sources = [db.get_one(Experiment, other.experiment_id) for other in displaced]
    if model and all(e.corpus and e.name == _experiment_name(e.corpus) for e in sources):
        models.set_published(db, model, True)


def ensure_study(
    database: Database, db: Session, experiment: Experiment, progress: Progress
) -> Study:
    design, settings = demo_design(), database.settings
    query = (
        select(Study)
        .filter_by(title=design.title)
        .where(Study.experiment_id.in_(_demo_ids(experiment)))
    )
    study = db.scalar(query.where(Study.status != "closed").order_by(Study.id).limit(1))
    assert experiment.corpus
    study = study or studies.create(db, settings, experiment.corpus, design, experiment)
    if study.status == "draft":
        scoring.open_study(db, settings, study, progress)
    if study.experiment_id == experiment.id:
        job = begin_scoring(db, study, experiment).job
        db.commit()
        _run_to_end(database, db, job, progress)
    return study


def queue_fuller_experiment(db: Session, study: Study) -> Experiment | None:
    """The worker runs it, and its systems then take over the study's comparison.

    None if the corpus is too small for it.
    """
    name = _fuller_name(study.corpus)
    experiment = db.scalar(
        select(Experiment).filter_by(corpus_id=study.corpus_id, name=name).limit(1)
    )
    try:
        experiment = experiment or experiments.start(
            db, study.corpus, "", recipe_text=FULLER_RECIPE, name=name
        )
    except IsoglossError:
        return None
    study.experiment_id = experiment.id
    experiments.restart(db, experiment)
    if experiment.folder:
        begin_scoring(db, study, experiment)
    db.commit()
    return experiment


def _demo_ids(experiment: Experiment) -> Select[int]:
    assert experiment.corpus
    names = experiment.name, _fuller_name(experiment.corpus)
    return (
        select(Experiment.id)
        .filter_by(corpus_id=experiment.corpus_id)
        .where(Experiment.name.in_(names))
    )


def _fuller_name(corpus: StoredCorpus) -> str:
    return f"Demo with ACCDIST on {corpus.name}"[:MAX_LENGTH].strip()


def _experiment_name(corpus: StoredCorpus) -> str:
    return f"Demo on {corpus.name}"[:MAX_LENGTH].strip()


def _run_to_end(database: Database, db: Session, job: Job, progress: Progress) -> None:
    """Run the job in this process, or wait for it if another server's worker has taken it."""
    while job.active:
        running.run(database, JOB_KINDS, job.id, progress)
        running.fail_abandoned(database)
        db.refresh(job)
        if job.active:
            progress(job.stage, job.share)
            sleep(0.5)
    if job.state != "done":
        raise IsoglossError(job.error or "The demo's work was cancelled.")
