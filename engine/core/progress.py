"""Progress callbacks for long computations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Receives the current stage and the fraction completed. Raising an exception cancels the work."""


@dataclass(frozen=True)
class Step:
    """A part of the work that goes at an even pace, so that its end can be foreseen.

    The share of the whole does not: its parts have fixed weights, whatever they turn out to cost.
    """

    name: str
    share: float
    """How much of this step is done."""
    kind: Literal["step", "folds"] = "step"
    last: bool | None = None
    """Whether the work ends with it. None until it has been placed in the whole."""


class Stage(str):
    """A stage's text, which carries its step through the callbacks that rescale the share."""

    step: Step

    @classmethod
    def of(cls, text: str, step: Step) -> Self:
        stage = cls(text)
        stage.step = step
        return stage


def step_of(stage: str, share: float) -> Step:
    """A plain stage is a step of its own."""
    return stage.step if isinstance(stage, Stage) else Step(stage, share)


def no_progress(stage: str, share: float) -> None:
    """Ignore progress."""


def between(progress: Progress, start: float, end: float, prefix: str = "") -> Progress:
    """Report some work as the part of the whole between two shares."""

    def report(stage: str, share: float) -> None:
        step = step_of(stage, share)
        step = replace(step, name=prefix + step.name, last=end == 1 and step.last is not False)
        progress(Stage.of(prefix + stage, step), start + (end - start) * share)

    return report


def part_of(progress: Progress, index: int, count: int, prefix: str = "") -> Progress:
    """Report step `index` of `count` equal steps as its share of the whole."""
    return between(progress, index / count, (index + 1) / count, prefix)


def fold_of(progress: Progress, index: int, count: int, prefix: str = "") -> Progress:
    """Like `part_of`, for parts that each take about as long, so the first foretell the rest."""
    if count == 1:
        return part_of(progress, index, count, prefix)
    folds = Step("folds", index / count, "folds")
    return lambda stage, share: progress(Stage.of(prefix + stage, folds), (index + share) / count)
