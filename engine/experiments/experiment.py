"""An experiment: a recipe tested on a corpus, leaving its results and each fold's model."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from engine.compute.device import one_blas_thread
from engine.compute.runtime import Runtime
from engine.core.progress import Progress, no_progress, part_of
from engine.corpus.recording import Corpus
from engine.experiments import results as tables
from engine.experiments.crossvalidation import CrossValidation, cross_validate, plan
from engine.systems.checkpoints import resumable
from engine.systems.protocol import Workspace
from engine.training.model import Model
from engine.training.preparation import TEXT
from engine.training.recipe import Recipe
from engine.training.trainer import Trainer

_MODELS = "models"


def evaluate(
    corpus: Corpus,
    recipe: Recipe,
    *,
    seed: int,
    out: Path,
    runtime: Runtime,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Write results.json, scores.csv and the folds' models. A failure leaves `out` as it was.

    Those of a sweep are its first run's, so that the test folds choose nothing.
    """
    out.mkdir(parents=True, exist_ok=True)
    runs = recipe.sweep or (recipe,)
    with (
        one_blas_thread(),
        resumable(runtime.cache) as checkpoints,
        TemporaryDirectory(prefix=".", dir=out) as scratch,
    ):
        plans = plan(corpus, recipe, seed, runtime, checkpoints, part_of(progress, 0, 4))

        def training(stage: str, share: float) -> None:
            progress(stage, (1 + 3 * share) / 4)

        def step(k: int) -> Progress:
            name = f"Run {k + 1} of {len(runs)}: " if recipe.sweep else ""
            return part_of(training, k, len(runs), name)

        results, run = _run(plans[0], step(0), Path(scratch))
        if recipe.sweep:
            each = [results, *(_run(plans[k], step(k), None)[0] for k in range(1, len(runs)))]
            results["sweep"] = tables.sweep_table([one.swept for one in runs], each)
            results["notes"].append("Outside the sweep's own table, all is from its first run.")
        results = tables.write(results, run.whole, Path(scratch))
        _move(Path(scratch), out)
    return results


def fold_models(out: Path) -> list[Path]:
    return sorted((out / _MODELS).glob("fold-[0-9]*.safetensors"))


def held_out_models(out: Path) -> dict[str, Path]:
    """For each tested speaker, the model that never heard them."""
    models = tables.read(out)["models"]
    return {name: out / model["file"] for model in models for name in model["speakers"]}


def _move(scratch: Path, out: Path) -> None:
    """Take the place of an earlier experiment, with results.json last."""
    if (out / tables.RESULTS).exists():
        for path in (out / tables.RESULTS, *fold_models(out)):
            path.unlink()
    (out / _MODELS).mkdir(exist_ok=True)
    for path in (*fold_models(scratch), scratch / tables.SCORES, scratch / tables.RESULTS):
        path.replace(out / path.relative_to(scratch))


def _run(
    trainers: list[Trainer], progress: Progress, folder: Path | None
) -> tuple[dict[str, Any], CrossValidation]:
    corpus, recipe, seed = trainers[0].corpus, trainers[0].recipe, trainers[0].seed
    device = trainers[0].work.device
    models: list[dict[str, Any]] = []
    latest: list[Model] = []

    def keep(model: Model, fold: int, unheard: Sequence[str]) -> None:
        latest[:] = [model]
        if folder:
            second_half = any(other["fold"] == fold for other in models)
            name = f"{_MODELS}/fold-{fold}{'b' if second_half else ''}.safetensors"
            model.save(folder / name)
            models.append({"fold": fold, "file": name, "speakers": list(unheard)})

    run = cross_validate(trainers, progress, keep)
    progress("Measuring", 1.0)
    results = tables.describe(corpus, latest[0], run.whole, run.cuts, seed)
    results["explanations"] = run.explainer.to_json(Workspace(device))
    results["notes"] += run.prepared.notes
    if recipe.protocol.control and not results["control"]:
        results["notes"].append("The recordings hold too little silence for the silence control.")
    if TEXT in run.prepared.systems and not results["text_control"]:
        results["notes"].append("Too few speakers of some label have text for the text control.")
    results["protocol"] = tables.describe_protocol(recipe, run.partitions)
    results["models"] = models
    return results, run
