"""The report of a study whose listeners said whether two speakers have the same label."""

from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

from engine.comparison.by_condition import curves_of, joined
from engine.comparison.pairs import listeners_on_pairs, summarise_pairs, system_on_pairs
from engine.comparison.panel import Panel
from engine.comparison.summary import about
from engine.core.wording import counted
from engine.reports.comparison.methods import curve_statistics
from engine.reports.comparison.report import Figure, Report
from engine.reports.comparison.sections import comparison_plots, conditions, questions
from engine.reports.comparison.sections.summary_view import Summary, SummaryView, columns, measured
from engine.reports.drawing import MACHINE, PEOPLE
from engine.reports.exhibits import Cell, Estimate, Exhibit, Plot, ReportRow, ReportTable, Section
from engine.reports.marks import marked, marks, marks_note

_MAP_NOTE = (
    "Labels that lie close together were seldom called different. This is classical scaling of "
    "that rate, less the rate for pairs of one label. Every two labels must have been paired."
)


class PairReport(Report):
    task = "saying whether a pair of speakers had the same one of {labels}."

    def summarise(self, panel: Panel) -> dict[str, Any]:
        return about(panel) | {"task": "same-different"} | summarise_pairs(panel)

    @cached_property
    def curves(self) -> dict[str, Any] | None:
        if not (panel := joined(self.panel.evidence, self.by_condition)):
            return None
        systems = {name: system_on_pairs(panel, name) for name in panel.systems}
        return curves_of(panel, listeners_on_pairs(panel), systems, panel.level[panel.clip])

    @property
    def figures(self) -> list[Figure]:
        figures = []
        for name, side, colour in _sides(SummaryView(self.summary, self.inputs)):
            basis = f"{side['correct']:,} right of {counted(side['answers'], 'pair')}"
            style = "people" if colour == PEOPLE else "machine"
            figures.append(Figure(f"d′: {name}", Estimate(**side["d_prime"]), basis, style))
        return figures

    def _statistics(self) -> list[str]:
        sentences = [
            "Sensitivity is d′ = z(hits) − z(false alarms), where a hit is “different” for two "
            "labels, with ½ added to each count. Leaving out a speaker leaves out all their pairs."
        ]
        if self.machine:
            sentences.append(
                "A system scored each clip alone, and answered “same” where its probability that "
                "the two labels match was above the prior."
            )
        return [*sentences, *curve_statistics(self.panel)]

    def _sections(self, view: SummaryView) -> list[Section | None]:
        tables = [_sensitivity(view, "sensitivity", "On the same pairs", self.summary)]
        for number, level in enumerate(self.panel.evidence.levels if self.curves else (), 1):
            if panel := self.by_condition.get(level.name):
                name, title = f"sensitivity-{number}", f"Under “{level.name}”"
                tables.append(_sensitivity(view, name, title, summarise_pairs(panel)))
        more = "Under each condition", tables[1:]
        return [
            Section("sensitivity", "Can they tell same from different?", tables[:1], more=more),
            conditions.curves_section(view, self.curves, 0.5, "pair") if self.curves else None,
            Section("map", "Which labels sound alike?", [*_maps(view), _rates(view)]),
            *questions.sections(view, self.panel),
        ]


def _sides(view: SummaryView) -> list[tuple[str, Summary, str]]:
    sides = [("listeners", view.listeners, PEOPLE)]
    if view.machine:
        sides.append((marked(view.machine_name, view.machine), view.machine, MACHINE))
    return sides


def _sensitivity(view: SummaryView, name: str, title: str, summary: Summary) -> ReportTable:
    def cells(side: Summary) -> list[Cell]:
        rates = (Estimate(**side[key]) for key in ("hits", "false_alarms", "d_prime"))
        return [side["answers"], measured(side, "accuracy"), *rates]

    rows = [ReportRow(["Listeners", *cells(summary["listeners"]), None], style="strong")]
    for system, side in summary["systems"].items():
        style = "strong" if system == view.machine_name else ""
        rows.append(
            ReportRow([system, *cells(side), Estimate(**side["advantage"])], marks(side), style)
        )
    header = columns("text", "Judge") + columns("count", "Pairs")
    header += columns("percent", "Accuracy", "Hits", "False alarms")
    header += columns("number", "d′") + columns("points", "Minus listeners")
    note = (
        "A hit is “different” for two labels, and a false alarm is “different” for one. A d′ of 0 "
        f"is no sensitivity. In brackets are 95% intervals. {marks_note(rows)}"
    )
    return view.table(name, title, note.strip(), header, rows, shown=True)


def _maps(view: SummaryView) -> list[Exhibit]:
    sides = _sides(view) if len(view.summary["labels"]) > 2 else []
    coordinates = (
        x for _, side, _ in sides for point in (side["map"] or {}).values() for x in point
    )
    reach = 1.3 * max([0.05, *map(abs, coordinates)])
    maps: list[Exhibit] = []
    for name, side, colour in sides:
        points = {view.name_of(label): point for label, point in (side["map"] or {}).items()}
        who = (
            f"{name[0].upper() + name[1:] if colour == PEOPLE else name} (n = {side['answers']:,})"
        )
        drawing = comparison_plots.label_map(points, reach, colour, who) if points else None
        key = "listeners" if colour == PEOPLE else "machine"
        maps.append(Plot(f"map-{key}", f"The labels, as heard by {name}", _MAP_NOTE, drawing))
    return maps


def _rates(view: SummaryView) -> ReportTable:
    sides, names = _sides(view), list(map(view.name_of, view.summary["labels"]))
    rows = [
        ReportRow(
            [f"{names[a]} and {names[b]}", count]
            + [
                s["called_different"][a][b] / n if (n := s["pairs"][a][b]) else None
                for _, s, _ in sides
            ]
        )
        for a, b in combinations_with_replacement(range(len(names)), 2)
        if (count := view.listeners["pairs"][a][b])
    ]
    header = columns("text", "Labels") + columns("count", "Pairs")
    header += columns("percent", *(f"By {name}" for name, _, _ in sides))
    note = "How often each pair of labels was called different."
    return view.table("called-different", "Called different", note, header, rows)
