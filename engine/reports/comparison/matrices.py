"""A comparison's confusion matrices: the main figure's panels, and the other systems'."""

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
    """As they are shown."""
    percentages: bool

    @cached_property
    def weights(self) -> Array | None:
        """Counts can be subtracted only where both sides have the same n, so they count judgements.

        None where the machine's panel counts clips.
        """
        heard = self.panel.judgement_counts
        if self.percentages or not self.panel.evidence.machine or (heard == 1).all():
            return None
        return heard

    @cached_property
    def panels(self) -> list[Matrix]:
        """The listeners', and then the machine's and their difference."""
        panel, lead = self.panel, self.panel.evidence.machine
        people = self._matrix(
            "listeners", "Listeners", panel.people, _score(panel.people, "judgement")
        )
        if lead is None:
            return [people]
        machine = self._of_system(lead, "machine", f"Machine: {self._marked(lead)}", self.weights)
        note = (
            f"The machine's cell minus the listeners', on {counted(len(panel.clips), 'clip')} and "
            f"{counted(len(panel.people), 'judgement')}. Positive where the machine gives the "
            "answer more often."
        )
        title = "Machine minus listeners"
        return [people, machine, machine.minus(people, "difference", title, note)]

    @cached_property
    def others(self) -> list[Matrix]:
        """By clip, for each system that has no such panel.

        A system's name may be anyone's text, so only its plain letters reach a file's.
        """
        return [
            self._of_system(
                name, f"system-{number}-{_UNSAFE.sub('', name)[:40]}", self._marked(name)
            )
            for number, name in enumerate(self.panel.systems, start=1)
            if name != self.panel.evidence.machine or self.weights is not None
        ]

    def _of_system(
        self, system: str, name: str, title: str, weights: Array | None = None
    ) -> Matrix:
        side, judged = self.panel.systems[system], len(self.panel.judged_recordings)
        note = _score(side, "clip")
        if (answered := self.panel.answered(system)) < judged:
            note += f" It answered {answered:,} of {counted(judged, 'clip')}."
        if weights is not None:
            note += f" {BY_JUDGEMENT}, so that both sides have the same n: "
            note += f"{side.right @ weights:,.0f} right of {weights.sum():,.0f}."
        return replace(self._matrix(name, title, side, note, weights), system=self._marked(system))

    def _marked(self, system: str) -> str:
        return marked(system, vars(self.panel.evidence.systems[system]))

    def _matrix(
        self, name: str, title: str, side: Answers, note: str, weights: Array | None = None
    ) -> Matrix:
        counts = side.confusion(weights).astype(int)
        totals = counts.sum(axis=1).tolist()
        return Matrix(name, title, note, self.labels, counts.tolist(), totals, self.percentages)


def _score(side: Answers, noun: str) -> str:
    return f"{int(side.right.sum()):,} right of {counted(len(side), noun)}."
