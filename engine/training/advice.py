"""Rewrites a recipe with settings that would work, as TOML that its user can run."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from engine.systems.setting_problem import SettingProblem
from engine.training.recipe import Recipe, with_base
from engine.training.recipe_keys import TomlTable, merge, nest

KeyPath: TypeAlias = tuple[str, ...]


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
