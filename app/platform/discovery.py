"""The app has a package for each noun, and the same file names mean the same in each."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Literal

_APP = Path(__file__).parents[1]


def load(name: Literal["orm", "routes", "jobs"]) -> list[ModuleType]:
    """Import this module of every package that has one."""
    paths = sorted(path.relative_to(_APP.parent) for path in _APP.rglob(f"{name}.py"))
    return [import_module(".".join(path.with_suffix("").parts)) for path in paths]
