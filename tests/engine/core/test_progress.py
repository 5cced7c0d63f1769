"""Estimates of the time left, against work whose true end is known, and how they are shown."""

import io
import re
import sys
import threading

import pytest

from engine.core.progress import between, fold_of, part_of
from engine.core.progress_bar import progress_bar
from engine.core.progress_lines import ProgressLines
from engine.core.time_left import Estimate, Estimator, duration
from tests.clock import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def estimator(clock):
    return Estimator(clock)


def work(clock, estimator, progress, costs):
    """After each item, the estimate and the seconds that were truly left."""
    history = []
    for done, cost in enumerate(costs, 1):
        clock.now += cost
        progress("Encoding", done / len(costs))
        history.append((estimator.status().estimate, sum(costs[done:])))
    return history


@pytest.mark.parametrize(
    ("costs", "settled"),
    [
        pytest.param([2.0] * 100, 3, id="steady"),
        pytest.param([40.0] + [0.5] * 199, 8, id="compiling first"),
        pytest.param([0.001] * 900 + [3.0] * 100, 906, id="mostly cached"),
        pytest.param([0.05] * 900 + [3.0] * 100, 906, id="a cache that is slow to read"),
        pytest.param([0.001] * 7 + [0.5] + [0.01] * 2000, 1000, id="very quick items"),
        pytest.param([1.0, 3.0, 0.5, 2.5] * 50, 30, id="uneven recordings"),
    ],
)
def test_the_estimate_settles_on_the_truth(clock, estimator, costs, settled):
    for estimate, truth in work(clock, estimator, estimator, costs)[settled:]:
        if truth > 10:
            assert estimate.seconds == pytest.approx(truth, rel=0.2)


def test_a_burst_of_cached_items_promises_nothing(clock, estimator):
    history = work(clock, estimator, estimator, [0.001] * 900 + [3.0] * 100)
    assert not any(estimate for estimate, _ in history[:900])


def test_only_the_last_step_speaks_for_the_whole(clock, estimator):
    for progress, scope in [
        (part_of(part_of(estimator, 0, 2), 1, 2), "step"),
        (part_of(between(estimator, 0.5, 1), 0, 2), "step"),
        (part_of(between(estimator, 0.5, 1), 1, 2), "whole"),
        (estimator, "step"),  # Another may follow it, from 0 again.
    ]:
        estimate, truth = work(clock, estimator, progress, [2.0] * 20)[9]
        assert estimate == Estimate(pytest.approx(truth), scope)


@pytest.mark.parametrize(("end", "scope"), [(1, "whole"), (0.8, "folds")])
def test_folds_foretell_each_other_whatever_their_systems_cost(clock, estimator, end, scope):
    folds, seen = between(estimator, 0.25, end), []
    for fold in range(5):
        for index, cost in enumerate([1, 90 + 50 * (fold == 0), 9]):
            fold_of(folds, fold, 5, f"Fold {fold + 1}: ")(f"Training {index}", index / 3)
            seen.append(estimator.status().estimate)
            clock.now += cost
    assert seen[:3] == [None] * 3
    assert seen[3] == Estimate(pytest.approx(600), scope, at_most=True)
    assert [e.seconds for e in seen[6:]] == pytest.approx(
        [300, 299, 209, 200, 199, 109, 100, 99, 9]
    )
    assert not any(estimate.at_most for estimate in seen[6:])


def test_an_estimate_is_withdrawn_when_work_stalls_or_the_step_changes(clock, estimator):
    for done in range(1, 11):
        clock.now += 1
        estimator("Encoding", done / 100)
    clock.now += 20
    assert estimator.status().estimate.seconds == pytest.approx(89)
    clock.now += 20
    assert estimator.status().estimate is None
    estimator("Encoding", 0.11)
    assert estimator.status().estimate
    estimator("Aligning", 0.12)
    assert estimator.status().estimate is None


def test_wording():
    assert [duration(s) for s in (0, 59.6, 185, 7810)] == [
        "0 s",
        "1 min",
        "3 min 5 s",
        "2 h 10 min",
    ]
    assert Estimate(1, "step").text == "about 5 s left in this step"
    assert Estimate(170, "whole").text == "about 3 min left in all"
    assert Estimate(7750, "folds", True).text == "up to 2 h 10 min left for the folds"


def test_a_log_is_sparse_but_never_silent_for_long(clock, estimator):
    written = []
    lines = ProgressLines(estimator, lambda line: written.append((clock.now, line)))
    estimator("Training \x1b[1m\ngmm", 0.5)
    for clock.now in range(47 * 60):
        lines.write_if_due()
    times = [time for time, _ in written]
    assert written[0] == (10, "50% after 10 s: Training  [1m gmm")
    assert (
        len(times) < 60
        and max(b - a for a, b in zip(times, [*times[1:], 47 * 60], strict=True)) <= 60
    )


class Stream(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.terminal, self.flushed = terminal, threading.Event()

    def isatty(self):
        return self.terminal

    def flush(self):
        if "left" in self.getvalue():
            self.flushed.set()


def shown(clock, monkeypatch, stream):
    """What appears while a step is busy and reports nothing."""
    monkeypatch.setattr(sys, "stderr", stream)
    with progress_bar(clock=clock) as progress:
        for clock.now, share in [(1, 0.01), (5, 0.05)]:
            progress("Encoding", share)
        clock.now = 12
        assert stream.flushed.wait(30)
    return stream.getvalue()


def test_a_pipe_gets_plain_flushed_lines_on_standard_error(clock, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert shown(clock, monkeypatch, Stream(terminal=False)) == (
        "5% after 12 s: Encoding (about 2 min left in this step)\nDone after 12 s\n"
    )
    assert not capsys.readouterr().out


def test_a_terminal_gets_a_bar_with_the_estimate(clock, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    text = shown(clock, monkeypatch, Stream(terminal=True))
    assert (
        re.search(r"━.* 5% after \d+ s, about 2 min left in this step", text) and "Encoding" in text
    )


def test_quick_work_writes_nothing(clock, capsys):
    with progress_bar("Reading", clock) as progress:
        clock.now = 9
        progress("Reading", 1.0)
    assert capsys.readouterr() == ("", "")
