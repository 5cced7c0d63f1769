"""The report of a study whose listeners rated each clip."""

from typing import Any

from engine.comparison.panel import Panel
from engine.comparison.summary import about
from engine.core.wording import counted
from engine.reports.comparison.report import Figure, Report
from engine.reports.comparison.sections import questions
from engine.reports.comparison.sections.summary_view import SummaryView
from engine.reports.exhibits import Estimate, Section
from engine.reports.marks import marked


class RatingReport(Report):
    task = "rating each clip and giving no label. The clips were of {labels}."

    def summarise(self, panel: Panel) -> dict[str, Any]:
        """The rating is the evidence's question `answer`."""
        summary, systems = about(panel), panel.evidence.systems.items()
        marks = {name: dict.fromkeys(system.marks, True) for name, system in systems}
        listeners = summary["questions"].get("answer", {"answers": 0})
        return summary | {"task": "rating", "listeners": listeners, "systems": marks}

    @property
    def figures(self) -> list[Figure]:
        ratings, counts = self.summary["listeners"], self.summary["counts"]
        basis = (
            f"{counted(ratings['answers'], 'rating')} by {counted(counts['listeners'], 'listener')}"
        )
        figures = [
            Figure("Mean rating", Estimate(**ratings["mean"]), basis, "people"),
            Figure("Agreement", Estimate(**ratings["alpha"]), "Krippendorff's α"),
        ]
        for row in ratings["correlations"] if self.panel.evidence.reference else ():
            if row["system"] == self.machine:
                marks = self.summary["systems"][row["system"]]
                title = f"Correlation with {marked(row['system'], marks)}"
                label = self.inputs.name_of(row["reference"])
                basis = f"ρ with distance from {label}, on {counted(row['clips'], 'clip')}"
                figures.append(Figure(title, Estimate(**row["all_clips"]), basis, "machine"))
        return figures

    def _sections(self, view: SummaryView) -> list[Section]:
        return list(questions.sections(view, self.panel))
