from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.studies.design.files import DesignError, build_design
from app.studies.plan import plan_clips
from app.studies.tasks.dealing import Candidate, choose_clips


def corpus(pairs, seconds=10.0):
    return [
        Candidate(index, speaker, label, seconds) for index, (speaker, label) in enumerate(pairs)
    ]


def one_each(sizes, recordings=1):
    return corpus(
        (f"{label}-{speaker}", f"label {label}")
        for label, size in enumerate(sizes)
        for speaker in range(size)
        for _ in range(recordings)
    )


def planned(sources, **settings):
    return plan_clips(sources, build_design({"template": "accent", **settings}))


def cards(plan, role):
    return [candidate for candidate, given in plan.roles.items() if given == role]


def dealt(plan, listeners):
    loads, random, sets = Counter(), np.random.default_rng(0), []
    for _ in range(listeners):
        sets.append(
            choose_clips(cards(plan, "core"), cards(plan, "pool"), loads, plan.set_size, random)
        )
        loads.update(card.id for card in sets[-1])
    return sets, loads


def widest_gap(plan, loads):
    by_label = defaultdict(list)
    for card in cards(plan, "pool"):
        by_label[card.label].append(loads[card.id])
    return max((max(counts) - min(counts) for counts in by_label.values()), default=0)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 25), min_size=2, max_size=14), st.integers(1, 3), st.integers(1, 30))
def test_clips_of_a_label_stay_within_one_judgement(sizes, recordings, listeners):
    plan = planned(one_each(sizes, recordings))
    sets, loads = dealt(plan, listeners)
    assert widest_gap(plan, loads) <= 1
    for clips in sets:
        assert len({card.speaker for card in clips}) == len(clips) == min(20, sum(sizes))
        assert set(cards(plan, "core")) <= set(clips)


def test_labels_are_even_in_each_set_and_over_the_study_however_uneven_the_corpus():
    sets, _ = dealt(planned(one_each([48, 48, 44, 32, 16, 8])), 200)
    for clips in sets:
        assert sorted(Counter(card.label for card in clips).values()) == [3, 3, 3, 3, 4, 4]
    totals = Counter(card.label for clips in sets for card in clips).values()
    assert max(totals) - min(totals) <= 1


@pytest.mark.parametrize("listeners", [5, 17, 60])
def test_speakers_who_have_every_label_are_still_heard_once_and_evenly(listeners):
    plan = planned(corpus((f"s{s}", f"l{label}") for s in range(12) for label in range(6)))
    sets, loads = dealt(plan, listeners)
    assert all(len({card.speaker for card in clips}) == 12 for clips in sets)
    assert all(set(Counter(card.label for card in clips).values()) == {2} for clips in sets)
    assert widest_gap(plan, loads) <= 1


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.sampled_from("xyz")), min_size=1))
def test_any_corpus_gives_full_sets_with_no_speaker_twice(pairs):
    plan = planned(corpus(pairs))
    for clips in dealt(plan, 4)[0]:
        assert len({card.speaker for card in clips}) == len(clips) == plan.set_size


def test_practice_speakers_are_not_in_the_test():
    plan = planned(one_each([6, 6, 6], recordings=3), practice={"per_label": 2})
    practice = cards(plan, "practice")
    assert set(Counter(card.label for card in practice).values()) == {2}
    tested = {source.speaker for source, role in plan.roles.items() if role != "practice"}
    assert len(tested) == 12
    assert not tested & {card.speaker for card in practice}


def test_clips_are_by_default_as_long_as_the_shortest_recording():
    sources = [s._replace(seconds=16.47 + s.id) for s in one_each([15, 15])]
    assert (planned(sources).seconds, sum(planned(sources).left_out.values())) == (16.4, 0)
    sources[0] = sources[0]._replace(seconds=1.0)
    assert (planned(sources).seconds, sum(planned(sources).left_out.values())) == (3.0, 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"clips": {"per_listener": 7}}, "only 6 speakers"),
        ({"clips": {"seconds": 11}}, "No recording of label 0 lasts 11 seconds"),
        ({"clips": {"common": 7}}, "only 6 recordings. Use 6 or fewer"),
        ({"practice": {"per_label": 3}}, "no speaker of label 0"),
    ],
)
def test_a_design_that_the_corpus_cannot_meet_says_why(settings, message):
    with pytest.raises(DesignError, match=message):
        planned(one_each([3, 3]), **settings)
