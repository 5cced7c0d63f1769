"""The map of speakers, as results.json holds it."""

from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Self

from pydantic import Field, model_validator

from engine.core.grouping import group_pairs
from engine.scoring.performance import Record


class MapPoint(Record):
    """A speaker, under one of their labels if they have several."""

    speaker: str
    label: str
    x: float
    y: float
    neighbours: list[int] = Field(default=[])
    """The nearest other speakers in the whole space, as indices of the map's points."""
    distances: list[float] = Field(default=[])


class Agreement(Record):
    """How often a speaker has something in common with a neighbour, and with any other speaker."""

    neighbours: float
    chance: float


class SpeakerMap(Record):
    system: str
    variance: tuple[float, float]
    points: list[MapPoint]
    centres: dict[str, tuple[float, float]]
    description: str
    same_label: Agreement | None = None
    same_sex: Agreement | None = None
    """These, and the points' neighbours, are missing from the first release's results."""

    @model_validator(mode="after")
    def _neighbours_are_points(self) -> Self:
        indices = range(len(self.points))
        for point in self.points:
            pairs = zip(point.neighbours, point.distances, strict=True)
            if not all(index in indices for index, _ in pairs):
                raise ValueError("a neighbour is not on the map")
        return self

    def without(self, speakers: Collection[str]) -> Self | None:
        """The centres are found again, since the old ones would give a missing point away."""
        kept = [index for index, point in enumerate(self.points) if point.speaker not in speakers]
        if not kept:
            return None
        renumbered = {old: new for new, old in enumerate(kept)}
        points = []
        for point in (self.points[index] for index in kept):
            pairs = zip(point.neighbours, point.distances, strict=True)
            distances = {renumbered[index]: far for index, far in pairs if index in renumbered}
            changes = {"neighbours": list(distances), "distances": list(distances.values())}
            points.append(point.model_copy(update=changes))
        return self.model_copy(update={"points": points, "centres": label_centres(points)})


def label_centres(points: Sequence[MapPoint]) -> dict[str, tuple[float, float]]:
    by_label = group_pairs((point.label, point) for point in points)
    return {
        label: (round(fmean(p.x for p in group), 4), round(fmean(p.y for p in group), 4))
        for label, group in sorted(by_label.items())
    }
