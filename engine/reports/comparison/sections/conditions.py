"""The section on listening conditions: which cues listeners and machines depend on."""

from dataclasses import replace

from engine.comparison import agreement
from engine.comparison.evidence import CLEAR_SUFFIX, descriptions
from engine.comparison.panel import Panel
from engine.reports.comparison.matrices import Matrices
from engine.reports.comparison.sections.summary_view import Summary, SummaryView, columns
from engine.reports.conditions import (
    MATCHED,
    MISMATCHED,
    Judge,
    condition_exhibits,
    line_colours,
)
from engine.reports.drawing import PEOPLE
from engine.reports.exhibits import Estimate, Matrix, ReportRow, ReportTable, Section
from engine.reports.marks import marked


def curves_section(view: SummaryView, curves: Summary, guessing: float, noun: str) -> Section:
    evidence = view.inputs.evidence
    own_names = {
        name: name.removesuffix(CLEAR_SUFFIX) if system.mismatched else name
        for name, system in evidence.systems.items()
    }
    colours = line_colours(own_names.values(), own_names.get(view.machine_name))
    judges = [Judge("Listeners", curves["listeners"], colour=PEOPLE)]
    for name, system in evidence.systems.items():
        training = MATCHED if system.matched else MISMATCHED if system.mismatched else ""
        marks = [mark for mark in system.marks if mark not in ("matched", "mismatched")]
        colour = colours.get(own_names[name], "")
        judges.append(Judge(own_names[name], curves["systems"][name], training, marks, colour))
    exhibits = condition_exhibits(evidence.levels, judges, guessing, noun)
    text = list(filter(None, [descriptions(evidence.levels)]))
    return Section("conditions", "Which cues do they depend on?", exhibits, text)


def identification(
    view: SummaryView, curves: Summary, panels: dict[str, Panel], matrices: Matrices
) -> Section:
    section = curves_section(view, curves, view.summary["chance"]["uar"] or 0, "clip")
    exhibits = [*section.exhibits, _consistency(view, panels)]
    more = "Each condition's matrices", _matrices(view, panels, matrices)
    return replace(section, exhibits=exhibits, more=more)


def _consistency(view: SummaryView, panels: dict[str, Panel]) -> ReportTable:
    between = (Estimate(**agreement.listener_consistency(panel)) for panel in panels.values())
    rows = [ReportRow(["Another listener", *between], style="strong")]
    for name, system in view.systems.items():
        kappas = (agreement.error_consistency(p, p.systems[name]) for p in panels.values())
        rows.append(ReportRow([marked(name, system), *(Estimate(**kappa) for kappa in kappas)]))
    header = columns("text", "A listener and") + columns("number", *panels)
    note = "Cohen's κ of right and wrong answers. At 0, two judges fail independently."
    return view.table("condition-consistency", "Error consistency in each", note, header, rows)


def _matrices(view: SummaryView, panels: dict[str, Panel], whole: Matrices) -> list[Matrix]:
    """Numbered by the condition's place in the design, since a name cannot go in a file's."""
    return [
        replace(
            matrix,
            name=f"condition-{number}-{matrix.name}",
            title=f"{matrix.title}, under “{level.name}”",
            system=f"{matrix.system or 'listeners'}, under “{level.name}”",
        )
        for number, level in enumerate(view.inputs.evidence.levels, 1)
        if level.name in panels
        for matrix in Matrices(panels[level.name], whole.labels, whole.percentages).panels[:2]
    ]
