"""Run an experiment: cross-validate a recipe on a corpus, and keep the results and fold models."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from engine.analysis.features import spoken_seconds
from engine.analysis.speech import Speech
from engine.compute.device import one_blas_thread
from engine.compute.runtime import Runtime
from engine.core.arrays import Array
from engine.core.progress import Progress, between, fold_of, no_progress, part_of
from engine.corpus.recording import Corpus
from engine.experiments.conditions import ConditionTests
from engine.experiments.folder import (
    MODELS_FOLDER,
    RESULTS_FILE,
    SCORES_FILE,
    fold_models,
    write_evaluation,
)
from engine.experiments.measuring import describe_protocol, measure, tabulate_sweep
from engine.experiments.ngram_dimensions import DimensionCounter
from engine.experiments.results import Evaluation, FoldModel, LeftOutLabel
from engine.experiments.tested import Explainer, ScoredTestSet
from engine.experiments.unfamiliar import leave_each_label_out, summarise_familiarity
from engine.systems.checkpoints import Checkpoints, resumable
from engine.training.model import raw_scores
from engine.training.preparation import SILENCE, TEXT, prepare
from engine.training.recipe import Recipe
from engine.training.speaker_profiles import Profiler
from engine.training.trainer import FoldTrainer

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

    steps, overall = 1 + sum(not condition.is_clear for condition in recipe.conditions), progress
    progress = part_of(overall, 0, steps)
    after_preparation = between(progress, 0.25, 1)

    def progress_of(run: int) -> Progress:
        name = f"Run {run + 1} of {len(runs)}: " if recipe.sweep else ""
        return part_of(after_preparation, run, len(runs), name)

    with (
        one_blas_thread(),
        resumable(runtime.cache) as checkpoints,
        _staging(out) if out else nullcontext() as folder,
    ):
        plans = _plan(corpus, recipe, seed, runtime, checkpoints, part_of(progress, 0, 4))
        first_run, left_out = progress_of(0), {}
        if recipe.protocol.leave_labels_out:
            left_out = leave_each_label_out(plans[0], part_of(first_run, 0, 2))
            first_run = part_of(first_run, 1, 2)
        models_folder = folder if keep_models else None
        tests = ConditionTests(plans[0])
        results, scores = _cross_validate(plans[0], first_run, left_out, models_folder, tests)
        sweep, notes = None, list(results.notes)
        if recipe.sweep:
            later = (
                _cross_validate(plans[k], progress_of(k), {}, described=False)
                for k in range(1, len(runs))
            )
            sweep = tabulate_sweep(runs, [results, *(run.results for run in later)])
            notes.append(_SWEEP_NOTE)
        if custom:
            notes.append(_CUSTOM_NOTE.format(custom))
        additions = {"sweep": sweep, "notes": notes} | tests.finish(results, overall, steps)
        evaluation = Evaluation(results.model_copy(update=additions), scores)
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


def _plan(
    corpus: Corpus,
    recipe: Recipe,
    seed: int,
    runtime: Runtime,
    checkpoints: Checkpoints,
    progress: Progress,
) -> list[list[FoldTrainer]]:
    """Check the sizes and fill the cache, and return a trainer for each run and partition."""
    prepared_runs = prepare(corpus, recipe, seed, runtime, progress, testing=True)
    return [
        [FoldTrainer(corpus, prepared.recipe, prepared, fold, seed, checkpoints) for fold in folds]
        for prepared, folds in prepared_runs
    ]


def _cross_validate(
    trainers: list[FoldTrainer],
    progress: Progress,
    left_out: dict[str, LeftOutLabel],
    folder: Path | None = None,
    conditions: ConditionTests | None = None,
    *,
    described: bool = True,
) -> Evaluation:
    """Test each fold's model on its held-out speakers, and save it in `folder` if there is one.

    This empties `trainers`, so that each fold's memory is freed when the fold is done. Only
    with `described` do the results have a map and explanations.
    """
    corpus, recipe, prepared = trainers[0].corpus, trainers[0].recipe, trainers[0].prepared
    partitions = [trainer.partition for trainer in trainers]
    whole, explainer = ScoredTestSet(corpus.labels), Explainer(corpus.labels)
    cuts = {seconds: ScoredTestSet(corpus.labels) for seconds in prepared.cuts}
    saved: list[FoldModel] = []
    familiarity: list[Array] = []
    dimensions = DimensionCounter()
    test_speech: list[Speech] = []
    for fold in range(1, len(partitions) + 1):
        trainer = trainers.pop(0)
        step = fold_of(progress, fold - 1, len(partitions), f"Fold {fold} of {len(partitions)}: ")
        for half, (model, scorers, test, unheard) in enumerate(trainer.fit_models(step)):
            step("Testing", 1.0)
            uncut = [prepared.whole[r] for r in test]
            test_speech += uncut
            test_sets = [(whole, uncut)] + [
                (tested, [cut for r in test for cut in prepared.cuts[seconds][r]])
                for seconds, tested in cuts.items()
            ]
            for tested, speech in test_sets:
                if speech:
                    raw = raw_scores(scorers, speech, prepared.scheduler)
                    seconds = spoken_seconds(speech, prepared.scheduler)
                    tested.add(speech, fold, scored := model.back_end.apply(raw, seconds))
                    if tested is whole:
                        familiarity.append(model.familiarity_of(speech, scored, prepared.scheduler))
            explainer.add(model.scorers, uncut, prepared.scheduler)
            dimensions.add(model.scorers, fold)
            if conditions:
                conditions.add_clear_model(model, test, fold, prepared.scheduler, step)
            if folder:
                file = f"{MODELS_FOLDER}/fold-{fold}{'b' if half else ''}.safetensors"
                model.save(folder / file)
                saved.append(FoldModel(fold=fold, file=file, speakers=list(unheard)))
        if trainers:
            del model, scorers  # The scheduler keeps their statistics for as long as they live.

    progress("Measuring", 1.0)
    profiles, scheduler = None, prepared.scheduler
    if described:  # A profile uses no label, so one space serves all the folds.
        profiler = Profiler.fit(
            prepared.whole.values(), model.scorers.values(), scheduler, trainer.seed
        )
        profiles = profiler.of(test_speech, scheduler)
    notes = list(prepared.notes)
    if recipe.protocol.control and SILENCE not in whole.scores:
        notes.append("The recordings hold too little silence for the silence control.")
    if TEXT in prepared.systems and TEXT not in whole.scores:
        notes.append("Too few speakers of some label have text for the text control.")
    results, scores = measure(
        corpus,
        model,
        whole,
        cuts,
        seed=trainer.seed,
        protocol=describe_protocol(recipe, partitions),
        notes=notes,
        profiles=profiles,
        explanations=explainer.to_json(scheduler) if described else None,
    )
    results = results.model_copy(update={"ngram_dimensions": dimensions.by_system()})
    flagged = summarise_familiarity(np.concatenate(familiarity), left_out)
    return Evaluation(results.model_copy(update={"models": saved, "familiarity": flagged}), scores)
