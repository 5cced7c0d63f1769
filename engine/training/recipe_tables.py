"""The tables whose keys a recipe's author chooses: `[conditions]` and `[fusions]`."""

import re
from collections.abc import Collection
from typing import TypeAlias

from pydantic import TypeAdapter, ValidationError

from engine.conditions.condition import Condition
from engine.conditions.settings import ConditionSettings, ConditionTables, expand
from engine.core.errors import IsoglossError
from engine.scoring.back_end import FUSED, RESERVED
from engine.systems.registry import SYSTEMS
from engine.training.recipe_keys import TomlTable, check_name

Fusions: TypeAlias = dict[str, tuple[str, ...]]
_TAKEN = (*RESERVED, "silence")


def check_own_name(name: str, what: str) -> None:
    """Check the name that a recipe gives to a system or a fusion."""
    if name in _TAKEN or not re.fullmatch("[a-z][a-z0-9-]{0,39}", name):
        raise IsoglossError(
            f"A {what} cannot be called {name!r}: start with a letter, and use up to 40 small "
            f"letters, digits and hyphens. These names are taken: {', '.join(_TAKEN)}."
        )


def read_conditions(tables: object) -> tuple[Condition, ...]:
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise IsoglossError("Each condition must be a table, headed like [conditions.melody].")
    for name, table in tables.items():
        for key in table:
            check_name(key, ConditionSettings.model_fields, "setting", f"conditions.{name}.")
    try:
        return tuple(expand(TypeAdapter(ConditionTables).validate_python(tables)))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(["conditions", *map(str, fault["loc"])])
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "It should")
        raise IsoglossError(f"{where}: {reason}.") from None


def read_fusions(table: object, systems: Collection[str]) -> Fusions:
    """Each fusion's members. An empty list removes a fusion that the base has."""
    fusions = {name: members for name, members in _member_lists(table).items() if members}
    for name, members in fusions.items():
        check_own_name(name, "fusion")
        if name in systems or name in SYSTEMS or name.startswith(FUSED):
            raise IsoglossError(
                f"A fusion cannot be called {name!r}, which names a system or begins with "
                f"“{FUSED}”. Choose another name, such as 'my-{name}'."
            )
        for member in members:
            _check_member(member, name, systems, [*fusions, *RESERVED])
        if len(members) < 2:
            raise IsoglossError(f"fusions.{name} has one system, and a fusion needs two or more.")
    return fusions


def fusions_without(table: object, dropped: Collection[str]) -> TomlTable:
    """A base's fusions, less the systems that a recipe drops. One left with a single one goes."""
    kept = {}
    for name, members in _member_lists(table).items():
        remaining = [member for member in members if member not in dropped]
        if len(remaining) > 1 or len(remaining) == len(members):
            kept[name] = remaining
    return kept


def _member_lists(table: object) -> Fusions:
    if not isinstance(table, dict):
        raise IsoglossError("fusions must be a table, headed [fusions].")
    for name, members in table.items():
        if not isinstance(members, list) or not all(isinstance(m, str) for m in members):
            raise IsoglossError(
                f'fusions.{name} must list systems by name, such as ["gmm-ubm", "gmm-svm"].'
            )
    return {name: tuple(dict.fromkeys(members)) for name, members in table.items()}


def _check_member(
    member: str, fusion: str, systems: Collection[str], fusions: Collection[str]
) -> None:
    if member in systems:
        return
    if member in fusions:
        raise IsoglossError(f"fusions.{fusion} lists {member}, a fusion. List its systems instead.")
    if member in SYSTEMS:
        raise IsoglossError(
            f"fusions.{fusion} lists {member}, which the recipe does not run. Add it to systems "
            "or to optional."
        )
    try:
        check_name(member, systems, "system")
    except IsoglossError as error:
        raise IsoglossError(f"fusions.{fusion}: {error}") from None
