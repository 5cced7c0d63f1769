"""Each statistic against another implementation, a published figure or a sum done by hand."""

import csv
import json
import random
from dataclasses import replace

import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llreval.quick_eval import tarnon_2_eer
from scipy.stats import norm
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score, confusion_matrix

from benchmarks.interval_coverage import Setting, simulate
from engine.comparison import accuracy
from engine.comparison.evidence import Clip, Evidence, Judgement, Score, SystemScores
from engine.comparison.panel import Panel
from engine.comparison.summary import summarise


def study(labels=4, **more):
    setting = Setting(labels, speakers=48, listeners=9, each=14, core=3, clips_a_speaker=2, **more)
    return simulate(setting, np.random.default_rng(1))


def summary(evidence):
    return summarise(Panel(evidence))


def by_hand(votes, machine, **asked):
    """A clip's name starts with its label; its votes are listeners' answers, a letter each."""
    judgements = [
        Judgement(f"L{listener}", clip, answer, **{k: v[listener] for k, v in asked.items()})
        for clip, answers in votes.items()
        for listener, answer in enumerate(answers)
    ]
    clips = {clip: Clip(clip, clip[0], "female", 30) for clip in votes}
    scores = {clip: Score(answer) for clip, answer in machine.items()}
    return Evidence("abc", clips, judgements, {"m": SystemScores(scores)}, "m")


def test_accuracy_recall_and_confusions_match_scikit_learn():
    evidence = study()
    truth = [evidence.clips[each.recording].label for each in evidence.judgements]
    answers = [each.answer for each in evidence.judgements]
    found = summary(evidence)["listeners"]
    assert found["confusion"] == confusion_matrix(truth, answers).tolist()
    assert found["accuracy"] == pytest.approx(np.mean(np.array(truth) == answers))
    assert found["uar"] == pytest.approx(balanced_accuracy_score(truth, answers))


def test_alpha_matches_the_krippendorff_package():
    evidence = study()
    table = np.full((9, 96), np.nan)
    for each in evidence.judgements:
        table[int(each.listener[1:]), int(each.recording[1:])] = evidence.labels.index(each.answer)
    expected = krippendorff.alpha(table, level_of_measurement="nominal")
    assert summary(evidence)["listeners"]["alpha"]["value"] == pytest.approx(expected)


def test_error_consistency_is_cohens_kappa_of_being_right():
    evidence = study()
    scores, clips = evidence.systems["machine"].scores, evidence.clips
    people = [each.answer == clips[each.recording].label for each in evidence.judgements]
    machine = [scores[j.recording].answer == clips[j.recording].label for j in evidence.judgements]
    found = summary(evidence)["systems"]["machine"]["error_consistency"]
    assert found == pytest.approx(cohen_kappa_score(people, machine))


def test_the_yardstick_is_kappa_over_pairs_of_listeners():
    evidence = study()
    right = [(j, j.answer == evidence.clips[j.recording].label) for j in evidence.judgements]
    pairs = [
        (mine, theirs, 1 / len(others))
        for one, mine in right
        for others in [[r for j, r in right if j.recording == one.recording and j is not one]]
        for theirs in others
    ]
    first, second, weights = zip(*pairs, strict=True)
    expected = cohen_kappa_score(first, second, sample_weight=weights)
    assert summary(evidence)["listeners"]["error_consistency"] == pytest.approx(expected)


def test_two_label_eers_match_llreval():
    evidence = study(labels=2, skill=0.7)
    found, first = summary(evidence), evidence.labels[0]

    def eer(scores):
        target = np.array([evidence.clips[clip].label == first for clip, _ in scores])
        values = np.array([value for _, value in scores], float)
        return pytest.approx(tarnon_2_eer(values[target], values[~target]), abs=1e-6)

    signed = [
        (j.recording, j.confidence * (1 if j.answer == first else -1)) for j in evidence.judgements
    ]
    scores = evidence.systems["machine"].scores
    assert found["listeners"]["eer"] == eer(signed)
    heard = {clip for clip, _ in signed}
    assert found["systems"]["machine"]["eer"] == eer(
        [(c, scores[c].probabilities[0]) for c in heard]
    )
    assert summary(study(labels=3))["listeners"]["eer"] is None


