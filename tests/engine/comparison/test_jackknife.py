from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.interval_coverage import Setting, coverage, simulate
from engine.comparison.agreement import _chance_corrected_agreement
from engine.comparison.jackknife import Clusters, balanced_mean, mean
from engine.comparison.panel import Panel


def test_intervals_cover_about_95_percent_where_the_usual_one_does_not():
    setting = Setting(labels=3, speakers=45, listeners=16, each=12, core=2)
    found = coverage(setting, 400, population=24_000)
    for name in ("Listeners' accuracy", "Listeners' UAR", "Machine minus listeners"):
        assert 0.92 <= found[name] <= 0.98, found
    assert min(found[name] for name in ("Error consistency", "Alpha", "Listeners' d′")) > 0.92
    assert found["Accuracy, as if independent"] < 0.85


@pytest.mark.parametrize(
    "statistic",
    [
        lambda people: balanced_mean(people.right, people.truth, people.clusters),
        lambda people: _chance_corrected_agreement(
            people.clusters, people.clip, people.answer, unbiased=True
        ),
    ],
    ids=["uar", "alpha"],
)
@pytest.mark.parametrize("grouping", [0, 1, 2], ids=["speaker", "listener", "both"])
def test_shifts_are_what_leaving_the_group_out_really_does(statistic, grouping):
    setting = Setting(labels=3, speakers=12, listeners=7, each=9, core=1, clips_a_speaker=2)
    people = Panel(simulate(setting, np.random.default_rng(0))).people
    people = people.where(np.bincount(people.clip)[people.clip] > 1)
    whole = statistic(people)
    groups = whole.clusters.groupings[grouping]
    without = [statistic(people.where(groups != group)).value for group in range(groups.max() + 1)]
    assert whole.value + whole.shifts(groups) == pytest.approx(without)


@pytest.mark.parametrize("right", [0, 1, 60, 199, 200])
def test_a_system_with_one_clip_a_speaker_gets_wilsons_interval(right):
    found = mean(np.arange(200) < right, Clusters(np.arange(200))).proportion()
    assert found["interval"] == pytest.approx(
        binomtest(right, 200).proportion_ci(method="wilson"), abs=1e-3
    )


def test_hearing_the_same_speakers_more_often_adds_no_certainty_about_speakers():
    speaker, listener = np.tile(np.arange(20), 50), np.repeat(np.arange(50), 20)
    crowd = mean(speaker < 12, Clusters(speaker, listener)).proportion()["interval"]
    alone = mean(np.arange(20) < 12, Clusters(np.arange(20))).proportion()["interval"]
    assert crowd == pytest.approx(alone)


@pytest.mark.parametrize("too_few", [{"speakers": 4, "each": 4}, {"listeners": 2}])
def test_too_few_speakers_or_listeners_give_no_interval(too_few):
    setting = replace(Setting(labels=2, speakers=40, listeners=40, each=20), **too_few)
    people = Panel(simulate(setting, np.random.default_rng(0))).people
    assert mean(people.right, people.clusters).proportion()["interval"] is None
