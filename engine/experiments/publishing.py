"""results.json as it is written and shown, whichever release measured it."""

from typing import Any

from engine.core.private_paths import without_folders
from engine.scoring.defined import COUNTS, only_defined

CONTROLS = {"control": "silence control", "text_control": "text control"}
"""Each control's key in results.json, and its name for readers."""


def published(results: dict[str, Any]) -> dict[str, Any]:
    """With no absolute path and no undefined figure. A count that was never stored is None."""
    shown = results | {
        key: without_folders(results[key]) for key in ("notes", "left_out", "recipe", "sweep")
    }
    shown["systems"] = _summaries(results["systems"])
    shown["cuts"] = {seconds: _summaries(cut) for seconds, cut in results["cuts"].items()}
    for key in CONTROLS:
        shown[key] = _summary(results[key]) if results.get(key) else None
    if sweep := shown["sweep"]:
        runs = [run | {"systems": _summaries(run["systems"])} for run in sweep["runs"]]
        shown["sweep"] = sweep | {"runs": runs}
    return shown


def controls(results: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The summary of each control that ran, by its name."""
    return {name: results[key] for key, name in CONTROLS.items() if results.get(key)}


def _summaries(systems: dict[str, Any]) -> dict[str, Any]:
    return {name: _summary(summary) for name, summary in systems.items()}


def _summary(summary: dict[str, Any]) -> dict[str, Any]:
    counted = summary | {count: summary.get(count) for count in COUNTS}
    if "confusion" not in summary:  # A run of a sweep keeps only its headline.
        return counted
    present = sum(any(row) for row in summary["confusion"])
    return only_defined(counted | {"labels_tested": present}, present)
