"""A pytest plugin for skipped tests: which are too slow for --quick, which --no-skips excuses,
and a summary that says how to run the rest."""

import re
from collections import Counter
from importlib.util import find_spec

import pytest

from tests.hub import TINY, download_failure
from tests.slow import is_slow

_NO_MODEL = pytest.StashKey[bool]()
_SLOW = "too slow for --quick"
_REMEDIES = {  # By a pattern in the reason that a test gives.
    _SLOW: "slow tests: make test ARGS=--all",
    "neural extra|'torch'|'transformers'": "need the pretrained encoders: make neural",
    "cannot be downloaded|package index": "need a download that failed: connect to the internet",
    "Chromium": "need a browser: apt install chromium",
    "PostgreSQL": "need a database server: apt install postgresql",
    r"g\+\+": "need a C++ compiler: apt install g++",
    "poppler": "need LaTeX or Poppler: apt install texlive-latex-recommended poppler-utils",
    "lme4": "need R: apt install r-cran-lme4",
    "real corpora": "need other people's recordings in ../shared: see docs/install.md#tests",
    "nvcc": "need nvcc: apt install nvidia-cuda-toolkit",
    "CuPy|'cupy'|NVIDIA": "need an NVIDIA GPU, and the cuda12 or the cuda13 extra",
}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="skip the tests in tests/slow.py")
    parser.addoption("--all", action="store_true", help="run the slow tests despite --quick")
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="run every test, and fail one that lacks a browser, a database, speech or a package",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """The `pretrained` marker names the models that a test needs, or else means the smallest."""
    option = item.config.option
    if option.quick and not (option.all or option.no_skips) and is_slow(item):
        pytest.skip(_SLOW)
    for marker in item.iter_markers("pretrained"):
        for name in marker.args or [TINY]:
            if reason := download_failure(name):
                item.stash[_NO_MODEL] = True
                pytest.skip(reason)
        if not (find_spec("torch") and find_spec("transformers")):
            pytest.skip("needs the neural extra")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector)


def _fail_if_skipped(report, node):
    excused = (
        hasattr(report, "wasxfail") or node.get_closest_marker("gpu") or _NO_MODEL in node.stash
    )
    if report.skipped and node.config.getoption("no_skips") and not excused:
        report.outcome, report.longrepr = "failed", f"--no-skips: {report.longrepr[-1]}"
    return report


def pytest_terminal_summary(terminalreporter):
    reasons = [report.longrepr[-1] for report in terminalreporter.stats.get("skipped", [])]
    if reasons:
        terminalreporter.section("skipped, and how to add them")
    for remedy, count in Counter(map(_remedy, reasons)).most_common():
        terminalreporter.line(f"{count:5} {remedy}")


def _remedy(reason):
    matching = (remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, reason))
    return next(matching, reason.removeprefix("Skipped: "))
