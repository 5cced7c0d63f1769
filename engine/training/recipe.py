"""What to train, and how to test it: a validated TOML file."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from engine.conditions.condition import Condition
from engine.core.errors import IsoglossError
from engine.formats.text import decode_unicode, parse_toml
from engine.frontend.settings import FrontEnd
from engine.scoring.back_end import BackEndSettings, fusions
from engine.systems.protocol import System
from engine.systems.registry import SYSTEMS
from engine.training.partitions import ProtocolSettings
from engine.training.recipe_keys import (
    TomlTable,
    as_table,
    check_name,
    merge,
    nest,
    swept_settings,
    validated,
)
from engine.training.recipe_tables import (
    Fusions,
    check_own_name,
    fusions_without,
    read_conditions,
    read_fusions,
)

_FOLDER = Path(__file__).parent / "presets"
BUILT_IN = ("auto", "full", "classic", "quick", "thesis-language", "thesis-accent", "thesis-group")
EXAMPLES = tuple(sorted(path.stem for path in _FOLDER.glob("ablation-*.toml")))
MAX_BYTES = 100_000
MAX_RUNS = 100
_LISTS = ("systems", "optional", "fusions")
"""The top-level keys whose lists name systems, and so are not swept."""

SECTIONS: dict[str, Any] = {
    **{
        setting.name: type(value)()
        for system in SYSTEMS.values()
        for setting in fields(system)
        if is_dataclass(value := getattr(system, setting.name)) and not isinstance(value, type)
    },
    "scores": BackEndSettings(),
    "protocol": ProtocolSettings(),
}
"""The top-level tables, with their defaults. Each applies to all systems with that field."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    systems: dict[str, System]
    optional: frozenset[str]
    """The systems that are left out, with a reason, where they cannot run."""
    front_end: FrontEnd
    sections: dict[str, Any]
    """The settings in each top-level table."""
    scores: BackEndSettings
    protocol: ProtocolSettings
    fusions: Fusions = field(default_factory=dict)
    """Those that it names, beside the built-in ones."""
    conditions: tuple[Condition, ...] = ()
    """What `evaluate` also tests it under. Training a model to deploy ignores them."""
    sweep: tuple["Recipe", ...] = ()
    """Every run of a sweep. The recipe itself is then the first."""
    swept: dict[str, Any] = field(default_factory=dict)
    """The values that set this run apart from the others."""
    source: TomlTable = field(default_factory=dict, compare=False)
    """The tables as their user wrote them. A built-in recipe has only its `base`."""
    changes: tuple[str, ...] = field(default=(), compare=False)
    """A note of each setting that was changed to fit the corpus."""

    def fusions_of(self, systems: Mapping[str, System]) -> Fusions:
        """Each fusion's members, among the systems that could run. A fusion needs two."""
        return fusions(
            {name: system.family for name, system in systems.items()},
            [name for name, system in systems.items() if system.pretrained],
            self.fusions,
        )

    def scaling_to_fit(self) -> "Recipe":
        """The recipe with `protocol.scale_to_fit` turned on."""
        return replace(
            self,
            protocol=replace(self.protocol, scale_to_fit=True),
            source=merge(self.source, {"protocol": {"scale_to_fit": True}}),
            sweep=tuple(run.scaling_to_fit() for run in self.sweep),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "systems": {name: as_table(system) for name, system in self.systems.items()},
            "fusions": {name: list(members) for name, members in self.fusions.items()},
            "scores": as_table(self.scores),
            "protocol": as_table(self.protocol),
        }


def load_recipe(source: str | Path, custom: Collection[str] = ()) -> Recipe:
    """Load a built-in recipe by name, or a recipe file by path."""
    if source in BUILT_IN + EXAMPLES:
        return parse_recipe(f'base = "{source}"', str(source))
    path = Path(source)
    if not path.is_file():
        check_name(str(source), BUILT_IN + EXAMPLES, "recipe file, nor built-in recipe,")
    if path.stat().st_size > MAX_BYTES:
        raise IsoglossError(f"{path.name} is not a recipe: it is over {MAX_BYTES:,} bytes long.")
    return parse_recipe(decode_unicode(path.read_bytes(), path.name), path.stem, custom)


def parse_recipe(text: str, name: str, custom: Collection[str] = ()) -> Recipe:
    """`custom` names the user's own systems, which are added later. Fusions may list them."""
    try:
        source = parse_toml(text)
        tables = with_base(source)
        conditions = read_conditions(tables.pop("conditions", {}))
        runs = [
            replace(_recipe(table, name, custom), conditions=conditions, swept=swept, source=source)
            for swept, table in _runs(tables)
        ]
    except (IsoglossError, RecursionError) as error:
        raise IsoglossError(f"Recipe {name}: {error}") from None
    return replace(runs[0], sweep=tuple(runs)) if runs[0].swept else runs[0]


def with_base(source: TomlTable) -> TomlTable:
    """Merge a recipe's tables over those of its base."""
    table = dict(source)
    if not table:
        raise IsoglossError('It is empty. The least that it needs is systems = ["gmm-ubm"].')
    if "base" not in table:
        return table
    check_name(base := table.pop("base"), BUILT_IN + EXAMPLES, "built-in recipe")
    inherited = with_base(parse_toml((_FOLDER / f"{base}.toml").read_text("utf-8")))
    if "systems" in table:
        inherited.pop("optional", None)
    return merge(_without_overridden(inherited, table), table)


