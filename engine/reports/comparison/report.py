"""A comparison's report: everything that is shown of its inputs, under some filters."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlencode

from engine.comparison.by_condition import condition_panels, identification_curves
from engine.comparison.panel import Panel
from engine.comparison.summary import headline, repeated, summarise
from engine.reports.comparison.filters import Filters, Subset
from engine.reports.comparison.inputs import ComparisonInputs
from engine.reports.comparison.matrices import Matrices
from engine.reports.comparison.methods import (
    identification_statistics,
    methods_paragraph,
    training_notes,
)
from engine.reports.comparison.omissions import Omissions
from engine.reports.comparison.sections import (
    accuracy,
    agreement,
    conditions,
    labels,
    listeners,
    questions,
)
from engine.reports.comparison.sections.summary_view import SummaryView
from engine.reports.exhibits import Estimate, Section


class Figure(NamedTuple):
    """One of the few numbers at the top of a report that has no confusion matrices."""

    title: str
    estimate: Estimate
    basis: str
    side: str = ""
    """`people` or `machine`, which gives it its colour."""


class Report(ABC):
    """What every task's report has."""

    task: ClassVar[str]
    """What listeners did, for the methods' first sentence."""
    matrices: Matrices | None = None

    def __init__(self, inputs: ComparisonInputs, filters: Filters, address: str = "") -> None:
        """`address` is the URL of its page, if it has one."""
        self.inputs, self.filters, self.address = inputs, filters, address
        self.panel = Panel(filters.apply(inputs.evidence))
        self.machine = self.panel.evidence.machine
        self.labels = [inputs.name_of(label) for label in self.panel.labels]
        self.subset = Subset(inputs, filters)
        self.omissions = Omissions(inputs, filters, self.panel)

    @abstractmethod
    def summarise(self, panel: Panel) -> dict[str, Any]:
        """The statistics of all the judgements, or of one condition's."""

    @abstractmethod
    def _sections(self, view: SummaryView) -> Sequence[Section | None]: ...

    def _statistics(self) -> Sequence[str]:
        """The methods' sentences on this task's own statistics."""
        return ()

    @property
    def figures(self) -> Sequence[Figure]:
        return ()

    def link(self, path: str = "", **more: object) -> str:
        """A URL under the report's own, with the same filters. Empty if it has no page."""
        query = self.filters.model_dump(include=set(Filters.model_fields), exclude_defaults=True)
        return self.address and f"{self.address}{path}?{urlencode(query | more)}".removesuffix("?")

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self.summarise(self.panel)

    @cached_property
    def by_condition(self) -> dict[str, Panel]:
        return condition_panels(self.panel.evidence)

    @cached_property
    def curves(self) -> dict[str, Any] | None:
        """Each judge's accuracy against the clips' conditions, if the task has right answers."""
        return None

    @cached_property
    def methods(self) -> str:
        parts = self.subset, self.panel, self.omissions
        return methods_paragraph(*parts, self.task, self._statistics())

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
            *self._pooling,
            *training_notes(self.panel),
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
        footnotes += [note.removesuffix(".") for note in (*self._pooling, *training_notes(panel))]
        if self.inputs.erasure_mark:
            footnotes.append(self.inputs.erasure_mark.removesuffix("."))
        return [*footnotes, *(warning.removesuffix(".") for warning in self.inputs.warnings)]

    @cached_property
    def sections(self) -> list[Section]:
        return list(filter(None, self._sections(SummaryView(self.summary, self.inputs))))

    @property
    def _pooling(self) -> list[str]:
        count = len(set(self.panel.level.tolist()))
        return [f"Figures that name no condition pool {count} conditions."] if count > 1 else []


class ComparisonReport(Report):
    """Of listeners who gave each clip a label."""

    task = "choosing among {labels}."
    matrices: Matrices

    def __init__(self, inputs: ComparisonInputs, filters: Filters, address: str = "") -> None:
        super().__init__(inputs, filters, address)
        self.matrices = Matrices(self.panel, self.labels, filters.show == "percent")

    @cached_property
    def headline(self) -> dict[str, Any]:
        return headline(self.panel)

    @cached_property
    def curves(self) -> dict[str, Any] | None:
        return identification_curves(self.panel.evidence, self.by_condition)

    def summarise(self, panel: Panel) -> dict[str, Any]:
        return summarise(panel)

    def _statistics(self) -> list[str]:
        return identification_statistics(self.panel)

    def _sections(self, view: SummaryView) -> list[Section | None]:
        by_condition = None
        if self.panel.evidence.levels and self.curves:
            by_condition = conditions.identification(
                view, self.curves, self.by_condition, self.matrices
            )
        return [
            by_condition,
            accuracy.accuracy(view),
            accuracy.individuals(view),
            agreement.consistency(view),
            labels.confusions(view),
            agreement.confidence(view),
            listeners.experience(view),
            listeners.impressions(view),
            *questions.sections(view, self.panel),
            labels.disagreements(view, lambda name: self.link("/clips", recording=name)),
        ]
