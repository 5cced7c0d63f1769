"""An experiment's work: cross-validate, then train a model on every speaker."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from app.corpora.service import as_corpus
from app.experiments.models.orm import StoredModel
from app.experiments.orm import Experiment
from app.platform import storage
from app.platform.database import find
from app.platform.jobs.service import JobContext, job_kind
from engine.core.errors import IsoglossError
from engine.scoring.performance import HEADLINE_MEASURES

if TYPE_CHECKING:
    from engine.training.recipe import Recipe

_EVALUATING = 0.8  # The share of the time.


def read_recipe(name: str, text: str | None) -> "Recipe":
    """Neither its name nor its text can make the server open a file or fetch a model."""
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
    corpus = as_corpus(db, experiment.corpus, settings)
    db.commit()
    recipe = read_recipe(experiment.recipe, experiment.recipe_text)
    check_recipe(corpus, recipe, seed=experiment.seed)
    runtime = settings.runtime()
    with storage.new_folder(settings, "experiments") as folder:
        results, _ = evaluate(
            corpus,
            recipe,
            seed=experiment.seed,
            out=folder,
            runtime=runtime,
            progress=lambda stage, share: work.progress(stage, share * _EVALUATING),
        )
        model = train(
            corpus,
            recipe,
            seed=experiment.seed,
            runtime=runtime,
            progress=lambda stage, share: work.progress(
                f"Final model: {stage}", _EVALUATING + share * (1 - _EVALUATING)
            ),
        )
        model.save(folder / "final.safetensors")
        storage.sync_folder(folder)
        work.progress("Saving the results", 1.0)

        work.finish()
        experiment.folder = storage.relative_path(settings, folder)
        experiment.headline = {"best": results.best} | results.best_system.model_dump(
            include={*HEADLINE_MEASURES, "intervals"}
        )
        db.add(
            StoredModel(
                experiment_id=experiment.id,
                name=experiment.name,
                file=storage.relative_path(settings, folder / "final.safetensors"),
                labels=list(model.labels),
                best=model.best,
                synthetic=corpus.synthetic,
            )
        )
        then(db, experiment)
        db.commit()
