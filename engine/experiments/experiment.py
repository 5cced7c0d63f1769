"""Run an experiment: cross-validate a recipe on a corpus, and keep the results and fold models."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.compute.device import one_blas_thread
from engine.compute.runtime import Runtime
from engine.core.progress import Progress, no_progress, part_of
from engine.corpus.recording import Corpus
from engine.experiments.crossvalidation import cross_validate, plan
from engine.experiments.folder import (
    MODELS_FOLDER,
    RESULTS_FILE,
    SCORES_FILE,
    fold_models,
    write_evaluation,
)
from engine.experiments.measuring import tabulate_sweep
from engine.experiments.results import Evaluation
from engine.systems.checkpoints import resumable
from engine.training.recipe import Recipe

_SWEEP_NOTE = "Outside the sweep's own table, every figure is from its first run."
_CUSTOM_NOTE = "No fold models were kept, because a model file cannot hold a user's own system: {}."


def evaluate(
    corpus: Corpus,
    recipe: Recipe,
    *,
    seed: int,
    runtime: Runtime,
    out: Path | None = None,
    keep_models: bool = True,
    progress: Progress = no_progress,
) -> Evaluation:
    """With `out`, write results.json, scores.csv and the fold models. A failure changes none.

    A sweep's scores and models are its first run's, so that the test folds choose nothing.
    """
    runs = recipe.sweep or (recipe,)
    custom = ", ".join(name for name, system in recipe.systems.items() if system.custom)
    keep_models = keep_models and not custom

    def after_preparation(stage: str, share: float) -> None:
        progress(stage, (1 + 3 * share) / 4)

    def progress_of(run: int) -> Progress:
        name = f"Run {run + 1} of {len(runs)}: " if recipe.sweep else ""
        return part_of(after_preparation, run, len(runs), name)

    with (
        one_blas_thread(),
        resumable(runtime.cache) as checkpoints,
        _staging(out) if out else nullcontext() as folder,
    ):
        plans = plan(corpus, recipe, seed, runtime, checkpoints, part_of(progress, 0, 4))
        results, scores = cross_validate(plans[0], progress_of(0), folder if keep_models else None)
        if recipe.sweep:
            later = [cross_validate(plans[k], progress_of(k)).results for k in range(1, len(runs))]
            sweep, notes = tabulate_sweep(runs, [results, *later]), [*results.notes, _SWEEP_NOTE]
            results = results.model_copy(update={"sweep": sweep, "notes": notes})
        if custom:
            notes = [*results.notes, _CUSTOM_NOTE.format(custom)]
            results = results.model_copy(update={"notes": notes})
        evaluation = Evaluation(results, scores)
        if folder:
            write_evaluation(evaluation, folder)
    return evaluation


@contextmanager
def _staging(out: Path) -> Iterator[Path]:
    """A temporary folder whose files then replace any experiment in `out`, results.json last."""
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=out) as name:
        yield (staged := Path(name))
        if (out / RESULTS_FILE).exists():
            for path in (out / RESULTS_FILE, *fold_models(out)):
                path.unlink()
        (out / MODELS_FOLDER).mkdir(exist_ok=True)
        for path in (*fold_models(staged), staged / SCORES_FILE, staged / RESULTS_FILE):
            path.replace(out / path.relative_to(staged))
