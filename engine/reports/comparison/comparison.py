"""One comparison: a source seen through some filters, and all that is shown of it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from engine.comparison.panel import Panel
from engine.comparison.summary import headline, repeated, summarise
from engine.reports.comparison import methods
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.matrices import Matrices
from engine.reports.comparison.omissions import Omissions
from engine.reports.comparison.sections import agreement, labels, listeners, scores
from engine.reports.comparison.sections.reading import with_gaps_explained
from engine.reports.comparison.source import Source
from engine.reports.comparison.subset import Subset
from engine.reports.exhibits import Section


class Comparison:
    def __init__(self, source: Source, filters: Filters, address: str = "") -> None:
        """`address` is that of its page, where it has one."""
        self.source, self.filters, self.address = source, filters, address
        self.panel = Panel(filters.apply(source.evidence))
        self.machine = self.panel.evidence.lead
        self.labels = [source.name_of(label) for label in self.panel.labels]
        self.subset = Subset(source, filters)
        self.omissions = Omissions(source, filters, self.panel)
        self.matrices = Matrices(self.panel, self.labels, filters.show == "percent")

    def link(self, path: str = "", **more: object) -> str:
        """An address under its page's that keeps the filters."""
        return self.address and self.address + path + self.filters.query(**more)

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
        source, reading = self.source, list(self.source.evidence.notes)
        if self.subset.restrictions:
            reading = [f"{note.removesuffix('.')} (in the whole table)." for note in reading]
        return [
            *(f"{choice}." for choice in self.subset.described),
            *self.omissions.notes(),
            *self.omissions.unanswered(),
            *repeated(self.panel),
            *reading,
            *source.erasures,
            *source.cautions,
        ]

    @cached_property
    def marks(self) -> list[str]:
        """What each figure and table says of its data once it is a file of its own."""
        marks, panel = self.subset.described, self.panel
        if len(panel.clips) < len(panel.judged):
            marks.append(
                f"Only the clips that {self.machine} answered: "
                f"{len(panel.clips):,} of {len(panel.judged):,}"
            )
        if self.source.erasure_mark:
            marks.append(self.source.erasure_mark.removesuffix("."))
        return [*marks, *(warning.removesuffix(".") for warning in self.source.warnings)]

    @cached_property
    def sections(self) -> list[Section]:
        found, name_of = self.summary, self.source.name_of
        sections = (
            scores.accuracy(found, name_of),
            scores.individuals(found),
            agreement.consistency(found),
            labels.confusions(found, name_of),
            agreement.confidence(found),
            listeners.experience(found),
            listeners.impressions(found),
            labels.disagreements(
                found, self.source, lambda name: self.link("/clips", recording=name)
            ),
        )
        return [
            replace(section, exhibits=list(map(with_gaps_explained, section.exhibits)))
            for section in sections
            if section
        ]
