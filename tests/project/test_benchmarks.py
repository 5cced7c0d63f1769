"""The benchmarks measure what they say, and a failure does not stop the table."""

import sys

import pytest

from benchmarks.cases.registry import Case
from benchmarks.cases.workbench import Workbench
from benchmarks.interfaces import chosen_cases, print_table
from benchmarks.revisions import CHECKOUT, Cost, measure


def test_a_childs_memory_and_time_are_counted():
    child = (
        "import time; held = b'x' * 200_000_000; time.sleep(1)\n"
        "while time.process_time() < 0.3: pass"
    )
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    cost = measure([sys.executable, "-c", parent], {})
    assert 200e6 < cost.peak_bytes < 300e6 and cost.cpu_seconds >= 0.3


def test_a_failed_command_shows_its_output():
    with pytest.raises(RuntimeError, match="no such corpus"):
        measure([sys.executable, "-c", "raise SystemExit('no such corpus')"], {})


def test_the_table_gives_growth_and_goes_on_after_a_failure(tmp_path, capsys):
    def squared(bench):
        return Cost(bench.sizes["readings"] ** 2 / 2, 0.25, 3_000_000)

    cases = [Case("Fail", "API", "", lambda bench: 1 / 0), Case("Fit", "API", "readings", squared)]
    benches = (Workbench(CHECKOUT, tmp_path, scale, None) for scale in (1, 10))
    assert print_table(cases, *benches) == 1
    printed = capsys.readouterr()
    *_, failed, fitted = printed.out.splitlines()
    assert "Failed" in failed and "ZeroDivisionError" in printed.err
    assert fitted == "| Fit | API | 1 → 10 readings | 0.50 | 50 | 100.0 × | 0.25 → 0.25 | 3 → 3 |"


def test_cases_are_chosen_by_feature_and_interface():
    chosen = chosen_cases(["check a"], ["command", "Python"])
    assert [(case.feature, case.interface) for case in chosen] == [
        ("Check a corpus", "command"),
        ("Check a corpus", "Python"),
    ]
