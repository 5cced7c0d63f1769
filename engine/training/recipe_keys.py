"""A recipe's nested tables: merging them, checking their keys, and turning them into settings."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from typing import Any, TypeAlias, TypeVar

from pydantic import TypeAdapter, ValidationError

from engine.core.errors import IsoglossError

Table: TypeAlias = dict[str, Any]
Settings = TypeVar("Settings")


def merge(*tables: Mapping[str, Any]) -> Table:
    """Later tables win, key by key."""
    merged: Table = {}
    for table in tables:
        for key, value in table.items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if both else value
    return merged


def nest(path: tuple[str, ...], value: object) -> Table:
    return {path[0]: nest(path[1:], value) if path[1:] else value}


def as_table(settings: Any) -> Table:
    return {
        field.name: as_table(value)
        if is_dataclass(value := getattr(settings, field.name))
        else value
        for field in fields(settings)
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


def listed(table: Table, default: Any) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """The settings that were given a list of values to sweep."""
    for key, value in table.items():
        inner = getattr(default, key, None)
        if is_dataclass(inner) and isinstance(value, dict):
            yield from (((key, *path), values) for path, values in listed(value, inner))
        elif isinstance(value, list):
            of_lists = bool(value) and all(isinstance(item, list) for item in value)
            if of_lists or not isinstance(inner, tuple):
                yield (key,), value


def build(default: Settings, table: Table, where: str) -> Settings:
    """The default with the table's values, validated."""
    check_keys(table, default, where)
    values = merge(as_table(default), table)
    try:
        return TypeAdapter(type(default)).validate_python(values)
    except ValidationError as error:
        raise IsoglossError(_explain(error, values, where)) from None


def _explain(error: ValidationError, values: Table, where: str) -> str:
    """One sentence for each bad value, however many of its types were tried."""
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
