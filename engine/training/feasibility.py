"""Checks that a recipe can run on a corpus, before the slow analysis, and advises if it cannot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.conditions.babble_voices import choose_voices
from engine.core.errors import IsoglossError
from engine.corpus.recording import Corpus, Recording
from engine.systems.protocol import SettingError, System
from engine.systems.training_set import Pool, TrainingSet
from engine.training.matching import Matching
from engine.training.partitions import (
    Partition,
    ProtocolSettings,
    for_deployment,
    inner_folds,
    partitions,
)
from engine.training.recipe import Recipe, parse_recipe
from engine.training.recipe_keys import KeyPath, as_toml, dotted
from engine.training.remedies import Fault, key_to_change, remedied, with_remedy, worst

_OFFER_OF_SCALING = (
    "To have such changes made for you, and listed with the results, add --scale-to-fit to the "
    "command, tick “Scale to fit” in the app, or set protocol.scale_to_fit = true in the recipe."
)


class NoSystemError(IsoglossError):
    """Every system of a recipe was optional, and was left out."""


def check_recipe(corpus: Corpus, recipe: Recipe, *, seed: int) -> None:
    """Raise an `IsoglossError` if `evaluate` or `train` is sure to refuse. This reads no audio."""
    feasibility = Feasibility(corpus, seed, Scheduler(), testing=True, deploying=True)
    feasibility.check(feasibility.scaled(recipe))


@dataclass(eq=False)
class _Folds:
    """The folds that one protocol gives."""

    partitions: list[Partition]
    training_sets: list[TrainingSet] = field(default_factory=list)
    """The smallest sets that systems are fitted on."""
    refusals: dict[str, str] = field(default_factory=dict)
    """By a system's repr, the message from its `require`, or an empty one."""

    def refusal(self, system: System) -> str:
        if (key := repr(system)) not in self.refusals:
            used = dict.fromkeys(r for fold in self.partitions for r in fold.recordings)
            try:
                system.require(list(used))
                self.refusals[key] = ""
            except IsoglossError as error:
                self.refusals[key] = str(error)
        return self.refusals[key]


@dataclass(eq=False)
class Feasibility:
    """Checks for cross-validation (`testing`), for training one model (`deploying`), or both."""

    corpus: Corpus
    seed: int
    scheduler: Scheduler
    testing: bool
    deploying: bool
    matching: Matching | None = None

    def __post_init__(self) -> None:
        speech_of = self.matching.speech_of if self.matching else Speech.of_recording
        self.speech = {r: speech_of(r) for r in self.corpus.recordings}
        self._folds_by_protocol: dict[str, _Folds] = {}

    def runs(self, recipe: Recipe) -> Sequence[Recipe]:
        return recipe.sweep if recipe.sweep and self.testing else (recipe,)

    def scaled(self, recipe: Recipe, *, measured: bool = False) -> Recipe:
        """The recipe with each remedy applied, if it asks for that. No score plays a part."""
        while any(run.protocol.scale_to_fit for run in self.runs(recipe)):
            faults, _ = self._examine(recipe, measured)
            if not (faults := [fault for fault in worst(faults) if fault.scalable(recipe)]):
                break
            recipe = reduce(remedied, faults, before := recipe)
            assert recipe != before, "a remedy must change the recipe"
        return recipe

    def check(self, recipe: Recipe, *, measured: bool = False) -> list[dict[str, str]]:
        """For each run, the optional systems to leave out and why. A required one is an error.

        With `measured`, frames of speech are counted. Without it, durations give an upper limit.
        """
        faults, left_out = self._examine(recipe, measured)
        if any(fault.required and fault.problem.certain for fault in faults):
            raise IsoglossError(self._advice(recipe, faults, measured))
        for run, reasons in zip(self.runs(recipe), left_out, strict=True):
            require_a_system(run, reasons)
        if self.testing and any(condition.has_babble for condition in recipe.conditions):
            tested = [r for fold in self.folds(recipe.protocol).partitions for r in fold.test]
            choose_voices(self.corpus.recordings, tested)
        return left_out

    def _advice(self, recipe: Recipe, faults: Sequence[Fault], measured: bool) -> str:
        """One change may call for another, so the changed recipe is checked in its turn."""
        source, sentences = recipe.source, dict[KeyPath, list[str]]()
        custom = [name for name, system in recipe.systems.items() if system.custom]
        scalable = all(f.scalable(recipe) for f in faults if f.required and f.problem.certain)
        while faults:
            before, explained = source, set(sentences)
            for fault in worst(faults):
                source = with_remedy(source, fault.key, fault.problem)
                if fault.key not in explained:
                    sentence = fault.problem.describe(dotted(fault.key))
                    sentences.setdefault(fault.key, []).append(sentence)
            assert source != before, "a remedy must change the recipe"
            faults, _ = self._examine(parse_recipe(as_toml(source), recipe.name, custom), measured)
        return "\n".join(
            [
                "The recipe does not fit this corpus.",
                *(sentence for group in sentences.values() for sentence in group),
                *([_OFFER_OF_SCALING] if scalable else []),
                "Saved as a TOML file, or given to the app as your own recipe, this would do:",
                as_toml(source),
            ]
        )

    def _examine(self, recipe: Recipe, measured: bool) -> tuple[list[Fault], list[dict[str, str]]]:
        """All the faults, and for each run the optional systems that cannot take part."""
        all_faults: list[Fault] = []
        left_out: list[dict[str, str]] = []
        for run in self.runs(recipe):
            left_out.append(reasons := {})
            try:
                folds = self.folds(run.protocol)
            except SettingError as error:
                key = key_to_change(error.problem, None, run)
                all_faults.append(Fault(key, error.problem, required=True))
                continue
            for name, system in run.systems.items():
                required = name not in run.optional
                if refusal := folds.refusal(system):
                    if required:
                        raise IsoglossError(f"{name}: {refusal}")
                    reasons[name] = refusal
                    continue
                problems = {
                    problem
                    for training in folds.training_sets
                    for problem in system.setting_problems(training, measured=measured)
                }
                faults = worst([Fault(key_to_change(p, name, run), p, required) for p in problems])
                all_faults += faults
                if advice := [f.problem.advice(dotted(f.key)) for f in faults if f.problem.certain]:
                    reasons[name] = " ".join(advice)
        return all_faults, left_out

    def folds(self, protocol: ProtocolSettings) -> _Folds:
        if known := self._folds_by_protocol.get(repr(protocol)):
            return known
        if self.matching:
            folds = _Folds(list(self.matching.partitions))
        else:
            folds = _Folds(partitions(self.corpus, protocol, self.seed) if self.testing else [])
        if self.deploying:
            folds.partitions.append(for_deployment(self.corpus, protocol))
        labels = self.corpus.labels
        for partition in folds.partitions:
            fitted: Sequence[Sequence[Recording]] = [partition.train]
            if not (partition.has_dev or (partition.test and protocol.on_halves(partition))):
                fitted = [train for train, _ in inner_folds(partition, protocol, self.seed)]
            pool = Pool([self.speech[r] for r in partition.train], self.scheduler)
            folds.training_sets += [
                TrainingSet(speech=[self.speech[r] for r in rows], labels=labels, pool=pool)
                for rows in fitted
            ]
        return self._folds_by_protocol.setdefault(repr(protocol), folds)


def require_a_system(recipe: Recipe, left_out: Mapping[str, str]) -> None:
    if recipe.systems.keys() <= left_out.keys():
        reasons = " ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise NoSystemError(f"None of the recipe's systems can run. {reasons}")
