"""Starting experiments, and finding their results."""

from pathlib import Path

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, selectinload

from app.corpora.orm import StoredCorpus
from app.corpora.service import as_corpus
from app.experiments.jobs import read_recipe, run_experiment
from app.experiments.orm import MODEL_ONLY, OWN_RECIPE, Experiment
from app.platform import storage
from app.platform.database import lock
from app.platform.display_names import MAX_LENGTH, tidy_name
from app.platform.jobs.service import cancel
from app.platform.refusals import ConflictError
from app.platform.settings import Settings
from engine.experiments.folder import RESULTS_FILE, DamagedResultsError, read_results
from engine.experiments.results import Results


def start(
    db: Session,
    corpus: StoredCorpus,
    recipe: str,
    *,
    recipe_text: str = "",
    scale_to_fit: bool = False,
    name: str = "",
    seed: int = 0,
) -> Experiment:
    """`recipe` names a built-in recipe, unless there is a `recipe_text`."""
    from engine.training.feasibility import check_recipe
    from engine.training.recipe_keys import as_toml

    text = recipe_text.strip() or None
    recipe = OWN_RECIPE if text else recipe.strip().lower()
    chosen = read_recipe(recipe, text)
    if scale_to_fit and not chosen.protocol.scale_to_fit:
        chosen = chosen.scaling_to_fit()
        text = as_toml(chosen.source)
    check_recipe(as_corpus(db, corpus, db.info["settings"]), chosen, seed=seed)
    experiment = Experiment(
        corpus=corpus,
        name=tidy_name(name.strip() or f"{recipe} on {corpus.name}"[:MAX_LENGTH], "the experiment"),
        recipe=recipe,
        recipe_text=text,
        seed=seed,
    )
    db.add(experiment)
    db.flush()
    experiment.job = run_experiment.enqueue(db, experiment_id=experiment.id)
    db.commit()
    return experiment


def stop(db: Session, experiment: Experiment) -> None:
    cancel(db, experiment.job)
    db.commit()


def restart(db: Session, experiment: Experiment) -> None:
    """Queue an experiment again if it failed or was cancelled."""
    lock(db, experiment)
    if experiment.folder is None and not experiment.job.active:
        experiment.job = run_experiment.enqueue(db, experiment_id=experiment.id)
    db.commit()


def delete(db: Session, settings: Settings, experiment: Experiment) -> None:
    cancel(db, experiment.job)
    lock(db, experiment)
    db.delete(experiment)
    storage.commit_and_remove(db, settings, [experiment.folder])


def listed() -> Select[Experiment]:
    """A query for every experiment that lists show."""
    return select(Experiment).where(~MODEL_ONLY).options(selectinload(Experiment.model))


def imports_with_models(db: Session) -> list[Experiment]:
    """The imported experiments and models that can score a study's clips, the newest first."""
    query = select(Experiment).filter_by(corpus_id=None).order_by(Experiment.id.desc())
    return [row for row in db.scalars(query) if not row.headline or row.headline["models"]]


def finished(db: Session, corpus_id: int | None = None) -> list[Experiment]:
    """The experiments that have results, the newest first: a corpus's, or by default all."""
    query = select(Experiment).where(Experiment.folder.is_not(None)).order_by(Experiment.id.desc())
    return list(db.scalars(query if corpus_id is None else query.filter_by(corpus_id=corpus_id)))


def able_to_score(db: Session, corpus_id: int) -> list[Experiment]:
    """What can score the clips of a study of this corpus: its own experiments, then imports."""
    return [*finished(db, corpus_id), *imports_with_models(db)]


def folder_of(experiment: Experiment, settings: Settings) -> Path:
    if experiment.folder is None:
        raise ConflictError(f"The experiment has no results. Its state is: {experiment.job.state}.")
    return settings.data_dir / experiment.folder


def results_file(experiment: Experiment, settings: Settings) -> Path:
    if experiment.model_only:
        raise ConflictError("This is an imported model, which has no results.")
    return folder_of(experiment, settings) / RESULTS_FILE


def results_of(experiment: Experiment, settings: Settings) -> Results:
    return results_in(results_file(experiment, settings), experiment.id)


def results_in(file: Path, number: int) -> Results:
    """Read the results file of the experiment with this number."""
    try:
        return read_results(file.parent)
    except DamagedResultsError:
        raise ConflictError(
            f"The results of experiment {number} are missing or damaged. Restore a backup, "
            "or delete the experiment and run it again."
        ) from None
