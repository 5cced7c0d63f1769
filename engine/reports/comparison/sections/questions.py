"""A section for each scale or choice that was asked about the clips."""

from collections.abc import Iterator

import numpy as np

from engine.comparison.evidence import ClipQuestion
from engine.comparison.panel import Panel
from engine.comparison.ratings import clip_means, distances
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.comparison.sections import comparison_plots
from engine.reports.comparison.sections.summary_view import Summary, SummaryView, columns
from engine.reports.drawing import PEOPLE
from engine.reports.exhibits import Estimate, Exhibit, Plot, ReportRow, ReportTable, Section
from engine.reports.marks import marked
from engine.reports.plots import Dot


def sections(view: SummaryView, panel: Panel) -> Iterator[Section]:
    for number, question in enumerate(panel.evidence.questions, 1):
        if analysis := view.summary["questions"].get(question.key):
            name = f"question-{number}"
            if question.kind == "scale":
                exhibits = _scale(view, panel, question, analysis, name)
            else:
                exhibits = [_shares(view, question, analysis, name)]
            if question.kind != "multiple" and not panel.has_pairs:
                exhibits.append(_agreement(view, question, analysis, name))
            yield Section(name, f"“{question.text}”", exhibits)


def _scale(
    view: SummaryView, panel: Panel, question: ClipQuestion, analysis: Summary, name: str
) -> list[Exhibit]:
    low, *_, high = question.options.values()
    axis = f"Mean rating, from {low} to {high}"
    by_label = {view.name_of(label): group for label, group in analysis["by_label"].items()}
    exhibits = _means(view, f"{name}-by-label", "label", by_label, axis)
    if len(analysis["by_condition"]) > 1:
        exhibits += _means(
            view, f"{name}-by-condition", "condition", analysis["by_condition"], axis
        )
    if analysis["correlations"]:
        exhibits.append(_correlations(view, analysis["correlations"], name))
    reference = panel.evidence.reference if analysis["correlations"] else None
    if reference and view.machine_name and view.has_enough:
        points = distances(panel, view.machine_name, reference), clip_means(panel, question.key)
        both, machine = np.isfinite(sum(points)), marked(view.machine_name, view.machine or {})
        across = f"Distance from {view.name_of(reference)}\n{machine}"
        drawing = comparison_plots.scatter(points[0][both], points[1][both], across, axis)
        note = f"A point for each of {both.sum():,} clips. Distance is log odds against the label."
        exhibits.append(Plot(f"{name}-distance", "Ratings against the machine", note, drawing))
    return exhibits


def _means(view: SummaryView, name: str, noun: str, groups: Summary, axis: str) -> list[Exhibit]:
    dots = [
        Dot(x, Estimate(**group["mean"]), PEOPLE, group["answers"]) for x, group in groups.items()
    ]
    note = caption("Each n counts ratings.", plots.lines_note(dot.estimate for dot in dots))
    plot = Plot(f"{name}-plot", f"Ratings by {noun}", note, plots.dots(dots, axis, percent=False))
    header = (
        columns("text", noun.capitalize()) + columns("count", "Ratings") + columns("number", "Mean")
    )
    rows = [[dot.name, dot.count, dot.estimate] for dot in dots]
    note = f"{axis}, with 95% intervals."
    if noun == "condition":
        header += columns("number", "Change")
        rows = [
            [*row, Estimate(**x["change"])] for row, x in zip(rows, groups.values(), strict=True)
        ]
        note += " The change is from the baseline condition."
    title = f"Mean rating of each {noun}"
    return [plot, view.table(name, title, note, header, map(ReportRow, rows), shown=True)]


def _correlations(view: SummaryView, correlations: list[Summary], name: str) -> ReportTable:
    rows = (
        ReportRow(
            [
                *(
                    marked(row["system"], view.systems[row["system"]]),
                    view.name_of(row["reference"]),
                ),
                *(row["clips"], Estimate(**row["all_clips"]), Estimate(**row["other_labels"])),
            ],
            style="strong" if row["system"] == view.machine_name else "",
        )
        for row in correlations
    )
    header = columns("text", "System", "Distance from") + columns("count", "Clips")
    header += columns("number", "ρ, all clips", "ρ, other labels")
    note = (
        "Spearman's ρ between a clip's mean rating and the system's log odds against the label. "
        "The last column leaves out that label's own clips, which alone can make a correlation."
    )
    return view.table(f"{name}-correlations", "Correlation with the machine", note, header, rows)


def _shares(view: SummaryView, question: ClipQuestion, analysis: Summary, name: str) -> ReportTable:
    groups = [(view.name_of(label), group) for label, group in analysis["by_label"].items()]
    rows = (
        ReportRow([title, group["answers"], *(Estimate(**x) for x in group["shares"].values())])
        for title, group in [("All clips", analysis), *groups]
    )
    header = columns("text", "Label") + columns("count", "Answers")
    header += columns("percent", *question.options.values())
    note = "The share of answers that gave each option, with 95% intervals."
    return view.table(f"{name}-shares", "Answers by label", note, header, rows)


def _agreement(
    view: SummaryView, question: ClipQuestion, analysis: Summary, name: str
) -> ReportTable:
    level = "interval" if question.kind == "scale" else "nominal"
    note = f"For {level} data, on clips with two answers or more: 0 is chance, and 1 is unanimity."
    header = columns("text", "Measure") + columns("number", "Value")
    row = ReportRow(["Krippendorff's α", Estimate(**analysis["alpha"])])
    return view.table(f"{name}-agreement", "Agreement on this question", note, header, [row])
