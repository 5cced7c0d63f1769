"""Train and test one recipe on each partition in turn."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from engine.analysis.features import spoken_seconds
from engine.compute.runtime import Runtime
from engine.core.progress import Progress, part_of
from engine.corpus.folds import assign_folds
from engine.corpus.recording import Corpus, Recording
from engine.experiments.explanations import Explainer
from engine.experiments.folder import MODELS_FOLDER
from engine.experiments.measuring import describe_protocol, measure
from engine.experiments.results import Evaluation, FoldModel
from engine.experiments.tested import ScoredTestSet
from engine.systems.checkpoints import Checkpoints
from engine.systems.protocol import Scorer
from engine.training.model import Model, raw_scores
from engine.training.preparation import SILENCE, TEXT, prepare
from engine.training.recipe import Recipe
from engine.training.trainer import FoldTrainer


def plan(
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
        [FoldTrainer(corpus, run, prepared, fold, seed, checkpoints) for fold in folds]
        for run, (prepared, folds) in zip(recipe.sweep or (recipe,), prepared_runs, strict=True)
    ]


def cross_validate(
    trainers: list[FoldTrainer], progress: Progress, folder: Path | None = None
) -> Evaluation:
    """Test each fold's model on its held-out speakers, and save it in `folder` if there is one.

    This empties `trainers`, so that each fold's memory is freed when the fold is done.
    """
    corpus, recipe, prepared = trainers[0].corpus, trainers[0].recipe, trainers[0].prepared
    partitions = [trainer.partition for trainer in trainers]
    whole, explainer = ScoredTestSet(corpus.labels), Explainer(corpus.labels)
    cuts = {seconds: ScoredTestSet(corpus.labels) for seconds in prepared.cuts}
    saved: list[FoldModel] = []
    for fold in range(1, len(partitions) + 1):
        trainer = trainers.pop(0)
        step = part_of(progress, fold - 1, len(partitions), f"Fold {fold} of {len(partitions)}: ")
        for half, (model, scorers, test, unheard) in enumerate(_fit_models(trainer, step)):
            uncut = [prepared.whole[r] for r in test]
            test_sets = [(whole, uncut)] + [
                (tested, [cut for r in test for cut in prepared.cuts[seconds][r]])
                for seconds, tested in cuts.items()
            ]
            for tested, speech in test_sets:
                if speech:
                    raw = raw_scores(scorers, speech, prepared.scheduler)
                    seconds = spoken_seconds(speech, prepared.scheduler)
                    tested.add(speech, fold, model.back_end.apply(raw, seconds))
            explainer.add(model.scorers, uncut, prepared.scheduler)
            if folder:
                file = f"{MODELS_FOLDER}/fold-{fold}{'b' if half else ''}.safetensors"
                model.save(folder / file)
                saved.append(FoldModel(fold=fold, file=file, speakers=list(unheard)))
        if trainers:
            del model, scorers  # The scheduler keeps their statistics for as long as they live.

    progress("Measuring", 1.0)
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
        explanations=explainer.to_json(prepared.scheduler),
    )
    return Evaluation(results.model_copy(update={"models": saved}), scores)


def _fit_models(
    trainer: FoldTrainer, progress: Progress
) -> Iterator[tuple[Model, dict[str, Scorer], Sequence[Recording], Sequence[str]]]:
    """Yield a model, its scorers and controls, its test recordings and its held-out speakers.

    The thesis's protocol gives two models, each calibrated on the other's half of the test set.
    """
    partition = trainer.partition
    if not trainer.recipe.protocol.on_halves(partition):
        scorers, held_out = trainer.fit_and_hold_out(progress)
        yield trainer.model(scorers, held_out), scorers, partition.test, partition.held_out_speakers
        return
    scorers = trainer.fit(partition.train, progress)
    halves = assign_folds(partition.test, 2, trainer.seed)
    for half in (0, 1):
        calibration = [r for r in partition.test if halves[r.speaker] != half]
        test = [r for r in partition.test if halves[r.speaker] == half]
        unheard = [name for name in partition.held_out_speakers if halves.get(name, 0) == half]
        yield trainer.model(scorers, trainer.hold_out(scorers, calibration)), scorers, test, unheard
