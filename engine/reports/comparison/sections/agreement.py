"""The sections on error consistency and on confidence."""

import numpy as np

from engine.core.wording import counted
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.comparison.sections.common import Summary, has_enough, machine_summary, measured
from engine.reports.drawing import MACHINE, PEOPLE
from engine.reports.exhibits import Estimate, Plot, ReportColumn, ReportRow, ReportTable, Section
from engine.reports.marks import marked
from engine.reports.plots import Curve, Dot


def consistency(summary: Summary) -> Section:
    people = summary["listeners"]
    baseline = Dot("Another listener", measured(people, "error_consistency"), PEOPLE)
    dots = [baseline] + [
        Dot(marked(name, system), measured(system, "error_consistency"))
        for name, system in summary["systems"].items()
    ]
    machine = marked(summary["machine"], machine_summary(summary) or {})
    dots = dots if has_enough(summary) else []
    band = "The band is the interval of the error consistency between two listeners."
    plot = Plot(
        "consistency-plot",
        "Error consistency with a listener",
        caption(
            "At 0, two judges fail on the same clips no more often than their accuracies imply; "
            "at 1, always.",
            plots.lines_note(dot.estimate for dot in dots),
            band if dots and baseline.estimate.interval else "",
        ),
        plots.dots(
            dots, "Error consistency, κ", line=("independent", 0), band=baseline, percent=False
        ),
    )
    table = ReportTable(
        "consistency",
        "Error consistency",
        "Cohen's κ of right and wrong answers (Geirhos et al., 2020), pooled over "
        f"{counted(people['answers'], 'judgement')}. A large gap in accuracy limits how high it "
        "can be, and with no errors it is undefined.",
        [ReportColumn("A listener and"), ReportColumn("κ", "number")],
        [
            ReportRow([dot.name, dot.estimate], style="strong" if dot.name == machine else "")
            for dot in dots
        ],
    )
    alpha = Estimate(**people["alpha"])
    agreement = ReportTable(
        "agreement",
        "Agreement between listeners",
        "Agreement on the label, whether right or wrong: 0 is chance, and 1 is unanimity.",
        [ReportColumn("Measure"), ReportColumn("Value", "number")],
        [ReportRow(["Krippendorff's α", alpha])] if has_enough(summary) else [],
    )
    return Section("alike", "Do they fail on the same clips?", [plot, table, agreement])


def confidence(summary: Summary) -> Section | None:
    machine = machine_summary(summary)
    judges = [("Listeners", summary["listeners"]["by_confidence"], PEOPLE)]
    if machine:
        judges.append((marked(summary["machine"], machine), machine["by_confidence"], MACHINE))
    if not (judges := [judge for judge in judges if judge[1]]):
        return None
    curves, rows, drawn = [], [], []
    for name, bands, colour in judges if has_enough(summary) else []:
        count = sum(band["answers"] for band in bands)
        shares = np.array([band["answers"] for band in bands]) / count
        middles = (shares.cumsum() - shares / 2).tolist()
        estimates = [Estimate(**band["accuracy"]) for band in bands]
        values = [band["accuracy"]["value"] for band in bands]
        intervals = [estimate.interval for estimate in estimates]
        curves.append(Curve(name, middles, values, colour, intervals, count=count))
        drawn += estimates
        rows += [
            ReportRow(
                [name, _range(band, colour == MACHINE), band["answers"], estimate],
                style="ruled" if band is bands[0] else "",
            )
            for band, estimate in zip(bands, estimates, strict=True)
        ]
    plot = Plot(
        "confidence-plot",
        "Accuracy by confidence",
        caption(
            "Each judge's answers are ranked from the least confident to the most. The steeper "
            "the curve, the better confidence predicts accuracy.",
            plots.lines_note(drawn, "Vertical lines"),
        ),
        plots.reliability(curves, "Rank of confidence, %", diagonal=False),
    )
    table = ReportTable(
        "confidence",
        "Accuracy at each level of confidence",
        "A listener's confidence is their rating. The machine's is the probability that it gave "
        "to its answer, which should be close to its accuracy.",
        [
            ReportColumn("Judge"),
            ReportColumn("Confidence"),
            ReportColumn("Answers", "count"),
            ReportColumn("Accuracy", "percent"),
        ],
        rows,
    )
    return Section("sure", "Do they know when they are right?", [plot, table])


def _range(band: Summary, probability: bool) -> str:
    ends = [
        f"{100 * end:.0f}" if probability else f"{end:g}" for end in (band["low"], band["high"])
    ]
    return "–".join(dict.fromkeys(ends)) + ("%" if probability else "")
