"""The marks that reports put on systems (outside, pretrained, text), and sentences on accuracy."""

from collections.abc import Iterable, Mapping
from typing import Any

from engine.comparison.evidence import MARK_NAMES
from engine.core.wording import percent
from engine.reports.exhibits import Estimate, ReportColumn

MARKS = (
    "A pretrained system uses an encoder that may have heard these speakers. A system marked "
    "text was given a transcript."
)
OUTSIDE_MARK = (
    "A system marked outside was not trained or run by Isogloss, and may have heard these speakers."
)


def marks(system: Mapping[str, Any]) -> list[str]:
    """The marks of a system, given its summary."""
    return [mark for mark in MARK_NAMES if system.get(mark)]


def marks_note(systems: Iterable[Mapping[str, Any]]) -> str:
    """A caption's explanation of these systems' marks. It is empty if they have none."""
    used = {mark for system in systems for mark in marks(system)}
    notes = [MARKS] if used - {"outside"} else []
    return " ".join([*notes, OUTSIDE_MARK] if "outside" in used else notes)


def marked(name: str, system: Mapping[str, Any]) -> str:
    """A system's name with its marks, for a figure: `fused (pretrained, text)`."""
    return f"{name} ({', '.join(tags)})" if (tags := marks(system)) else name


def stated(share: Estimate) -> str:
    """A percentage as a sentence states it: `58.2% (95% interval 53.1–63.0)`."""
    _, interval = ReportColumn("", "percent").written(share)
    return percent(share.value) + interval.replace("(", " (95% interval ")


def best_unaided(systems: Mapping[str, Mapping[str, Any]]) -> str | None:
    """The best system without a pretrained encoder, or None unless some other system has one.

    A fusion is preferred. An outside system is never chosen, since its training is unknown.
    """
    unaided = [
        name for name, system in systems.items() if not {"outside", "pretrained"} & {*marks(system)}
    ]
    if not unaided or not any(system.get("pretrained") for system in systems.values()):
        return None
    return max(unaided, key=lambda name: (name.startswith("fused"), systems[name]["accuracy"]))
