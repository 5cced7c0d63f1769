"""Progress callbacks for long computations."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Receives the current stage and the fraction completed. Raising an exception cancels the work."""


def no_progress(stage: str, share: float) -> None:
    """Ignore progress."""


def part_of(progress: Progress, index: int, count: int, prefix: str = "") -> Progress:
    """Report step `index` of `count` equal steps as its share of the whole."""
    return lambda stage, share: progress(prefix + stage, (index + share) / count)
