"""The sections of an experiment's report that break it down by sex, length and setting."""

import json
from collections.abc import Mapping

from engine.experiments.results import Results, SweepRun
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.drawing import SERIES
from engine.reports.exhibits import Plot, ReportColumn, ReportRow, ReportTable, Section
from engine.reports.experiment.cells import (
    COUNT_COLUMNS,
    accuracy_cells,
    accuracy_columns,
    counts,
    estimate,
    intervals_note,
    tested,
)
from engine.reports.marks import marks
from engine.reports.plots import Curve
from engine.scoring.performance import HEADLINE_MEASURES, Breakdown


def groups(results: Results) -> Section:
    systems = results.systems
    by_sex = {name: system.by_sex for name, system in systems.items()}
    by_duration = {
        name: {f"{g.shortest:.1f}–{g.longest:.1f} s": g for g in system.by_duration}
        for name, system in systems.items()
    }
    cuts = sorted(results.cuts.items(), key=lambda cut: float(cut[0]))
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


def sweep(results: Results) -> Section | None:
    if not (swept := results.sweep):
        return None
    settings, runs = swept.settings, swept.runs
    values = [[_setting(run.values[key]) for key in settings] for run in runs]
    rows = [
        ReportRow(
            [*chosen, name, *(estimate(system, m) for m in HEADLINE_MEASURES), *counts(system)],
            style="ruled" if number == 0 and len(run.systems) > 1 else "",
        )
        for chosen, run in zip(values, runs, strict=True)
        for number, (name, system) in enumerate(run.systems.items())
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


def _trend(runs: list[SweepRun], steps: list[str], axis: str) -> Plot:
    names = dict.fromkeys([*(r.best for r in runs), *(n for r in runs for n in r.systems)])
    curves, drawn = [], []
    for name, colour in zip(names, SERIES, strict=False):
        by_run = {i: run.systems[name] for i, run in enumerate(runs) if name in run.systems}
        drawn += [estimate(system, "accuracy") for system in by_run.values()]
        shares = [system.accuracy for system in by_run.values()]
        intervals = [system.intervals["accuracy"] for system in by_run.values()]
        sizes = {system.recordings for system in by_run.values()}
        count = sizes.pop() if len(sizes) == 1 else None
        curves.append(Curve(name, list(by_run), shares, colour, intervals, count=count))
    sizes_by_run = [run.systems[run.best].recordings for run in runs]
    if len(set(sizes_by_run)) > 1:
        steps = [f"{step} (n = {n:,})" for step, n in zip(steps, sizes_by_run, strict=True)]
    note = plots.lines_note(drawn, "Upright lines")
    return Plot("sweep-accuracy", "Accuracy by setting", note, plots.trend(curves, steps, axis))


def _accuracies(
    name: str,
    title: str,
    note: str,
    parts: Mapping[str, Mapping[str, Breakdown]],
    results: Results,
    noun: str = "recording",
) -> ReportTable:
    """`parts` holds, for each system, its performance on each part of the test recordings."""
    shown = parts[results.best]
    rows = [
        ReportRow(
            [system, *accuracy_cells(map(by_part.get, shown))],
            marks(dict(results.systems[system])),
            style="strong" if system == results.best else "",
        )
        for system, by_part in parts.items()
        if shown
    ]
    columns = [ReportColumn("System"), *accuracy_columns(map(str.capitalize, shown))]
    bases = (
        f"{part.capitalize()}: {tested(system, results.labels, noun)}."
        for part, system in shown.items()
    )
    return ReportTable(name, title, caption(note, *bases, intervals_note(rows)), columns, rows)


def _setting(value: object) -> str:
    """A run has None for a setting that only other variants of the recipe sweep."""
    if value is None:
        return "–"
    return value if isinstance(value, str) else json.dumps(value)
