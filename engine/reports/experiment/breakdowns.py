"""The sections of an experiment's report that split it: by sex, by length and by setting."""

import json
from typing import Any

from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.drawing import SERIES
from engine.reports.exhibits import Plot, ReportColumn, ReportRow, ReportTable, Section
from engine.reports.marks import marks
from engine.reports.measures import (
    COUNT_COLUMNS,
    accuracy_cells,
    accuracy_columns,
    counts,
    intervals_note,
    measure,
    tested,
)
from engine.reports.plots import Curve

_HEADLINE = ("accuracy", "uar", "eer", "cllr")


def groups(results: dict[str, Any]) -> Section:
    systems = results["systems"]
    by_sex = {name: entry["by_sex"] for name, entry in systems.items()}
    by_duration = {
        name: {f"{g['shortest']:.1f}–{g['longest']:.1f} s": g for g in entry["by_duration"]}
        for name, entry in systems.items()
    }
    cuts = sorted((results.get("cuts") or {}).items(), key=lambda cut: float(cut[0]))
    by_cut = {
        name: {f"{seconds} s": cut[name] for seconds, cut in cuts if name in cut}
        for name in systems
    }
    tables = [
        _accuracies("by-sex", "Accuracy by speaker's sex", "", by_sex, results),
        _accuracies(
            "by-duration",
            "Accuracy by duration",
            "The shortest, middle and longest third of the recordings. Length may go with label "
            "or fluency, so this does not show the effect of length alone.",
            by_duration,
            results,
        ),
        _accuracies(
            "by-cut",
            "Accuracy on fixed-length cuts",
            "The same models, on every cut of this length that the test recordings give.",
            by_cut,
            results,
            "cut",
        ),
    ]
    return Section("groups", "By speaker and by length", [t for t in tables if not t.empty])


def sweep(results: dict[str, Any]) -> Section | None:
    if not (swept := results.get("sweep")):
        return None
    settings, runs = swept["settings"], swept["runs"]
    values = [[_setting(run["values"][key]) for key in settings] for run in runs]
    rows = [
        ReportRow(
            [*chosen, name, *(measure(entry, m) for m in _HEADLINE), *counts(entry)],
            style="ruled" if number == 0 and len(run["systems"]) > 1 else "",
        )
        for chosen, run in zip(values, runs, strict=True)
        for number, (name, entry) in enumerate(run["systems"].items())
    ]
    table = ReportTable(
        "sweep",
        "Every run",
        caption(
            "Choosing the best row and reporting its figure overstates it, since the choice would "
            "then have seen the test speakers.",
            intervals_note(rows),
        ),
        [
            *map(ReportColumn, [*settings, "System"]),
            *(ReportColumn(name, "percent") for name in ("Accuracy", "UAR", "EER")),
            ReportColumn("Cllr", "number"),
            *COUNT_COLUMNS,
        ],
        rows,
    )
    steps = [", ".join(chosen) for chosen in values]
    return Section("sweep", "Sweep", [_trend(runs, steps, "\n".join(settings)), table])


def _trend(runs: list[dict[str, Any]], steps: list[str], axis: str) -> Plot:
    names = dict.fromkeys([*(r["best"] for r in runs), *(n for r in runs for n in r["systems"])])
    curves, drawn = [], []
    for name, colour in zip(names, SERIES, strict=False):
        found = {i: run["systems"][name] for i, run in enumerate(runs) if name in run["systems"]}
        drawn += [measure(entry, "accuracy") for entry in found.values()]
        shares = [entry["accuracy"] for entry in found.values()]
        intervals = [entry["intervals"]["accuracy"] for entry in found.values()]
        sizes = {entry["recordings"] for entry in found.values()}
        count = sizes.pop() if len(sizes) == 1 else None
        curves.append(Curve(name, list(found), shares, colour, intervals, count=count))
    sizes_by_run = [run["systems"][run["best"]]["recordings"] for run in runs]
    if len(set(sizes_by_run)) > 1:
        steps = [f"{step} (n = {n:,})" for step, n in zip(steps, sizes_by_run, strict=True)]
    note = plots.lines_note(drawn, "Upright lines")
    return Plot("sweep-accuracy", "Accuracy by setting", note, plots.trend(curves, steps, axis))


def _accuracies(
    name: str,
    title: str,
    note: str,
    parts: dict[str, dict[str, Any]],
    results: dict[str, Any],
    noun: str = "recording",
) -> ReportTable:
    """`parts` holds, for each system, its summary on each part of the test recordings."""
    shown = parts[results["best"]]
    rows = [
        ReportRow(
            [system, *accuracy_cells(map(own.get, shown))],
            marks(results["systems"][system]),
            style="strong" if system == results["best"] else "",
        )
        for system, own in parts.items()
        if shown
    ]
    columns = [ReportColumn("System"), *accuracy_columns(map(str.capitalize, shown))]
    bases = (
        f"{part.capitalize()}: {tested(entry, results['labels'], noun)}."
        for part, entry in shown.items()
    )
    return ReportTable(name, title, caption(note, *bases, intervals_note(rows)), columns, rows)


def _setting(value: object) -> str:
    """None is a setting that only other variants sweep."""
    if value is None:
        return "–"
    return value if isinstance(value, str) else json.dumps(value)
