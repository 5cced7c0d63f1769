"""One comparison: a inputs seen through some filters, and all that is shown of it."""

from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from engine.comparison.panel import Panel
from engine.comparison.summary import headline, repeated, summarise
from engine.reports.comparison import methods
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.inputs import ComparisonInputs
from engine.reports.comparison.matrices import Matrices
from engine.reports.comparison.omissions import Omissions
from engine.reports.comparison.sections import accuracy, agreement, labels, listeners
from engine.reports.comparison.sections.common import with_gaps_explained
from engine.reports.comparison.subset import Subset
from engine.reports.exhibits import Section


class ComparisonReport:
    def __init__(self, inputs: ComparisonInputs, filters: Filters, address: str = "") -> None:
        """`address` is that of its page, where it has one."""
        self.inputs, self.filters, self.address = inputs, filters, address
        self.panel = Panel(filters.apply(inputs.evidence))
        self.machine = self.panel.evidence.machine
        self.labels = [inputs.name_of(label) for label in self.panel.labels]
        self.subset = Subset(inputs, filters)
        self.omissions = Omissions(inputs, filters, self.panel)
        self.matrices = Matrices(self.panel, self.labels, filters.show == "percent")

    def link(self, path: str = "", **more: object) -> str:
        """An address under its page's that keeps the filters."""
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
        return methods.paragraph(self)

    @cached_property
    def notes(self) -> list[str]:
        """What is said beside the headline."""
        inputs, reading = self.inputs, list(self.inputs.evidence.notes)
        if self.subset.restrictions:
            reading = [f"{note.removesuffix('.')} (in the whole table)." for note in reading]
        return [
            *(f"{choice}." for choice in self.subset.described),
            *self.omissions.notes(),
            *self.omissions.unanswered(),
            *repeated(self.panel),
            *reading,
            *inputs.erasures,
            *inputs.cautions,
        ]

    @cached_property
    def marks(self) -> list[str]:
        """What each figure and table says of its data once it is a file of its own."""
        marks, panel = self.subset.described, self.panel
        if len(panel.clips) < len(panel.judged_recordings):
            marks.append(
                f"Only the clips that {self.machine} answered: "
                f"{len(panel.clips):,} of {len(panel.judged_recordings):,}"
            )
        if self.inputs.erasure_mark:
            marks.append(self.inputs.erasure_mark.removesuffix("."))
        return [*marks, *(warning.removesuffix(".") for warning in self.inputs.warnings)]

    @cached_property
    def sections(self) -> list[Section]:
        found, name_of = self.summary, self.inputs.name_of
        sections = (
            accuracy.accuracy(found, name_of),
            accuracy.individuals(found),
            agreement.consistency(found),
            labels.confusions(found, name_of),
            agreement.confidence(found),
            listeners.experience(found),
            listeners.impressions(found),
            labels.disagreements(
                found, self.inputs, lambda name: self.link("/clips", recording=name)
            ),
        )
        return [
            replace(section, exhibits=list(map(with_gaps_explained, section.exhibits)))
            for section in sections
            if section
        ]
