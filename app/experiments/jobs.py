"""The job that runs an experiment: cross-validate, then train on all but any test split."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from app.corpora.service import as_corpus
from app.experiments.orm import FINAL_MODEL, Experiment, StoredModel
from app.platform import storage
from app.platform.database import find
from app.platform.jobs.service import JobContext, job_kind
from engine.core.errors import IsoglossError
from engine.core.progress import between
from engine.experiments.results import Results
from engine.scoring.performance import HEADLINE_MEASURES

if TYPE_CHECKING:
    from engine.training.model import Model
    from engine.training.recipe import Recipe


def read_recipe(name: str, text: str | None) -> "Recipe":
    """Read a typed or built-in recipe, refusing one that names files or models of its own."""
    from engine.training.recipe import BUILT_IN, EXAMPLES, load_recipe, parse_recipe

    if text is not None:
        recipe = parse_recipe(text, name)
        for run in recipe.sweep or (recipe,):
            for system in run.systems.values():
                if sources := system.outside_sources():
                    raise IsoglossError(
                        f"The recipe names files or models of its own ({', '.join(sources)}). "
                        "Only the command line runs such a recipe: use `isogloss evaluate`."
                    )
        return recipe
    if name not in BUILT_IN + EXAMPLES:
        raise IsoglossError(f"There is no recipe {name!r}. Choose from {', '.join(BUILT_IN)}.")
    return load_recipe(name)


@job_kind("experiment", lane="long")
def run_experiment(
    work: JobContext, experiment_id: int, then: Callable[[Session, Experiment], None]
) -> None:
    from engine.experiments.experiment import evaluate
    from engine.training.feasibility import check_recipe
    from engine.training.trainer import train

    db, settings = work.db, work.settings
    experiment = find(db, Experiment, experiment_id)
    assert experiment.corpus, "an imported experiment is never run"
    corpus = as_corpus(db, experiment.corpus, settings)
    db.commit()
    recipe, seed = read_recipe(experiment.recipe, experiment.recipe_text), experiment.seed
    check_recipe(corpus, recipe, seed=seed)
    runtime = settings.runtime()
    first_four_fifths = between(work.progress, 0, 0.8)
    last_fifth = between(work.progress, 0.8, 1, "Final model: ")

    with storage.new_folder(settings, "experiments") as folder:
        results, _ = evaluate(
            corpus, recipe, seed=seed, out=folder, runtime=runtime, progress=first_four_fifths
        )
        model = train(corpus, recipe, seed=seed, runtime=runtime, progress=last_fifth)
        model.save(folder / FINAL_MODEL)
        storage.sync_folder(folder)
        work.progress("Saving the results", 1.0)

        work.finish()
        store_results(experiment, results, storage.relative_path(settings, folder))
        store_model(db, experiment, model)
        then(db, experiment)
        db.commit()


def store_results(experiment: Experiment, results: Results, folder: str) -> None:
    measures = results.best_system.model_dump(include={*HEADLINE_MEASURES, "intervals"})
    experiment.folder = folder
    experiment.headline = {"best": results.best, "models": len(results.models)} | measures


def store_model(db: Session, experiment: Experiment, model: "Model") -> None:
    """Add the row of the final model, which is already in the experiment's folder."""
    stored = StoredModel(
        experiment_id=experiment.id,
        name=experiment.name,
        file=f"{experiment.folder}/{FINAL_MODEL}",
        labels=list(model.labels),
        best=model.best,
        synthetic=model.synthetic,
    )
    db.add(stored)