def _without_overridden(inherited: TomlTable, table: TomlTable) -> TomlTable:
    """Drop what a base set for systems that the recipe lacks, or that it sets for all systems."""
    lists = merge(inherited, table)
    relisted = "systems" in table or ("optional" in table and "systems" in inherited)
    chosen = _names(lists, "systems") + _names(lists, "optional") if relisted else None
    kept = {}
    for name, settings in inherited.items():
        if name == "fusions":
            dropped = () if chosen is None else {*SYSTEMS, *inherited} - {*chosen}
            settings = fusions_without(settings, dropped)
        elif name not in (*SECTIONS, "variants") and isinstance(settings, dict):
            if chosen is not None and name not in chosen:
                continue
            settings = {
                key: {k: v for k, v in value.items() if k not in table[key]}
                if key in SECTIONS and isinstance(table.get(key), dict)
                else value
                for key, value in settings.items()
            }
        kept[name] = settings
    return kept


def _runs(table: TomlTable) -> list[tuple[dict[str, Any], TomlTable]]:
    """Each named variant, at every combination of the listed values."""
    variants = table.pop("variants", {})
    if not isinstance(variants, dict) or not all(isinstance(v, dict) for v in variants.values()):
        raise IsoglossError("Each variant must be a table, headed like [variants.wide-band].")
    runs: list[tuple[dict[str, Any], TomlTable]] = []
    for variant, changes in (variants or {None: {}}).items():
        merged = merge(_without_overridden(table, changes), changes)
        lists = {
            (name, *path): values
            for name, settings in merged.items()
            if isinstance(settings, dict) and name not in _LISTS
            for path, values in swept_settings(
                settings, SECTIONS.get(name) or SYSTEMS.get(str(settings.get("kind", name)))
            )
        }
        if empty := [path for path, values in lists.items() if not values]:
            raise IsoglossError(f"{'.'.join(empty[0])} lists no values.")
        if len(runs) + math.prod(map(len, lists.values())) > MAX_RUNS:
            raise IsoglossError(f"The sweep has more than {MAX_RUNS} runs. List fewer values.")
        for values in product(*lists.values()):
            chosen = dict(zip(lists, values, strict=True))
            swept = {} if variant is None else {"variant": variant}
            swept |= {".".join(path): value for path, value in chosen.items()}
            runs.append((swept, merge(merged, *(nest(*item) for item in chosen.items()))))
    return runs


def _recipe(table: TomlTable, name: str, custom: Collection[str]) -> Recipe:
    tables = [key for key in table if key not in (*SECTIONS, *_LISTS)]
    optional = _names(table, "optional")
    required = _names(table, "systems") if "systems" in table else []
    if isinstance(table.get("fusion"), dict) and "kind" not in table["fusion"]:
        raise IsoglossError("The table that names fusions is headed [fusions].")
    for key in tables:
        if not (isinstance(table[key], dict) and "kind" in table[key]):
            owners = (n for n, default in (SECTIONS | SYSTEMS).items() if key in as_table(default))
            if key not in SYSTEMS and (owner := next(owners, None)):
                raise IsoglossError(f"{key} belongs under [{owner}].")
            known = [*SECTIONS, *SYSTEMS, *_LISTS, "base", "variants", "conditions"]
            check_name(key, known, "setting or system")
    if "systems" not in table:
        required = [key for key in tables if key not in optional] or ["gmm-ubm"]
    if not (names := list(dict.fromkeys(required + optional))):
        raise IsoglossError('systems is empty. Name at least one, such as ["gmm-ubm"].')
    if unused := [key for key in tables if key not in names]:
        raise IsoglossError(f"[{unused[0]}] has settings, but systems does not list it.")
    sections = {
        key: validated(default, table.get(key, {}), key) for key, default in SECTIONS.items()
    }
    return Recipe(
        name=name,
        systems={system: _system(system, table) for system in names},
        optional=frozenset(optional) - frozenset(required),
        front_end=sections["front_end"],
        sections=sections,
        scores=sections["scores"],
        protocol=sections["protocol"],
        fusions=read_fusions(table.get("fusions", {}), [*names, *custom]),
    )


def _names(table: TomlTable, key: str) -> list[str]:
    names = table.get(key, [])
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise IsoglossError(f'{key} must list systems by name, such as ["gmm-ubm", "gmm-svm"].')
    return names


def _system(name: str, table: TomlTable) -> System:
    settings = table.get(name, {})
    if not isinstance(settings, dict):
        raise IsoglossError(f"{name} must be a table of settings, headed [{name}].")
    check_name(kind := settings.get("kind", name), SYSTEMS, "system")
    check_own_name(name, "system")
    default = SYSTEMS[kind]
    shared = {key: table[key] for key in as_table(default) if key in SECTIONS and key in table}
    return validated(
        default, merge(shared, {k: v for k, v in settings.items() if k != "kind"}), name
    )
