"""A system's performance as typed records. docs/metrics.md defines each measure.

Rates are fractions. None marks a measure that the test recordings leave undefined, or a count that
an earlier release did not store.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

HEADLINE_MEASURES = ("accuracy", "uar", "eer", "cllr")
_NEED_TWO_LABELS = ("uar", "eer", "average_eer", "cavg", "cllr", "min_cllr", "cross_entropy", "det")


class Record(BaseModel):
    """A part of results.json."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Counts(Record):
    recordings: int | None = None
    speakers: int | None = None
    labels_tested: int | None = None


class Headline(Counts):
    accuracy: float
    uar: float | None
    eer: float | None
    cllr: float | None
    intervals: dict[str, tuple[float, float] | None]
    """95% intervals by measure, from resampling speakers."""


class Breakdown(Headline):
    """Performance on a set of the test recordings, such as one sex's."""

    recordings: int
    speakers: int
    correct: int


class DurationBreakdown(Breakdown):
    shortest: float
    longest: float


class Chance(Record):
    accuracy: float
    uar: float | None


class LabelPerformance(Record):
    recordings: int
    speakers: int | None = None
    recall: float | None
    eer: float | None


class DetCurve(Record):
    miss: list[float]
    false_alarm: list[float]


class CalibrationBin(Record):
    low: float
    high: float
    recordings: int
    confidence: float
    accuracy: float


class Performance(Breakdown):
    """Every measure of one system on all the test recordings that it could score."""

    labels_tested: int
    average_eer: float | None
    cavg: float | None
    min_cllr: float | None
    cross_entropy: float | None
    chance: Chance
    confusion: list[list[int]]
    """A row for each true label, and a column for each answer."""
    by_label: dict[str, LabelPerformance]
    by_sex: dict[str, Breakdown]
    by_duration: list[DurationBreakdown]
    det: DetCurve | None
    calibration: list[CalibrationBin]
    unscored: int = 0

    @model_validator(mode="before")
    @classmethod
    def _drop_undefined(cls, given: Any) -> Any:
        labels_tested = sum(any(row) for row in given["confusion"])
        return only_defined(given | {"labels_tested": labels_tested}, labels_tested)


class Difference(Record):
    difference: float | None
    interval: tuple[float, float] | None


def only_defined(measures: Mapping[str, Any], labels_tested: int) -> dict[str, Any]:
    """Set to None each measure of how well labels are told apart, if only one label was tested.

    Always answering that label would otherwise look like perfect detection.
    """
    kept = dict(measures)
    if labels_tested > 1:
        return kept
    for name, value in measures.items():
        if name in _NEED_TWO_LABELS:
            kept[name] = None
        elif name in ("intervals", "chance"):
            kept[name] = only_defined(dict(value), labels_tested)
        elif name == "calibration":
            kept[name] = []
    return kept
