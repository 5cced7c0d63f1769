"""The map of speakers, as results.json holds it."""

from engine.scoring.performance import Record


class MapPoint(Record):
    speaker: str
    label: str
    x: float
    y: float


class SpeakerMap(Record):
    system: str
    variance: tuple[float, float]
    points: list[MapPoint]
    centres: dict[str, tuple[float, float]]
    description: str
