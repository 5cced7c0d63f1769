"""The sections on error consistency and on confidence."""

import numpy as np

from engine.core.wording import counted
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.comparison.sections.summary_view import Summary, SummaryView, columns, measured
from engine.reports.drawing import MACHINE, PEOPLE
from engine.reports.exhibits import Estimate, Plot, ReportRow, Section
from engine.reports.marks import marked
from engine.reports.plots import Curve, Dot


def consistency(view: SummaryView) -> Section:
    baseline = Dot("Another listener", measured(view.listeners, "error_consistency"), PEOPLE)
    dots = [baseline] + [
        Dot(marked(name, system), measured(system, "error_consistency"))
        for name, system in view.systems.items()
    ]
    dots = dots if view.has_enough else []
    band = "The band is the interval of the error consistency between two listeners."
    note = caption(
        "At 0, two judges fail on the same clips no more often than their accuracies imply; at 1, "
        "always.",
        plots.lines_note(dot.estimate for dot in dots),
        band if dots and baseline.estimate.interval else "",
    )
    zero = "independent", 0
    drawing = plots.dots(dots, "Error consistency, κ", line=zero, band=baseline, percent=False)
    plot = Plot("consistency-plot", "Error consistency with a listener", note, drawing)
    machine = marked(view.machine_name, view.machine or {})
    kappas = view.table(
        "consistency",
        "Error consistency",
        "Cohen's κ of right and wrong answers (Geirhos et al., 2020), pooled over "
        f"{counted(view.listeners['answers'], 'judgement')}. A large gap in accuracy limits how "
        "high it can be, and with no errors it is undefined.",
        columns("text", "A listener and") + columns("number", "κ"),
        [
            ReportRow([d.name, d.estimate], style="strong" if d.name == machine else "")
            for d in dots
        ],
    )
    alpha = view.table(
        "agreement",
        "Agreement between listeners",
        "Agreement on the label, whether right or wrong: 0 is chance, and 1 is unanimity.",
        columns("text", "Measure") + columns("number", "Value"),
        [ReportRow(["Krippendorff's α", Estimate(**view.listeners["alpha"])])],
    )
    return Section("alike", "Do they fail on the same clips?", [plot, kappas, alpha])


def confidence(view: SummaryView) -> Section | None:
    judges = [("Listeners", view.listeners["by_confidence"], PEOPLE)]
    if machine := view.machine:
        judges.append((marked(view.machine_name, machine), machine["by_confidence"], MACHINE))
    if not (judges := [judge for judge in judges if judge[1]]):
        return None
    curves, rows, drawn = [], [], []
    for name, bands, colour in judges if view.has_enough else []:
        count = sum(band["answers"] for band in bands)
        shares = np.array([band["answers"] for band in bands]) / count
        middles = (shares.cumsum() - shares / 2).tolist()
        values, intervals = ([b["accuracy"][key] for b in bands] for key in ("value", "interval"))
        curves.append(Curve(name, middles, values, colour, intervals, count=count))
        for band in bands:
            drawn.append(accuracy := Estimate(**band["accuracy"]))
            cells = [name, _range(band, colour == MACHINE), band["answers"], accuracy]
            rows.append(ReportRow(cells, style="ruled" if band is bands[0] else ""))
    note = caption(
        "Each judge's answers are ranked from the least confident to the most. The steeper the "
        "curve, the better confidence predicts accuracy.",
        plots.lines_note(drawn, "Vertical lines"),
    )
    drawing = plots.reliability(curves, "Rank of confidence, %", diagonal=False)
    plot = Plot("confidence-plot", "Accuracy by confidence", note, drawing)
    note = (
        "A listener's confidence is their rating. The machine's is the probability that it gave "
        "to its answer, which should be close to its accuracy."
    )
    header = columns("text", "Judge", "Confidence") + columns("count", "Answers")
    header += columns("percent", "Accuracy")
    table = view.table("confidence", "Accuracy at each level of confidence", note, header, rows)
    return Section("sure", "Do they know when they are right?", [plot, table])


def _range(band: Summary, is_probability: bool) -> str:
    """Such as `3`, `1–2` or `60–80%`."""
    ends = (f"{100 * x:.0f}" if is_probability else f"{x:g}" for x in (band["low"], band["high"]))
    return "–".join(dict.fromkeys(ends)) + ("%" if is_probability else "")
