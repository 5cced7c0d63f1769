"""The marks that reports put on systems, such as `pretrained`, and sentences on accuracy."""

from collections.abc import Iterable, Mapping
from typing import Any

from engine.comparison.evidence import MARK_NAMES
from engine.core.wording import percent
from engine.reports.exhibits import Estimate, ReportColumn, ReportRow

_EXPLANATIONS = {
    ("pretrained", "text"): "A pretrained system uses an encoder that may have heard these "
    "speakers. A system marked text was given a transcript.",
    ("custom",): "A system marked custom is the researcher's own code, run in the same folds.",
    ("matched", "mismatched"): "A matched system was fitted to each clip's condition, and a "
    "mismatched one to clear speech.",
    ("outside",): "A system marked outside was not trained or run by Isogloss, and may have heard "
    "these speakers.",
}


def marks(system: Mapping[str, Any]) -> list[str]:
    """The marks of a system, given its summary."""
    return [mark for mark in MARK_NAMES if system.get(mark)]


def marks_note(rows: Iterable[ReportRow]) -> str:
    """A caption's explanation of the marks in these rows. It is empty if they have none."""
    used = {tag for row in rows for tag in row.tags}
    return " ".join(text for names, text in _EXPLANATIONS.items() if used.intersection(names))


def marked(name: str, system: Mapping[str, Any]) -> str:
    """A system's name with its marks, for a figure: `fused (pretrained, text)`."""
    return f"{name} ({', '.join(tags)})" if (tags := marks(system)) else name


def stated(share: Estimate) -> str:
    """A percentage as a sentence states it: `58.2% (95% interval 53.1–63.0)`."""
    _, interval = ReportColumn("", "percent").written(share)
    return percent(share.value) + interval.replace("(", " (95% interval ")


def best_without_encoder(systems: Mapping[str, Mapping[str, Any]]) -> str | None:
    """The best system without a pretrained encoder, or None unless some other system has one.

    A fusion is preferred. An outside system is never chosen, since its training is unknown.
    """
    unaided = [
        name for name, system in systems.items() if not {"outside", "pretrained"} & {*marks(system)}
    ]
    if not unaided or not any(system.get("pretrained") for system in systems.values()):
        return None
    unaided = [name for name in unaided if not systems[name].get("mismatched")] or unaided
    return max(unaided, key=lambda name: (name.startswith("fused"), systems[name]["accuracy"]))
