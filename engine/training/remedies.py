"""Changing the settings that a corpus is too small for: in advice, or when scaling to fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from engine.systems.protocol import SettingProblem, System
from engine.training.recipe import Recipe, with_base
from engine.training.recipe_keys import (
    KeyPath,
    TomlTable,
    as_table,
    dotted,
    merge,
    nest,
    toml_value,
    value_at,
)

Settings = TypeVar("Settings", System, Recipe)

SCALED = "Changed to fit the corpus"
"""How each note of a change begins."""
_NEVER_SCALED = ("front_end.vad", "protocol.leave_labels_out")
"""Changing these would hide a fault in the audio, or drop a test that was asked for."""
_HEADROOM = 4
"""The largest background that fits is slow and overtrained, so scaling divides it by this."""


@dataclass(frozen=True)
class Fault:
    """A setting's problem, and the recipe's key that set it."""

    key: KeyPath
    problem: SettingProblem
    required: bool
    """Whether it stops the run, and not just an optional system."""

    def scalable(self, recipe: Recipe) -> bool:
        """A value that a sweep compares is never changed, because the results name runs by it."""
        listed = isinstance(value_at(with_base(recipe.source), self.key), list)
        swept = listed or self.key[0] == "variants"
        return self.problem.certain and not swept and self.problem.setting not in _NEVER_SCALED


def worst(faults: Sequence[Fault]) -> list[Fault]:
    """For each value of each key, the fault that is certain and has the lowest remedy."""
    by_value: dict[tuple[KeyPath, object], Fault] = {}
    for fault in sorted(faults, key=_severity):
        by_value.setdefault((fault.key, fault.problem.value), fault)
    return list(by_value.values())


def _severity(fault: Fault) -> tuple[KeyPath, bool, int, str]:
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
    return next((key for key in given if value_at(table, key) is not None), keys[-1])


def with_remedy(source: TomlTable, key: KeyPath, problem: SettingProblem) -> TomlTable:
    """The recipe with the remedy at `key`. A sweep keeps its other values."""
    given, value = value_at(with_base(source), key), problem.remedy
    if not isinstance(given, list) or problem.value not in given:
        # A variant's name may state the old value. A list makes the results show the new one too.
        return merge(source, nest(key, [value] if key[0] == "variants" else value))
    values = dict.fromkeys(value if swept == problem.value else swept for swept in given)
    return merge(source, nest(key, list(values)))


def remedied(recipe: Recipe, fault: Fault) -> Recipe:
    """Give the remedy to all that the key sets, in every run, and note the change.

    Systems that shared a background model then still do, and a sweep's runs stay comparable.
    """
    problem, path = fault.problem, tuple(fault.problem.setting.split("."))
    remedy, headroom = problem.remedy, ""
    if problem.setting == "background.components" and isinstance(remedy, int):
        headroom = f" As many as {remedy} would fit, but would be overtrained."
        remedy = max(1, remedy // _HEADROOM)

    def mended(name: str, system: System) -> System:
        has_setting = not system.custom and value_at(as_table(system), path) is not None
        if has_setting and key_to_change(problem, name, recipe) == fault.key:
            return _replaced(system, path, remedy)
        return system

    changed = replace(recipe, systems={n: mended(n, s) for n, s in recipe.systems.items()})
    if path[0] == "protocol" and key_to_change(problem, None, recipe) == fault.key:
        changed = _replaced(changed, path, remedy)
    before, after = toml_value(problem.value), toml_value(remedy)
    note = f"{SCALED}: {dotted(fault.key)}, from {before} to {after}, because {problem.reason}."
    return replace(
        changed,
        changes=(*recipe.changes, note + headroom),
        sweep=tuple(remedied(run, fault) for run in recipe.sweep),
    )


def _replaced(settings: Settings, path: KeyPath, value: object) -> Settings:
    inner = _replaced(getattr(settings, path[0]), path[1:], value) if path[1:] else value
    changes: TomlTable = {path[0]: inner}
    return replace(settings, **changes)
