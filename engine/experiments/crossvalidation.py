"""Training and testing one recipe on each partition in turn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from engine.compute.runtime import Runtime
from engine.core.progress import Progress, part_of
from engine.corpus.folds import assign_folds
from engine.corpus.recording import Corpus, Recording
from engine.experiments.explanations import Explainer
from engine.experiments.outcome import Outcome
from engine.systems.checkpoints import Checkpoints
from engine.systems.protocol import Scorer, Workspace
from engine.training.model import Model, raw_scores, spoken_seconds
from engine.training.partitions import Partition
from engine.training.preparation import Prepared, prepare
from engine.training.recipe import Recipe
from engine.training.trainer import Trainer

Keep = Callable[[Model, int, Sequence[str]], None]
"""Takes each model, its fold, and the speakers whom it never heard."""


@dataclass(eq=False)
class CrossValidation:
    partitions: list[Partition]
    prepared: Prepared
    whole: Outcome
    cuts: dict[float, Outcome]
    explainer: Explainer


def plan(
    corpus: Corpus,
    recipe: Recipe,
    seed: int,
    runtime: Runtime,
    checkpoints: Checkpoints,
    progress: Progress,
) -> list[list[Trainer]]:
    """For each run, a trainer for each partition, with the sizes checked and the cache filled."""
    prepared_runs = prepare(corpus, recipe, seed, runtime, progress, testing=True)
    return [
        [
            Trainer(
                corpus=corpus,
                recipe=run,
                prepared=prepared,
                partition=partition,
                seed=seed,
                work=Workspace(runtime.device),
                checkpoints=checkpoints,
            )
            for partition in folds
        ]
        for run, (prepared, folds) in zip(recipe.sweep or (recipe,), prepared_runs, strict=True)
    ]


def cross_validate(trainers: list[Trainer], progress: Progress, keep: Keep) -> CrossValidation:
    """This empties `trainers`, so that each fold's workspace goes when the fold is done."""
    corpus, prepared = trainers[0].corpus, trainers[0].prepared
    folds = [trainer.partition for trainer in trainers]
    cuts = {seconds: Outcome(corpus.labels) for seconds in prepared.cuts}
    run = CrossValidation(folds, prepared, Outcome(corpus.labels), cuts, Explainer(corpus.labels))
    for fold in range(1, len(folds) + 1):
        trainer = trainers.pop(0)
        own_progress = part_of(progress, fold - 1, len(folds), f"Fold {fold} of {len(folds)}: ")
        for model, scorers, test, unheard in _models(trainer, own_progress):
            _test(run, fold, model, scorers, test, trainer.work)
            keep(model, fold, unheard)
    return run


def _models(
    trainer: Trainer, progress: Progress
) -> Iterator[tuple[Model, dict[str, Scorer], Sequence[Recording], Sequence[str]]]:
    """One model, or for the thesis's protocol two, each calibrated on the other's test half."""
    partition = trainer.partition
    if not trainer.recipe.protocol.on_halves(partition):
        scorers, held_out = trainer.fit_and_hold_out(progress)
        yield trainer.model(scorers, held_out), scorers, partition.test, partition.unheard
        return
    scorers = trainer.fit(partition.train, progress)
    halves = assign_folds(partition.test, 2, trainer.seed)
    for half in (0, 1):
        other = [r for r in partition.test if halves[r.speaker] != half]
        own = [r for r in partition.test if halves[r.speaker] == half]
        unheard = [name for name in partition.unheard if halves.get(name, 0) == half]
        yield trainer.model(scorers, trainer.hold_out(scorers, other)), scorers, own, unheard


def _test(
    run: CrossValidation,
    fold: int,
    model: Model,
    scorers: dict[str, Scorer],
    recordings: Sequence[Recording],
    work: Workspace,
) -> None:
    whole = [run.prepared.whole[r] for r in recordings]
    jobs = [(run.whole, whole)] + [
        (outcome, [cut for r in recordings for cut in run.prepared.cuts[seconds][r]])
        for seconds, outcome in run.cuts.items()
    ]
    for outcome, speech in jobs:
        if speech:
            raw = raw_scores(scorers, speech, work)
            outcome.add(speech, fold, model.back_end.apply(raw, spoken_seconds(speech)))
    run.explainer.add(model.scorers, whole, work)
