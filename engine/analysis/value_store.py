"""An in-memory cache, keyed by the inputs and settings that declare how each value is computed."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class ValueStore:
    """Declarations of one type with equal fields share a value.

    A fitted model (an array, or a dataclass with `eq=False`), alone or in a field, is compared by
    identity and held weakly. So what was computed under an inner fold's model is freed with it.
    """

    def __init__(self) -> None:
        self._entries: dict[tuple[Any, ...], tuple[Any, list[weakref.ref[Any]]]] = {}

    def get(self, declarations: Sequence[Any], compute: Callable[[], T]) -> T:
        parts = [part for declaration in declarations for part in _parts(declaration)]
        key = tuple(id(part) if _is_model(part) else part for part in parts)
        if key not in self._entries:
            store = weakref.ref(self)

            def drop(_: object) -> None:
                if alive := store():
                    alive._entries.pop(key, None)

            watchers = [weakref.ref(part, drop) for part in parts if _is_model(part)]
            self._entries.setdefault(key, (compute(), watchers))
        value: T = self._entries[key][0]
        return value


def _parts(declaration: Any) -> list[Any]:
    if _is_model(declaration) or not is_dataclass(declaration):
        return [declaration]
    return [type(declaration), *(getattr(declaration, f.name) for f in fields(declaration))]


def _is_model(value: object) -> bool:
    by_identity = type(value).__eq__ is object.__eq__
    return isinstance(value, np.ndarray) or (by_identity and is_dataclass(value))
