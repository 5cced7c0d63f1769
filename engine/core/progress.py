"""How long work tells its caller where it has got to."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Takes what is being done and the share of the whole that is done. Raising cancels the work."""


def no_progress(stage: str, share: float) -> None:
    """Report to nobody."""


def part_of(progress: Progress, index: int, count: int, prefix: str = "") -> Progress:
    """Report step `index` of `count` equal steps as its share of the whole."""
    return lambda stage, share: progress(prefix + stage, (index + share) / count)
