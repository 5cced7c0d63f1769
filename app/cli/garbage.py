"""Python's garbage collector, set for a command that builds many objects and then exits."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """By default, searching live objects for cycles takes a fifth of such a command's time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.freeze()  # Otherwise the collections that were put off would run now.
        gc.set_threshold(*thresholds)
