"""Which measures a set of test recordings defines, and the counts that go beside them."""

from collections.abc import Mapping
from typing import Any

COUNTS = ("recordings", "speakers", "labels_tested")
_BETWEEN_LABELS = (
    "uar",
    "eer",
    "average_eer",
    "cavg",
    "cllr",
    "min_cllr",
    "cross_entropy",
    "det",
)
"""These say how well labels are told apart, which the recordings of one label cannot show."""


def only_defined(measures: Mapping[str, Any], labels_tested: int) -> dict[str, Any]:
    """A summary, or a part of one, with None for each measure that so few labels leave undefined.

    Always answering the one label that was tested would otherwise look like perfect detection.
    """
    kept = dict(measures)
    if labels_tested > 1:
        return kept
    for name, value in measures.items():
        if name in _BETWEEN_LABELS:
            kept[name] = None
        elif name in ("intervals", "chance"):
            kept[name] = only_defined(value, labels_tested)
        elif name == "calibration":
            kept[name] = []
    return kept
