"""Curves, ratings and pairs, against other libraries and known truths."""

from dataclasses import replace
from itertools import permutations

import krippendorff
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.special import expit, ndtri
from scipy.stats import spearmanr

from engine.comparison.agreement import interval_alpha
from engine.comparison.curves import Outcomes, curve
from engine.comparison.evidence import (
    Clip,
    ClipQuestion,
    Evidence,
    Judgement,
    Level,
    Score,
    SystemScores,
    same_or_different,
)
from engine.comparison.jackknife import Clusters, Statistic, mean
from engine.comparison.pairs import scaled, summarise_pairs
from engine.comparison.panel import Panel
from engine.comparison.ratings import analyse_questions
from engine.reports.conditions import Judge, _line

RATIOS = [-12, -6, 0, 6, 12]
LEVELS = [
    Level("clear", "unaltered"),
    *(Level(f"noise_{x}", "noisy", "noise", "snr_db", x) for x in RATIOS),
]


def simulated(rng, threshold=-2.0, listeners=40):
    """Four labels, and a logistic curve from guessing up to 85%. Speakers differ in threshold."""
    listener, speaker = np.divmod(np.arange(listeners * 60), 60)
    level = (listener + speaker) % len(LEVELS)
    ratio = np.array([100, *RATIOS])[level] + rng.normal(0, 2, 60)[speaker]
    right = rng.random(len(level)) < 0.25 + 0.6 * expit((ratio - threshold) / 3)
    return Outcomes(
        level, speaker % 4, right * 1.0, np.ones(len(level)), Clusters(speaker, listener)
    )


def test_a_threshold_and_a_cost_are_recovered_and_their_intervals_cover_the_truth():
    rng = np.random.default_rng(0)
    curves = [curve(simulated(rng), LEVELS) for _ in range(60)]
    offsets = rng.normal(0, 2, 100_000)
    truths = {
        ("thresholds", "noise"): -2,
        ("cost", "noise_0"): 0.6 * expit(-(2 + offsets) / 3).mean(),
    }
    for (measure, name), truth in truths.items():
        estimates = [found[measure][name] for found in curves]
        assert np.mean([x["value"] for x in estimates]) == pytest.approx(truth, rel=0.2)
        assert np.mean([x["interval"][0] < truth < x["interval"][1] for x in estimates]) > 0.88


def test_a_series_that_does_not_reach_the_halfway_point_has_no_threshold():
    outcomes = simulated(np.random.default_rng(0), threshold=30)
    assert curve(outcomes, LEVELS)["thresholds"]["noise"] == {"value": None, "interval": None}


@pytest.mark.parametrize(
    ("varied", "shares", "expected"),
    [("high_hz", [0.5, 0.5, 1.0], 800), ("low_hz", [1.0, 0.5, 0.5], 200)],
)
def test_a_threshold_in_hertz_is_interpolated_in_octaves(varied, shares, expected):
    levels = [Level(f"s_{x}", "filtered", "s", varied, x) for x in (100, 400, 1600)]
    level, speaker = np.divmod(np.arange(60), 20)
    right = (speaker < 20 * np.array(shares)[level]) * 1.0
    outcomes = Outcomes(level, speaker % 2, right, np.ones(60), Clusters(speaker))
    assert curve(outcomes, levels)["thresholds"]["s"]["value"] == pytest.approx(expected)


@pytest.fixture(scope="module")
def rated():
    """Nine listeners rate some of 24 clips, by how far each is from the label `a`."""
    rng = np.random.default_rng(0)
    distance = rng.normal(size=24) + np.arange(24) % 2
    clips = {f"r{i:02}": Clip(f"s{i:02}", "ab"[i % 2]) for i in range(24)}
    scores = {x: Score("a", [expit(-d), expit(d)]) for x, d in zip(clips, distance, strict=True)}
    table = np.clip(np.round(3.5 + distance + rng.normal(size=(9, 24))), 1, 7)
    table[rng.random(table.shape) < 0.65] = np.nan
    judgements = [
        Judgement(
            f"L{i}", f"r{j:02}", "", replies={"q": table[i, j], "c": "xy"[int(table[i, j] > 4)]}
        )
        for i, j in zip(*np.nonzero(np.isfinite(table)), strict=True)
    ]
    questions = [
        ClipQuestion("q", "Strong?", "scale", {str(x): str(x) for x in range(1, 8)}),
        ClipQuestion("c", "Which?", "choice", {"x": "x", "y": "y"}),
    ]
    evidence = Evidence(["a", "b"], clips, judgements, {"m": SystemScores(scores)}, "m")
    return Panel(replace(evidence, questions=questions, reference="a")), table, distance


