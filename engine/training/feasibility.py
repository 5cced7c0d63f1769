"""Checks that a recipe can run on a corpus, before the slow analysis, and advises if it cannot."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.conditions.babble_voices import choose_voices
from engine.core.errors import IsoglossError
from engine.corpus.recording import Corpus, Recording
from engine.systems.protocol import SettingError, SettingProblem, System
from engine.systems.training_set import Pool, TrainingSet
from engine.training.matching import Matching
from engine.training.partitions import (
    Partition,
    ProtocolSettings,
    for_deployment,
    inner_folds,
    partitions,
)
from engine.training.recipe import Recipe, parse_recipe, with_base
from engine.training.recipe_keys import TomlTable, merge, nest

KeyPath: TypeAlias = tuple[str, ...]


class NoSystemError(IsoglossError):
    """Every system of a recipe was optional, and was left out."""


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
                folds = self.folds(run.protocol)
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


def key_to_change(problem: SettingProblem, system: str | None, run: Recipe) -> KeyPath:
    """The key that gave the setting its value. A change to any other would be overridden."""
    setting, table = tuple(problem.setting.split(".")), with_base(run.source)
    keys = [(system, *setting)] if system else []
    if len(setting) > 1:
        keys.append(setting)
    variant = ("variants", run.swept["variant"]) if "variant" in run.swept else ()
    given = [(*variant, *key) for key in keys] + keys
    return next((key for key in given if _value(table, key) is not None), keys[-1])


def with_remedy(source: TomlTable, key: KeyPath, problem: SettingProblem) -> TomlTable:
    """The recipe with the remedy at `key`. A sweep keeps its other values."""
    given, value = _value(with_base(source), key), problem.remedy
    if not isinstance(given, list) or problem.value not in given:
        # A variant's name may state the old value. A list makes the results show the new one too.
        return merge(source, nest(key, [value] if key[0] == "variants" else value))
    values = dict.fromkeys(value if swept == problem.value else swept for swept in given)
    return merge(source, nest(key, list(values)))


def as_toml(table: TomlTable) -> str:
    return "\n".join(_lines(table, ()))


def dotted(key: KeyPath) -> str:
    return ".".join(part if re.fullmatch("[A-Za-z0-9_-]+", part) else _toml(part) for part in key)


def _value(table: Any, key: KeyPath) -> Any:
    for part in key:
        table = table.get(part) if isinstance(table, dict) else None
    return table


def _lines(table: TomlTable, above: KeyPath) -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from _lines(value, (*above, name))
        else:
            yield f"{dotted((*above, name))} = {_toml(value)}"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(_lines(value, ()))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
