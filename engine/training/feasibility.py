"""Checks that a recipe can run on a corpus, before the slow analysis, and advises if it cannot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.errors import IsoglossError
from engine.corpus.recording import Corpus, Recording
from engine.systems.protocol import System
from engine.systems.setting_problem import SettingError, SettingProblem
from engine.systems.training_set import Pool, TrainingSet
from engine.training.advice import KeyPath, as_toml, dotted, key_to_change, with_remedy
from engine.training.partitions import ProtocolSettings, for_deployment, inner_folds, partitions
from engine.training.recipe import Recipe, parse_recipe


def check_recipe(corpus: Corpus, recipe: Recipe, *, seed: int) -> None:
    """Raise an `IsoglossError` if `evaluate` or `train` is sure to refuse. This reads no audio."""
    Feasibility(corpus, seed, Scheduler(), testing=True, deploying=True).check(recipe)


@dataclass(frozen=True)
class _Fault:
    """A setting's problem, and the recipe's key that set it."""

    key: KeyPath
    problem: SettingProblem
    required: bool
    """Whether it stops the run, and not just an optional system."""


@dataclass(eq=False)
class _Folds:
    """The folds that one protocol gives."""

    recordings: tuple[Recording, ...]
    training_sets: list[TrainingSet]
    """The smallest sets that systems are fitted on."""
    refusals: dict[str, str] = field(default_factory=dict)
    """By a system's repr, the message from its `require`, or an empty one."""

    def refusal(self, system: System) -> str:
        if (key := repr(system)) not in self.refusals:
            try:
                system.require(self.recordings)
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

    def __post_init__(self) -> None:
        self.speech = {r: Speech.of_recording(r) for r in self.corpus.recordings}
        self._folds_by_protocol: dict[str, _Folds] = {}

    def runs(self, recipe: Recipe) -> Sequence[Recipe]:
        return recipe.sweep if recipe.sweep and self.testing else (recipe,)

    def check(self, recipe: Recipe, *, measured: bool = False) -> list[dict[str, str]]:
        """For each run, the optional systems to leave out and why. A required one is an error.

        With `measured`, frames of speech are counted. Without it, durations give an upper limit.
        """
        faults, left_out = self._examine(recipe, measured)
        if any(fault.required and fault.problem.certain for fault in faults):
            raise IsoglossError(self._advice(recipe, faults, measured))
        for run, reasons in zip(self.runs(recipe), left_out, strict=True):
            require_a_system(run, reasons)
        return left_out

    def _advice(self, recipe: Recipe, faults: Sequence[_Fault], measured: bool) -> str:
        """One change may call for another, so the changed recipe is checked in its turn."""
        source, sentences = recipe.source, dict[KeyPath, list[str]]()
        while faults:
            before, explained = source, set(sentences)
            for fault in _worst(faults):
                source = with_remedy(source, fault.key, fault.problem)
                if fault.key not in explained:
                    sentence = fault.problem.describe(dotted(fault.key))
                    sentences.setdefault(fault.key, []).append(sentence)
            assert source != before, "a remedy must change the recipe"
            faults, _ = self._examine(parse_recipe(as_toml(source), recipe.name), measured)
        return "\n".join(
            [
                "The recipe does not fit this corpus.",
                *(sentence for group in sentences.values() for sentence in group),
                "Saved as a TOML file, or given to the app as your own recipe, this would do:",
                as_toml(source),
            ]
        )

    def _examine(self, recipe: Recipe, measured: bool) -> tuple[list[_Fault], list[dict[str, str]]]:
        """All the faults, and for each run the optional systems that cannot take part."""
        all_faults: list[_Fault] = []
        left_out: list[dict[str, str]] = []
        for run in self.runs(recipe):
            left_out.append(reasons := {})
            try:
                folds = self._folds(run.protocol)
            except SettingError as error:
                key = key_to_change(error.problem, None, run)
                all_faults.append(_Fault(key, error.problem, required=True))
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
                faults = _worst(
                    [_Fault(key_to_change(p, name, run), p, required) for p in problems]
                )
                all_faults += faults
                if advice := [f.problem.advice(dotted(f.key)) for f in faults if f.problem.certain]:
                    reasons[name] = " ".join(advice)
        return all_faults, left_out

    def _folds(self, protocol: ProtocolSettings) -> _Folds:
        if known := self._folds_by_protocol.get(repr(protocol)):
            return known
        tested = partitions(self.corpus, protocol, self.seed) if self.testing else []
        deployed = [for_deployment(self.corpus, protocol)] if self.deploying else []
        training_sets = []
        for partition in (*tested, *deployed):
            fitted: Sequence[Sequence[Recording]] = [partition.train]
            if not (partition.has_dev or (partition.test and protocol.on_halves(partition))):
                fitted = [train for train, _ in inner_folds(partition, protocol, self.seed)]
            pool = Pool([self.speech[r] for r in partition.train], self.scheduler)
            for recordings in fitted:
                speech = [self.speech[r] for r in recordings]
                training_sets.append(
                    TrainingSet(speech=speech, labels=self.corpus.labels, pool=pool)
                )
        used = tuple(dict.fromkeys(r for p in (*tested, *deployed) for r in p.recordings))
        return self._folds_by_protocol.setdefault(repr(protocol), _Folds(used, training_sets))


def require_a_system(recipe: Recipe, left_out: Mapping[str, str]) -> None:
    if recipe.systems.keys() <= left_out.keys():
        reasons = " ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise IsoglossError(f"None of the recipe's systems can run. {reasons}")


def _worst(faults: Sequence[_Fault]) -> list[_Fault]:
    """For each value of each key, the fault that is certain and has the lowest remedy."""
    worst: dict[tuple[KeyPath, object], _Fault] = {}
    for fault in sorted(faults, key=_severity):
        worst.setdefault((fault.key, fault.problem.value), fault)
    return list(worst.values())


def _severity(fault: _Fault) -> tuple[KeyPath, bool, int, str]:
    remedy = fault.problem.remedy
    size = remedy if isinstance(remedy, int) else 0
    return fault.key, not fault.problem.certain, size, fault.problem.reason
