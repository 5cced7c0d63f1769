"""A recipe's nested tables: merging them, checking their keys, and turning them into settings."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from typing import Any, TypeAlias, TypeVar

from pydantic import TypeAdapter, ValidationError

from engine.core.errors import IsoglossError

TomlTable: TypeAlias = dict[str, Any]
KeyPath: TypeAlias = tuple[str, ...]
T = TypeVar("T")


def merge(*tables: Mapping[str, Any]) -> TomlTable:
    """Merge nested tables. A later table's value replaces an earlier one's."""
    merged: TomlTable = {}
    for table in tables:
        for key, value in table.items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if both else value
    return merged


def nest(path: KeyPath, value: object) -> TomlTable:
    """Nested tables that hold one value at `path`."""
    return {path[0]: nest(path[1:], value) if path[1:] else value}


def value_at(table: Any, key: KeyPath) -> Any:
    """None if the table has no such key."""
    for part in key:
        table = table.get(part) if isinstance(table, dict) else None
    return table


def as_toml(table: TomlTable) -> str:
    return "\n".join(_lines(table, ()))


def dotted(key: KeyPath) -> str:
    return ".".join(p if re.fullmatch("[A-Za-z0-9_-]+", p) else toml_value(p) for p in key)


def toml_value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(_lines(value, ()))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _lines(table: TomlTable, above: KeyPath) -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from _lines(value, (*above, name))
        else:
            yield f"{dotted((*above, name))} = {toml_value(value)}"


def as_table(settings: Any) -> TomlTable:
    return {
        field.name: as_table(value)
        if is_dataclass(value := getattr(settings, field.name))
        else value
        for field in fields(settings)
        if field.repr  # A custom system hides the user's objects, which are not settings.
    }


def check_name(name: object, known: Collection[str], what: str, prefix: str = "") -> None:
    if not isinstance(name, str) or name not in known:
        near = get_close_matches(str(name).lower(), known, n=1)
        hint = f"Did you mean {near[0]}?" if near else f"There are: {', '.join(sorted(known))}."
        raise IsoglossError(f"There is no {what} {prefix}{name}. {hint}")


def check_keys(table: object, default: Any, where: str) -> None:
    if not isinstance(table, dict):
        raise IsoglossError(f"{where} must be a table of settings, headed [{where}].")
    for key, value in table.items():
        check_name(key, [field.name for field in fields(default)], "setting", f"{where}.")
        if is_dataclass(inner := getattr(default, key)):
            check_keys(value, inner, f"{where}.{key}")
        elif isinstance(value, bool) and not isinstance(inner, bool):
            raise IsoglossError(f"{where}.{key} is {value}, but it is not a switch.")


def swept_settings(table: TomlTable, default: Any) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """The path and the values of each setting that was given a list to sweep."""
    for key, value in table.items():
        inner = getattr(default, key, None)
        if is_dataclass(inner) and isinstance(value, dict):
            yield from (((key, *path), values) for path, values in swept_settings(value, inner))
        elif isinstance(value, list):
            of_lists = bool(value) and all(isinstance(item, list) for item in value)
            if of_lists or not isinstance(inner, tuple):
                yield (key,), value


def validated(default: T, table: TomlTable, where: str) -> T:
    """The default settings with the table's values in their place, after validation."""
    check_keys(table, default, where)
    values = merge(as_table(default), table)
    try:
        return TypeAdapter(type(default)).validate_python(values)
    except ValidationError as error:
        raise IsoglossError(_explain(error, values, where)) from None


def _explain(error: ValidationError, values: TomlTable, where: str) -> str:
    """One sentence for each bad value, even where its type is a union."""
    reasons: dict[str, list[str]] = {}
    for fault in error.errors():
        path, value = [where], values
        for step in fault["loc"]:
            if not isinstance(value, dict) or step not in value:
                break
            path, value = [*path, str(step)], value[str(step)]
        reason = fault["msg"].replace("Input should", "it should").replace("tuple", "list")
        reasons.setdefault(f"{'.'.join(path)} is {value!r}", []).append(reason)
    return " ".join(f"{what}: {', or '.join(dict.fromkeys(why))}." for what, why in reasons.items())