def test_a_small_study_worked_by_hand():
    votes = {"a1": "aaab", "a2": "bb", "b1": "ab", "c1": "cccc"}
    evidence = by_hand(votes, {"a1": "b", "a2": "a", "b1": "b", "c1": "c"})
    found = summary(evidence)
    people, machine = found["listeners"], found["systems"]["m"]
    assert (people["correct"], people["answers"]) == (8, 12)
    assert people["accuracy_by_clip"]["value"] == pytest.approx((3 / 4 + 0 + 1 / 2 + 1) / 4)
    assert machine["advantage"]["value"] == pytest.approx(3 / 4 - 9 / 16)
    assert people["majority"]["accuracy"]["value"] == pytest.approx((1 + 0 + 1 / 2 + 1) / 4)
    assert found["chance"] == {"accuracy": 0.5, "uar": pytest.approx(1 / 3)}
    d_prime = norm.ppf(3.5 / 7) - norm.ppf(1.5 / 7)
    assert people["by_label"]["a"]["d_prime"]["value"] == pytest.approx(d_prime)
    parted = {
        side: [c["recording"] for c in clips] for side, clips in found["disagreements"].items()
    }
    assert parted == {"machine_right": ["a2"], "listeners_right": ["a1"]}
    panel = Panel(evidence)
    difference = accuracy.confusion_difference(panel, panel.systems["m"])
    assert difference.tolist() == [[0.25, -0.25, 0], [-0.5, 0.5, 0], [0, 0, 0]]
    assert people["interval"] is None, "four speakers are too few"


def test_listeners_who_hear_each_label_equally_often_have_a_chance_of_their_own():
    votes = {"a1": "a", "a2": "a", "a3": "a", "b1": "aaa"}
    found = summary(by_hand(votes, dict.fromkeys(votes, "a")))
    people, machine = found["listeners"], found["systems"]["m"]
    assert people["accuracy"] == people["chance"]["accuracy"] == 1 / 2
    assert machine["accuracy"] == machine["chance"]["accuracy"] == 3 / 4


def test_only_clips_that_both_sides_judged_count():
    evidence = by_hand({"a1": "aa", "a2": "bb", "b1": ""}, {"a1": "a", "b1": "a"})
    found = summary(evidence)
    assert found["counts"]["clips"] == 1
    assert found["listeners"]["accuracy"] == found["systems"]["m"]["accuracy"] == 1
    assert found["notes"] == ["Judgements left out because m has no score for the clip: 2."]


def test_a_system_with_fewer_clips_is_paired_on_those_alone():
    evidence = by_hand({"a1": "aa", "a2": "bb"}, {"a1": "a", "a2": "a"})
    partial = SystemScores({"a2": Score("a")})
    found = summary(replace(evidence, systems={**evidence.systems, "partial": partial}))["systems"]
    assert (found["m"]["advantage"]["value"], found["partial"]["advantage"]["value"]) == (0.5, 1)


def test_a_machine_meets_each_listener_on_their_own_clips():
    votes = {f"a{i}": "a" + "ab"[i < 1] + "ab"[i < 3] for i in range(5)}
    machine = {clip: "ab"[clip == "a4"] for clip in votes}
    standing = summary(by_hand(votes, machine))["systems"]["m"]["standing"]
    assert standing == {"beats": 1, "ties": 1, "loses_to": 1}


