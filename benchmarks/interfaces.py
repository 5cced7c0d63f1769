"""Times each feature through each interface, on a small input and on one ten times larger.

    python -m benchmarks.interfaces
    python -m benchmarks.interfaces --feature classify --feature "a study" --interface API

It prints a Markdown table, a row at a time. A case that fails is reported and passed over, and the
exit status is then 1. The cases are in benchmarks/cases.
"""

import argparse
import sys
import traceback
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases.registry import CASES, INTERFACES, Case
from benchmarks.cases.workbench import Workbench
from benchmarks.researcher import Researcher
from benchmarks.revisions import CHECKOUT, Cost, unpacked
from benchmarks.servers import Server

MODULES = "corpora", "experiments", "classifying", "studies", "comparisons", "upkeep"
"""In the order in which they run."""
HEADINGS = "Feature", "Interface", "Input", "Small s", "Large s", "Growth", "CPU s", "Peak MB"


def chosen_cases(features: Sequence[str], interfaces: Sequence[str]) -> list[Case]:
    for module in MODULES:
        import_module(f"benchmarks.cases.{module}")
    return [
        case
        for case in CASES
        if case.interface in interfaces
        and any(words.lower() in case.feature.lower() for words in features)
    ]


def measured_cells(case: Case, small: Workbench, large: Workbench) -> list[str]:
    case.measure(small)  # Discarded: a first run also compiles code, and starts processes.
    first = case.measure(small)
    if not case.grows:
        return ["", _seconds(first.wall_seconds), "", "", *_usage(first)]
    second = case.measure(large)
    return [
        f"{small.sizes[case.grows]:,} → {large.sizes[case.grows]:,} {case.grows}",
        _seconds(first.wall_seconds),
        _seconds(second.wall_seconds),
        f"{second.wall_seconds / first.wall_seconds:.1f} ×",
        *_usage(first, second),
    ]


def print_table(cases: Sequence[Case], small: Workbench, large: Workbench) -> int:
    """Returns the number of failures, whose tracebacks go to standard error."""
    _print_row(HEADINGS)
    print("|---" * len(HEADINGS) + "|")
    failures = 0
    for case in cases:
        try:
            cells = measured_cells(case, small, large)
        except Exception:
            traceback.print_exc()
            cells, failures = ["**Failed**", "", "", "", "", ""], failures + 1
        _print_row([case.feature, case.interface, *cells])
    return failures


def _usage(*costs: Cost) -> list[str]:
    return [
        " → ".join(_seconds(cost.cpu_seconds) for cost in costs),
        " → ".join(f"{cost.peak_bytes / 1e6:,.0f}" for cost in costs),
    ]


def _seconds(seconds: float) -> str:
    return f"{seconds:#.2g}" if seconds < 9.95 else f"{seconds:.0f}"


def _print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--feature", action="append", help="words in its name; repeatable")
    parser.add_argument("--interface", action="append", choices=INTERFACES, help="repeatable")
    parser.add_argument("--revision", help="a git revision to time, instead of the checkout")
    asked = parser.parse_args()
    if not (cases := chosen_cases(asked.feature or [""], asked.interface or INTERFACES)):
        parser.error("No case has that feature and interface.")
    with ExitStack() as stack:
        revision = stack.enter_context(unpacked(asked.revision)) if asked.revision else CHECKOUT
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="isogloss-")))
        (folder / "data").mkdir()
        server = Server(folder / "data", revision=revision)
        researcher = cache(lambda: Researcher(stack.enter_context(server)))
        small, large = (Workbench(revision, folder, scale, researcher) for scale in (1, 10))
        failures = print_table(cases, small, large)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
