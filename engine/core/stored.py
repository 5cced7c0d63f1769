"""The registry of the dataclasses that model files may hold."""

from collections.abc import Callable
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type[Any])

CLASSES: dict[str, type[Any]] = {}


def stored(tag: str) -> Callable[[Class], Class]:
    """Let a dataclass go into model files. Its tag and its fields' names are then the format.

    Fields may hold numeric arrays, JSON's scalars, tuples, dicts with text keys, and other stored
    dataclasses. An object that several others hold is written once.
    """

    def register(cls: Class) -> Class:
        if CLASSES.setdefault(tag, cls) is not cls:
            raise ValueError(f"two classes are stored as {tag!r}")
        return cls

    return register
