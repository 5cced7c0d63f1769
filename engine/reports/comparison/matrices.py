"""A comparison's confusion matrices: those of the main figure, and the other systems'."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from engine.comparison.panel import Answers, Panel
from engine.core.arrays import Array
from engine.core.wording import counted
from engine.reports.exhibits import Matrix
from engine.reports.marks import marked

BY_JUDGEMENT = "The machine's answer counts once for each judgement of its clip"

_UNSAFE = re.compile(r"[^A-Za-z0-9-]")


@dataclass(frozen=True)
class Matrices:
    panel: Panel
    labels: Sequence[str]
    """The names that the researcher gave to the labels."""
    percentages: bool

    @cached_property
    def weights(self) -> Array | None:
        """Weights that count the machine's answer once for each judgement of its clip.

        Two matrices of counts can be subtracted only if they have the same n. None if the machine's
        matrix needs no weights, and so counts clips.
        """
        counts = self.panel.judgement_counts
        if self.percentages or not self.panel.evidence.machine or (counts == 1).all():
            return None
        return counts

    @cached_property
    def panels(self) -> list[Matrix]:
        """The main figure: the listeners' matrix, the machine's, and their difference."""
        panel, system = self.panel, self.panel.evidence.machine
        note = _right_of(panel.people, "judgement")
        people = self._matrix("listeners", "Listeners", panel.people, note)
        if system is None:
            return [people]
        machine = self.of_system(system, "machine", "Machine: ", self.weights)
        note = (
            f"The machine's cell minus the listeners', on {counted(len(panel.clips), 'clip')} and "
            f"{counted(len(panel.people), 'judgement')}. Positive where the machine gives the "
            "answer more often."
        )
        title = "Machine minus listeners"
        return [people, machine, machine.minus(people, "difference", title, note)]

    @cached_property
    def others(self) -> list[Matrix]:
        """A matrix of clips for each system that has none in the main figure.

        A system's name is a user's text, so only its letters and digits go into a file's name.
        """
        return [
            self.of_system(name, f"system-{number}-{_UNSAFE.sub('', name)[:40]}")
            for number, name in enumerate(self.panel.systems, start=1)
            if name != self.panel.evidence.machine or self.weights is not None
        ]

    def of_system(
        self, system: str, name: str, prefix: str = "", weights: Array | None = None
    ) -> Matrix:
        answers, judged = self.panel.systems[system], len(self.panel.judged_recordings)
        note = _right_of(answers, "clip")
        if (answered := self.panel.answered(system)) < judged:
            note += f" It answered {answered:,} of {counted(judged, 'clip')}."
        if weights is not None:
            note += f" {BY_JUDGEMENT}, so that both sides have the same n: "
            note += f"{answers.right @ weights:,.0f} right of {weights.sum():,.0f}."
        title = marked(system, vars(self.panel.evidence.systems[system]))
        return replace(self._matrix(name, prefix + title, answers, note, weights), system=title)

    def _matrix(
        self, name: str, title: str, answers: Answers, note: str, weights: Array | None = None
    ) -> Matrix:
        counts = answers.confusion(weights).astype(int)
        totals = counts.sum(axis=1).tolist()
        return Matrix(name, title, note, self.labels, counts.tolist(), totals, self.percentages)


def _right_of(answers: Answers, noun: str) -> str:
    return f"{int(answers.right.sum()):,} right of {counted(len(answers), noun)}."
