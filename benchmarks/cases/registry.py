"""The list of cases, to which the `case` decorator adds."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.cases.workbench import Workbench
from benchmarks.revisions import Cost

COMMAND, PAGES, API, PYTHON = INTERFACES = "command", "pages", "API", "Python"

Measure = Callable[[Workbench], Cost]


@dataclass(frozen=True)
class Case:
    feature: str
    interface: str
    grows: str
    """The size that is ten times larger in the second run: a key of `workbench.SMALL`, or none."""
    measure: Measure


CASES: list[Case] = []


def case(feature: str, interface: str, grows: str = "") -> Callable[[Measure], Measure]:
    def register(measure: Measure) -> Measure:
        CASES.append(Case(feature, interface, grows, measure))
        return measure

    return register