def test_ratings_agree_with_scipy_and_the_krippendorff_package(rated):
    panel, table, distance = rated
    scale, choice = analyse_questions(panel).values()
    assert scale["by_label"]["b"]["mean"]["value"] == pytest.approx(np.nanmean(table[:, 1::2]))
    assert scale["alpha"]["value"] == pytest.approx(krippendorff.alpha(table))
    heard = np.isfinite(table).any(axis=0)
    means, (found,) = np.nanmean(table[:, heard], axis=0), scale["correlations"]
    assert found["all_clips"]["value"] == pytest.approx(spearmanr(means, distance[heard])[0])
    others = np.flatnonzero(heard) % 2 == 1
    expected = spearmanr(means[others], distance[heard][others])[0]
    assert found["other_labels"]["value"] == pytest.approx(expected)
    nominal = np.where(np.isnan(table), np.nan, table > 4)
    assert choice["shares"]["y"]["value"] == pytest.approx(np.nanmean(nominal))
    expected = krippendorff.alpha(nominal, level_of_measurement="nominal")
    assert choice["alpha"]["value"] == pytest.approx(expected)


def test_the_interval_of_alpha_is_that_of_really_leaving_each_one_out(rated):
    panel, *_ = rated
    shared = np.bincount(panel.item)[panel.item] > 1
    values = panel.column(lambda row: row.replies["q"])[shared]
    item, clusters = panel.item[shared], panel.clusters.where(shared)
    found = interval_alpha(clusters, item, values)

    def shifts(groups):
        kept = (groups != group for group in np.unique(groups))
        each = [interval_alpha(clusters.where(k), item[k], values[k])["value"] for k in kept]
        return np.array(each) - found["value"]

    expected = Statistic(found["value"], clusters, shifts).estimate(-1, 1)
    assert found["interval"] == pytest.approx(expected["interval"])


def test_intervals_over_pairs_allow_for_both_speakers():
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        pairs = np.array([rng.permutation(30)[:20] for _ in range(20)]).reshape(-1, 2)
        values = rng.normal(size=30)[pairs].sum(axis=1) + rng.normal(size=200)
        low, high = mean(
            values, Clusters(pairs[:, 0], np.arange(200) // 10, pairs[:, 1])
        ).estimate()["interval"]
        covered.append(low < 0 < high)
    assert 0.9 < np.mean(covered) < 0.99


def test_scaling_recovers_the_distances_of_points_in_a_plane():
    distances = pdist(np.random.default_rng(0).normal(size=(6, 2)))
    assert pdist(scaled(squareform(distances))) == pytest.approx(distances)


def test_a_system_says_same_where_its_probabilities_favour_one_label_for_both():
    assert same_or_different([0.4, 0.3, 0.3], [0.4, 0.3, 0.3]) == "same"
    assert same_or_different([0.4, 0.3, 0.3], [0.3, 0.4, 0.3]) == "different"


def test_pairs_give_d_prime_and_a_map_on_which_confused_labels_are_close():
    clips = {f"{label}{i}": Clip(f"{label}{i}", label) for label in "abc" for i in range(3)}
    judgements = [
        Judgement(
            f"L{n % 4}", x, "different" if (x[0] == "c") != (y[0] == "c") else "same", second=y
        )
        for n, (x, y) in enumerate(permutations(clips, 2))
    ]
    perfect = {x: Score(x[0], [float(x[0] == label) for label in "abc"]) for x in clips}
    evidence = Evidence(list("abc"), clips, judgements, {"m": SystemScores(perfect)}, "m")
    summary = summarise_pairs(Panel(evidence))
    people, machine = summary["listeners"], summary["systems"]["m"]
    assert people["d_prime"]["value"] == pytest.approx(ndtri(36.5 / 55) - ndtri(0.5 / 19))
    assert people["pairs"] == [[6, 18, 18], [18, 6, 18], [18, 18, 6]]
    assert (machine["accuracy"], machine["advantage"]["value"]) == (1, 18 / 72)
    assert pdist(list(people["map"].values())) == pytest.approx([0, 1, 1], abs=1e-5)
    assert pdist(list(machine["map"].values())) == pytest.approx([1, 1, 1], abs=1e-5)


def test_a_figure_leaves_out_a_point_that_rests_on_few_of_the_clips():
    points = [
        {"value": 0.6, "interval": None, "clips": 40},
        {"value": 1, "interval": None, "clips": 1},
    ]
    levels = LEVELS[:2]
    judge = Judge(
        "accdist-svm",
        {"accuracy": {x.name: point for x, point in zip(levels, points, strict=True)}},
    )
    line = _line(judge, levels, [40, 40], "clip")
    assert line.name == "accdist-svm (40 clips)"
    assert line.y == pytest.approx([0.6, np.nan], nan_ok=True)