def test_the_thesis_analyses_of_listeners():
    evidence = by_hand(
        {"a1": "ab", "b1": "ab", "b2": "bb"},
        {"a1": "a", "b1": "a", "b2": "a"},
        groups=[{"lived_in": ["a"]}, {"lived_in": []}],
        condition=["practice", "no-practice"],
        cues=[["tone", "words"], ["tone"]],
        guessed_sex=["female", "male"],
        guessed_age=[26, 40],
        confidence=[5, 2],
    )
    ordered = [replace(j, position=i // 2) for i, j in enumerate(evidence.judgements)]
    found = summary(replace(evidence, judgements=ordered))["listeners"]

    def accuracies(groups):
        return {name: group["accuracy"]["value"] for name, group in groups.items()}

    assert accuracies(found["by_lived_in"]["groups"]) == {"yes": 1, "no": 0.6}
    assert found["by_lived_in"]["difference"]["value"] == pytest.approx(0.4)
    assert found["by_familiar"] is None
    assert list(found["by_condition"]["groups"]) == ["practice", "no-practice"]
    assert accuracies(found["by_position"]["groups"]) == {"later": 1, "earlier": 0.5}
    assert {cue: own["share"]["value"] for cue, own in found["cues"].items()} == {
        "tone": 1,
        "words": 0.5,
    }
    assert found["sex_estimates"]["accuracy"]["value"] == 0.5
    assert [found["age_estimates"][k]["value"] for k in ("absolute_error", "bias")] == [7, 3]
    assert [(band["low"], band["answers"]) for band in found["by_confidence"]] == [(2, 3), (5, 3)]


def test_places_that_are_not_labels_do_not_make_everyone_a_stranger():
    towns = [{"lived_in": ["Leeds"]}, {"lived_in": []}]
    evidence = by_hand({"a1": "ab", "b1": "ab"}, {"a1": "a", "b1": "a"}, groups=towns)
    assert summary(evidence)["listeners"]["by_lived_in"] is None


def test_the_thesis_listeners_pair_scottish_irish_and_northern_accents(shared):
    with (shared / "published" / "table-10.4-listeners.csv").open() as file:
        (_, *labels), *rows = csv.reader(file)
    said = [
        (true, answer)
        for true, *counts in rows
        for answer, count in zip(labels, counts, strict=True)
        for _ in range(int(count))
    ]
    clips = {f"r{i}": Clip(f"s{i}", true) for i, (true, _) in enumerate(said)}
    judgements = [Judgement(f"L{i % 24}", f"r{i}", answer) for i, (_, answer) in enumerate(said)]
    found = summary(Evidence(labels, clips, judgements, {}, None))["listeners"]
    assert (found["correct"], found["answers"], round(found["accuracy"], 4)) == (279, 479, 0.5825)
    pairs = [{labels[a], labels[b]} for a, b, _ in found["dendrogram"]["merges"] if b < len(labels)]
    for expected in ({"gla", "shl"}, {"roi", "uls"}, {"eyk", "lan"}):
        assert expected in pairs


def test_the_order_of_rows_changes_nothing():
    evidence = study()
    shuffled = random.Random(0).sample(list(evidence.judgements), len(evidence.judgements))
    turned = replace(evidence, judgements=shuffled, clips=dict(reversed(evidence.clips.items())))
    assert summary(turned) == summary(evidence)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.dictionaries(
        st.tuples(st.integers(0, 4), st.integers(0, 11)), st.sampled_from("aaab"), max_size=60
    ),
    st.lists(st.sampled_from([0.0, 0.5, 1.0, None]), min_size=12, max_size=12),
)
@pytest.mark.filterwarnings("error")
def test_any_scrap_of_data_gives_numbers_or_none(answers, shares):
    clips = {f"r{i}": Clip(f"s{i % 7}", "ab"[i % 3 == 0], "male", 40) for i in range(12)}
    judgements = [
        Judgement(f"L{who}", f"r{clip}", answer, clip % 2, condition="xy"[who % 2], position=clip)
        for (who, clip), answer in answers.items()
    ]
    scores = {
        f"r{i}": Score("ab"[p < 0.5], [p, 1 - p]) for i, p in enumerate(shares) if p is not None
    }
    systems = {"m": SystemScores(scores), "mute": SystemScores({})}
    found = summary(Evidence("ab", clips, judgements, systems, "m"))
    json.dumps(found, allow_nan=False)
    for side in (found["listeners"], found["systems"]["m"]):
        for value, interval in (
            ("accuracy", "interval"),
            ("uar", "uar_interval"),
            ("eer", "eer_interval"),
        ):
            if side[interval]:
                low, high = side[interval]
                assert 0 <= low <= side[value] + 1e-9 <= high + 2e-9 <= 1 + 2e-9
                assert low < high


def test_the_clips_of_one_label_have_a_recall_and_no_uar_or_eer():
    made = simulate(Setting(3, 30, 6, 30), np.random.default_rng(0))
    label = made.labels[0]
    own = [each for each in made.judgements if made.clips[each.recording].label == label]
    found = summary(replace(made, judgements=own))
    for side in (found["listeners"], found["systems"]["machine"]):
        assert (side["uar"], side["eer"], side["chance"]["uar"]) == (None, None, None)
        assert side["by_label"][label]["recall"]["value"] == side["accuracy"] > 0
        assert side["by_label"][label]["d_prime"]["value"] is None


def test_a_listener_who_judged_under_two_conditions_is_not_compared_with_themselves():
    once = study()
    both = [replace(each, condition=name) for each in once.judgements for name in "xy"]
    single, double = summary(once), summary(replace(once, judgements=both))
    assert double["counts"]["listeners"] == single["counts"]["listeners"]
    assert double["listeners"]["answers"] == 2 * single["listeners"]["answers"]
    for key in ("accuracy", "interval", "error_consistency"):
        assert double["listeners"][key] == pytest.approx(single["listeners"][key], abs=0.01)
    table = np.full((9, 192), np.nan)
    for each in both:
        unit = 2 * int(each.recording[1:]) + (each.condition == "y")
        table[int(each.listener[1:]), unit] = once.labels.index(each.answer)
    expected = krippendorff.alpha(table, level_of_measurement="nominal")
    assert double["listeners"]["alpha"]["value"] == pytest.approx(expected)
    assert f"under another condition: {len(once.judgements)}" in double["notes"][0]
