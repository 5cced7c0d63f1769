"""The registry of the dataclasses that model files may hold, with their upgrade steps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

Class = TypeVar("Class", bound=type[Any])
Upgrade: TypeAlias = Callable[[dict[str, Any]], dict[str, Any]]
"""Converts an object's fields from one model format to the next."""


@dataclass(frozen=True)
class StoredClass:
    cls: type[Any]
    upgrades: Mapping[int, Upgrade]
    """By the format that each step converts to."""

    def rebuild(self, fields: dict[str, Any], file_format: int) -> object:
        for target, upgrade in sorted(self.upgrades.items()):
            if target > file_format:
                fields = upgrade(fields)
        return self.cls(**fields)


CLASSES: dict[str, StoredClass] = {}


def stored(tag: str, upgrades: Mapping[int, Upgrade] | None = None) -> Callable[[Class], Class]:
    """Let a dataclass go into model files, which record its tag and its fields' names.

    Fields may hold numeric arrays, JSON's scalars, tuples, dicts with text keys, and other stored
    dataclasses. An object that several others hold is written once.

    To rename, add or drop a field, give an upgrade step under the next format's number. New files
    then have that format, and older files go through the step when they are read:

        @stored("gmm", {2: lambda old: {"priors": old.pop("weights"), **old}})
    """

    def register(cls: Class) -> Class:
        if CLASSES.setdefault(tag, StoredClass(cls, upgrades or {})).cls is not cls:
            raise ValueError(f"two classes are stored as {tag!r}")
        return cls

    return register


def current_format() -> int:
    return max((target for entry in CLASSES.values() for target in entry.upgrades), default=1)
