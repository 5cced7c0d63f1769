"""Fitting a recipe's systems, and then their back end on held-out speakers."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from engine.analysis.features import spoken_seconds
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import one_blas_thread
from engine.compute.runtime import Runtime
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.fingerprints import fingerprints
from engine.core.private_paths import without_folders
from engine.core.progress import Progress, between, fold_of, no_progress, part_of
from engine.corpus.folds import assign_folds
from engine.corpus.recording import Corpus, Recording
from engine.scoring.back_end import BackEnd, has_scores
from engine.scoring.calibration import Targets
from engine.scoring.familiarity import Familiarity
from engine.systems.checkpoints import Checkpoints, resumable
from engine.systems.protocol import Scorer, System
from engine.systems.training_set import Pool, TrainingSet
from engine.training.mapping import map_held_out
from engine.training.matching import Matching, for_conditions
from engine.training.model import Model, raw_scores
from engine.training.partitions import Partition, inner_folds
from engine.training.preparation import Prepared, prepare
from engine.training.recipe import Recipe


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Speech, scored by systems that were fitted without its speakers."""

    speech: list[Speech]
    scores: dict[str, Array]
    novelty: dict[str, Array]

    @classmethod
    def join(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        """In order of the audio's hash. A model keeps these rows, and must not hint at names."""
        speech = [item for part in parts for item in part.speech]
        order = np.argsort([item.digest for item in speech], kind="stable")

        def joined(tables: Sequence[dict[str, Array]]) -> dict[str, Array]:
            return {name: np.concatenate([t[name] for t in tables])[order] for name in tables[0]}

        return cls(
            [speech[row] for row in order],
            joined([part.scores for part in parts]),
            joined([part.novelty for part in parts]),
        )


class FoldFit(NamedTuple):
    model: Model
    scorers: dict[str, Scorer]
    """The model's, and the controls'."""
    test: Sequence[Recording]
    unheard: Sequence[str]
    """The speakers whom the model never heard."""


@dataclass(frozen=True, eq=False)
class FoldTrainer:
    """Trains on one partition. Its systems and its inner folds share one pool."""

    corpus: Corpus
    recipe: Recipe
    prepared: Prepared
    partition: Partition
    seed: int
    checkpoints: Checkpoints

    @cached_property
    def _pool(self) -> Pool:
        speech = [self.prepared.whole[r] for r in self.partition.train]
        return Pool(speech, self.prepared.scheduler, self.seed % 2**32, self.checkpoints)

    def fit(self, recordings: Sequence[Recording], progress: Progress) -> dict[str, Scorer]:
        cuts = {self.prepared.whole[r]: self.prepared.short[r] for r in recordings}
        speech = [self.prepared.whole[r] for r in recordings]
        training = TrainingSet(speech=speech, labels=self.corpus.labels, pool=self._pool, cuts=cuts)
        wide = np.array([r not in self.prepared.narrow for r in recordings])
        if training.lacks_a_label(np.flatnonzero(wide)):
            wide[:] = True
        wideband = training.where(wide)
        scorers = {}
        for index, (name, system) in enumerate(self.prepared.systems.items()):
            progress(f"Training {name}", index / len(self.prepared.systems))
            try:
                scorers[name] = system.fit(wideband if name in self.prepared.widened else training)
            except IsoglossError as error:
                raise IsoglossError(f"{name}: {error}") from error
        return scorers

    def fit_and_hold_out(self, progress: Progress) -> tuple[dict[str, Scorer], HeldOut]:
        """Fit the systems, and get scores to calibrate them: of the dev split or inner folds."""
        if self.partition.has_dev:
            scorers = self.fit(self.partition.train, progress)
            return scorers, self.hold_out(scorers, self.partition.calibrate)
        folds = inner_folds(self.partition, self.recipe.protocol, self.seed)
        steps = [fold_of(progress, step, len(folds) + 1) for step in range(len(folds) + 1)]
        parts = [
            self.hold_out(self.fit(train, steps[k]), held_out)
            for k, (train, held_out) in enumerate(folds)
        ]
        return self.fit(self.partition.train, steps[-1]), HeldOut.join(parts)

    def fit_models(self, progress: Progress) -> Iterator[FoldFit]:
        """The thesis's protocol gives two models, each calibrated on the other's test speakers."""
        partition = self.partition
        if not self.recipe.protocol.on_halves(partition):
            scorers, held_out = self.fit_and_hold_out(progress)
            model = self.model(scorers, held_out)
            yield FoldFit(model, scorers, partition.test, partition.held_out_speakers)
            return
        scorers = self.fit(partition.train, progress)
        halves = assign_folds(partition.test, 2, self.seed)
        for half in (0, 1):
            calibration = [r for r in partition.test if halves[r.speaker] != half]
            test = [r for r in partition.test if halves[r.speaker] == half]
            unheard = [name for name in partition.held_out_speakers if halves.get(name, 0) == half]
            model = self.model(scorers, self.hold_out(scorers, calibration))
            yield FoldFit(model, scorers, test, unheard)

    def hold_out(self, scorers: Mapping[str, Scorer], recordings: Sequence[Recording]) -> HeldOut:
        prepared, scheduler = self.prepared, self.prepared.scheduler
        speech = [item for r in recordings for item in (prepared.whole[r], *prepared.short[r])]
        novelty = {name: scorer.novelty(speech, scheduler) for name, scorer in scorers.items()}
        return HeldOut.join([HeldOut(speech, raw_scores(scorers, speech, scheduler), novelty)])

    def model(self, scorers: Mapping[str, Scorer], held_out: HeldOut) -> Model:
        """Fit the back end. It calibrates the controls too, but the model does not hold them."""
        labels, systems = self.corpus.labels, self.prepared.systems
        recordings = [item.recording for item in held_out.speech]
        numbers = {name: n for n, name in enumerate(dict.fromkeys(r.speaker for r in recordings))}
        targets = Targets(
            np.array([labels.index(r.label) for r in recordings]),
            np.array([numbers[r.speaker] for r in recordings]),
            len(labels),
        )
        groups = self.recipe.fusions_of(systems)
        seconds = spoken_seconds(held_out.speech, self.prepared.scheduler)
        kept = [name for name in systems if name in self.recipe.systems]
        used = [*self.partition.train, *recordings]
        model = Model(
            labels=labels,
            scorers={name: scorers[name] for name in kept},
            back_end=BackEnd.fit(held_out.scores, seconds, targets, groups, self.recipe.scores),
            synthetic=self.corpus.synthetic,
            heard_audio=np.unique(fingerprints(r.digest for r in used)),
            heard_speakers=np.unique(fingerprints(r.speaker for r in used)),
            about={
                "recipe": without_folders(self.recipe.to_json()),
                "seed": self.seed,
                "versions": versions(),
                "left_out": without_folders(self.prepared.left_out),
                "notes": without_folders(self.prepared.notes),
                "wideband": any(name in self.prepared.widened for name in kept),
                "traits": {name: _traits(systems[name]) for name in kept},
            },
        )
        return _with_held_out_measures(model, held_out, seconds, targets)


def train(
    corpus: Corpus, recipe: Recipe, *, seed: int, runtime: Runtime, progress: Progress = no_progress
) -> Model:
    """Train one model to deploy, on everything but the manifest's test split."""
    with one_blas_thread(), resumable(runtime.cache) as checkpoints:
        first_half = part_of(progress, 0, 2)
        [(prepared, [fold])] = prepare(corpus, recipe, seed, runtime, first_half, testing=False)
        trainer = FoldTrainer(corpus, prepared.recipe, prepared, fold, seed, checkpoints)
        scorers, held_out = trainer.fit_and_hold_out(part_of(progress, 1, 2))
        model = trainer.model(scorers, held_out)
        progress("Mapping the speakers", 1.0)
        speakers = map_held_out(
            model, held_out.speech, held_out.scores, recipe.scores, prepared.scheduler, seed
        )
        return replace(model, map=speakers)


def train_matched(
    corpus: Corpus,
    recipe: Recipe,
    matching: Matching,
    *,
    seed: int,
    runtime: Runtime,
    progress: Progress,
) -> Iterator[tuple[FoldFit, Scheduler]]:
    """Each fold's model under a condition, and the scheduler that has its speech analysed."""
    recipe, steps = for_conditions(recipe), len(matching.partitions) + 1
    with one_blas_thread(), resumable(runtime.cache) as checkpoints:
        [(prepared, folds)] = prepare(
            corpus,
            recipe,
            seed,
            runtime,
            part_of(progress, 0, steps),
            testing=True,
            matching=matching,
        )
        training = between(progress, 1 / steps, 1)
        for index, fold in enumerate(folds):
            trainer = FoldTrainer(corpus, prepared.recipe, prepared, fold, seed, checkpoints)
            for fit in trainer.fit_models(fold_of(training, index, len(folds))):
                yield fit, prepared.scheduler


def versions() -> dict[str, Any]:
    packages = ("isogloss", "numpy", "scipy", "scikit-learn", "numba", "av")
    return {"python": platform.python_version(), **{name: version(name) for name in packages}}


def _traits(system: System) -> dict[str, bool]:
    traits = {"pretrained": system.pretrained, "text": system.text}
    return traits | {"custom": True} if system.custom else traits


def _with_held_out_measures(
    model: Model, held_out: HeldOut, seconds: Array, targets: Targets
) -> Model:
    """Add the model's accuracy, and the scale on which it measures familiarity."""
    scores = model.back_end.apply(held_out.scores, seconds)
    right = {
        name: has_scores(rows) & (rows.argmax(axis=1) == targets.truth)
        for name, rows in scores.items()
    }
    whole = has_scores(scores[model.best]) & [item.span is None for item in held_out.speech]
    # Of the systems that measure novelty, the most accurate knows the labels' speech best.
    candidates = [name for name in model.scorers if np.isfinite(held_out.novelty[name]).any()]
    system = max(candidates, key=lambda name: right[name].sum(), default=None)
    novelty = held_out.novelty[system] if system else np.full(len(seconds), np.nan)
    return replace(
        model,
        familiarity=Familiarity.fit(scores[model.best], novelty, seconds, targets.speakers),
        novelty_system=system,
        held_out_accuracy=float(right[model.best][whole].mean()) if whole.any() else None,
    )
