"""Two experiments side by side: what differed in their settings, and in their results."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from app.experiments.orm import Experiment
from app.experiments.service import folder_of, results_of
from app.platform.settings import Settings
from engine.core.wording import counted
from engine.experiments.folder import read_score_table
from engine.experiments.results import Results, ScoreRow
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.drawing import SERIES
from engine.reports.exhibits import (
    Estimate,
    Matrix,
    Plot,
    ReportColumn,
    ReportRow,
    ReportTable,
    Section,
    Unit,
)
from engine.reports.experiment.cells import (
    COUNT_COLUMNS,
    accuracy_cells,
    accuracy_columns,
    counts,
    estimate,
    intervals_note,
)
from engine.reports.marks import marks, marks_note
from engine.scoring.summary import paired_difference

_MIN_PROBABILITY = 1e-300  # scores.csv rounds a smaller probability to zero.
_SIDES = ("First", "Second")
_MEASURES: dict[str, tuple[str, Unit, Unit]] = {
    "accuracy": ("Accuracy", "percent", "points"),
    "uar": ("Average recall", "percent", "points"),
    "eer": ("EER", "percent", "points"),
    "cllr": ("Cllr", "number", "number"),
}


def contrast(settings: Settings, pair: Sequence[Experiment]) -> list[Section]:
    results = [results_of(experiment, settings) for experiment in pair]
    best = {side: r.best_system for side, r in zip(_SIDES, results, strict=True)}
    rows = [
        ReportRow(
            [side, *(estimate(system, name) for name in _MEASURES), *counts(system)],
            marks(dict(system)),
        )
        for side, system in best.items()
    ]
    headline = ReportTable(
        "best",
        "The system that each answers with",
        caption(intervals_note(rows), "For EER and Cllr, lower is better.", marks_note(rows)),
        [
            ReportColumn("Experiment"),
            *(ReportColumn(title, unit) for title, unit, _ in _MEASURES.values()),
            *COUNT_COLUMNS,
        ],
        rows,
    )
    difference = _difference(settings, pair, results)
    unpaired = (
        "They were not tested on the same recordings, so neither recipe can be called better."
    )
    curves = [
        plots.Curve(side, det.false_alarm, det.miss, colour, count=system.recordings)
        for (side, system), colour in zip(best.items(), SERIES, strict=False)
        if (det := system.det)
    ]
    note = "Lower left is better. A system with almost no errors lies outside the axes."
    trade_off = Plot("det", "Detection error trade-off", note, plots.det(curves))
    matrices = [
        Matrix(
            f"confusion-{side.lower()}",
            side,
            "Counts of recordings. Rows are true labels, and columns answers.",
            r.labels,
            system.confusion,
            [sum(row) for row in system.confusion],
        )
        for (side, system), r in zip(best.items(), results, strict=True)
    ]
    return [
        Section(
            "better",
            "Is the second better?",
            [headline, difference] if difference else [headline],
            [] if difference else [unpaired],
        ),
        _settings(*results),
        Section("systems", "Every system", [_systems(results)]),
        Section("errors", "Where each goes wrong", [*matrices, trade_off] if curves else matrices),
    ]


def _difference(
    settings: Settings, pair: Sequence[Experiment], results: Sequence[Results]
) -> ReportTable | None:
    """None unless both were tested on the same corpus and labels."""
    sides = list(zip(pair, results, strict=True))
    if len({((e.corpus or r.corpus).digest, *r.labels) for e, r in sides}) > 1:
        return None
    a, b = (_rows_of(r.best, folder_of(e, settings)) for e, r in sides)
    if not (both := [row for row in a.values() if row.recording in b]):
        return None
    before, after = (
        np.log(np.maximum([side[row.recording].probabilities for row in both], _MIN_PROBABILITY))
        for side in (a, b)
    )
    gain = paired_difference(after, before, both, results[0].labels, seed=0)
    changes = [Estimate(gain[name].difference, gain[name].interval) for name in _MEASURES]
    rows = [ReportRow(["Difference", *changes, len(both), len({r.speaker for r in both})])]
    intervals = intervals_note(rows)
    return ReportTable(
        "difference",
        "Second minus first",
        caption(
            f"On the {counted(len(both), 'recording')} that both tested.",
            intervals,
            "Both are measured on the same resamples of speakers. An interval that spans zero "
            "does not show a difference."
            if intervals
            else "",
        ),
        [
            ReportColumn("Experiments"),
            *(ReportColumn(title, unit) for title, _, unit in _MEASURES.values()),
            *COUNT_COLUMNS,
        ],
        rows,
    )


def _settings(*results: Results) -> Section:
    a, b = (dict(_flat(r.recipe | {"name": "", "seed": r.seed})) for r in results)
    rows = [
        ReportRow([key.removeprefix("systems."), a[key], b[key]])
        for key in a
        if key in b and a[key] != b[key]
    ]
    title, note = "Settings that differ", "Only the systems that both ran are compared."
    if not rows:
        return Section("settings", title, text=[f"None. {note}"])
    columns = [ReportColumn(heading) for heading in ("Setting", *_SIDES)]
    return Section("settings", "Recipes", [ReportTable("changes", title, note, columns, rows)])


def _systems(results: list[Results]) -> ReportTable:
    first, second = (r.systems for r in results)
    rows = [
        ReportRow(
            [name, *accuracy_cells([first.get(name), second.get(name)])],
            sorted({mark for side in (first, second) for mark in marks(dict(side.get(name, {})))}),
        )
        for name in first | second
    ]
    note = caption(
        "n counts recordings.",
        intervals_note(rows),
        "A dash marks a system that was not run." if first.keys() != second.keys() else "",
    )
    return ReportTable(
        "accuracies", "Accuracy", note, [ReportColumn("System"), *accuracy_columns(_SIDES)], rows
    )


def _rows_of(system: str, folder: Path) -> dict[str, ScoreRow]:
    return {row.recording: row for row in read_score_table(folder).rows if row.system == system}


def _flat(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "automatic" if value is None else str(value)
