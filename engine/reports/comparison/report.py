"""A comparison's report: everything that is shown of its inputs, under some filters."""

from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from engine.comparison.panel import Panel
from engine.comparison.summary import headline, repeated, summarise
from engine.reports.comparison.filters import Filters, Subset
from engine.reports.comparison.inputs import ComparisonInputs
from engine.reports.comparison.matrices import Matrices
from engine.reports.comparison.methods import methods_paragraph
from engine.reports.comparison.omissions import Omissions
from engine.reports.comparison.sections import accuracy, agreement, labels, listeners
from engine.reports.comparison.sections.summary_view import SummaryView
from engine.reports.exhibits import Section


class ComparisonReport:
    def __init__(self, inputs: ComparisonInputs, filters: Filters, address: str = "") -> None:
        """`address` is the URL of its page, if it has one."""
        self.inputs, self.filters, self.address = inputs, filters, address
        self.panel = Panel(filters.apply(inputs.evidence))
        self.machine = self.panel.evidence.machine
        self.labels = [inputs.name_of(label) for label in self.panel.labels]
        self.subset = Subset(inputs, filters)
        self.omissions = Omissions(inputs, filters, self.panel)
        self.matrices = Matrices(self.panel, self.labels, filters.show == "percent")

    def link(self, path: str = "", **more: object) -> str:
        """A URL under the report's own, with the same filters. Empty if it has no page."""
        query = self.filters.model_dump(include=set(Filters.model_fields), exclude_defaults=True)
        return self.address and f"{self.address}{path}?{urlencode(query | more)}".removesuffix("?")

    @cached_property
    def headline(self) -> dict[str, Any]:
        return headline(self.panel)

    @cached_property
    def summary(self) -> dict[str, Any]:
        return summarise(self.panel)

    @cached_property
    def methods(self) -> str:
        return methods_paragraph(self.subset, self.panel, self.omissions)

    @cached_property
    def notes(self) -> list[str]:
        """The sentences under the headline."""
        inputs, reading_notes = self.inputs, list(self.inputs.evidence.notes)
        if self.subset.restrictions:
            reading_notes = [
                f"{note.removesuffix('.')} (in the whole table)." for note in reading_notes
            ]
        return [
            *(f"{choice}." for choice in self.subset.described),
            *self.omissions.notes(),
            *self.omissions.unanswered(),
            *repeated(self.panel),
            *reading_notes,
            *inputs.erasures,
            *inputs.cautions,
        ]

    @cached_property
    def footnotes(self) -> list[str]:
        """What to print on each exported figure and table, to say which data it shows."""
        footnotes, panel = self.subset.described, self.panel
        if len(panel.clips) < len(panel.judged_recordings):
            footnotes.append(
                f"Only the clips that {self.machine} answered: "
                f"{len(panel.clips):,} of {len(panel.judged_recordings):,}"
            )
        if self.machine and panel.evidence.systems[self.machine].outside:
            footnotes.append(f"The machine, {self.machine}, was not trained or run by Isogloss")
        if self.inputs.erasure_mark:
            footnotes.append(self.inputs.erasure_mark.removesuffix("."))
        return [*footnotes, *(warning.removesuffix(".") for warning in self.inputs.warnings)]

    @cached_property
    def sections(self) -> list[Section]:
        view = SummaryView(self.summary, self.inputs)
        sections = (
            accuracy.accuracy(view),
            accuracy.individuals(view),
            agreement.consistency(view),
            labels.confusions(view),
            agreement.confidence(view),
            listeners.experience(view),
            listeners.impressions(view),
            labels.disagreements(view, lambda name: self.link("/clips", recording=name)),
        )
        return [section for section in sections if section]
