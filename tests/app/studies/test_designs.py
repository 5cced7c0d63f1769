"""Designs with conditions: who hears what, and which designs are refused."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import insert, select

from app.corpora.orm import StoredCorpus, StoredRecording
from app.listening.assignment import assign_clips
from app.listening.counterbalancing import block_orders
from app.platform.database import now
from app.studies import service
from app.studies.clips import new_clips
from app.studies.design.files import DesignError, build_design
from app.studies.forecast import LISTENER_SHARE, SPEAKER_SHARE, Forecast
from app.studies.listeners.orm import Listener, Trial
from app.studies.material import plan_for
from app.studies.plan import plan_clips
from app.studies.tasks.dealing import Candidate
from app.studies.tasks.protocol import Dealt
from app.studies.tasks.registry import TASKS
from engine.comparison.jackknife import Clusters, mean
from tests.app.studies.scripted import quick_design

THREE = {"clear": {}, "melody": {"high_hz": 400}, "backwards": {"reverse": True}}


@pytest.fixture
def draft(db, settings):
    """Makes a study of 36 speakers of three labels. There is no audio."""
    corpus = StoredCorpus(
        name="c", folder="none", digest="", labels=list("abc"), synthetic=True, notes=[]
    )
    db.add(corpus)
    db.flush()
    rows = [
        {
            "name": f"r{i}",
            "speaker": f"s{i}",
            "label": "abc"[i % 3],
            "digest": str(i),
            "details": {},
        }
        for i in range(36)
    ]
    db.execute(
        insert(StoredRecording).values(corpus_id=corpus.id, file="none", seconds=10.26), rows
    )

    def make(**changes):
        design = build_design({"template": "accent", "conditions": THREE} | changes)
        return service.create(db, settings, corpus, design)

    return make


@pytest.fixture
def deal(db, settings):
    """The test trials of each listener who stays. Every `drop_out`-th one leaves at once."""

    def run(study, count, drop_out=0):
        clips = new_clips(db, study, study.design, plan_for(db, settings, study, study.design))
        db.add_all(clips)
        db.flush()
        by_id, sets = {clip.id: clip for clip in clips}, {}
        while len(sets) < count:
            db.add(listener := Listener(study_id=study.id, key_digest=str(now())))
            db.commit()
            assign_clips(db.connection(), study.id, listener.id, wants_all=False)
            db.refresh(listener)
            if drop_out and listener.id % drop_out == 0:
                listener.seen_at -= timedelta(days=1)
                continue
            query = select(Trial).filter_by(listener_id=listener.id, kind="clip", block="test")
            sets[listener] = [
                [by_id[i] for i in (trial.clip_id, trial.second_clip_id) if i]
                for trial in db.scalars(query.order_by(Trial.id))
            ]
        return sets

    return run


def spread(counts):
    return max(counts.values()) - min(counts.values())


def test_within_listeners_every_clip_is_heard_about_equally_through_drop_outs(draft, deal):
    sets = deal(draft(clips={"per_listener": 18, "common": 0}), 24, drop_out=3)
    for trials in sets.values():
        assert Counter(clip.condition for (clip,) in trials) == dict.fromkeys(THREE, 6)
        assert len({clip.recording.speaker for (clip,) in trials}) == 18
    heard = Counter(clip for trials in sets.values() for (clip,) in trials)
    assert len(heard) == 108 and spread(heard) <= 2
    assert Counter(heard.values())[4] > 90


def test_conditions_that_do_not_divide_a_set_even_out_across_listeners(draft, deal):
    sets = deal(draft(clips={"per_listener": 7}), 6)
    assert Counter(c.condition for trials in sets.values() for (c,) in trials) == dict.fromkeys(
        THREE, 14
    )


def test_between_listeners_each_hears_one_condition_crossed_with_practice(draft, deal):
    study = draft(presentation={"conditions": "between"}, practice={"per_label": 1})
    sets = deal(study, 12, drop_out=4)
    groups = Counter(
        (who.condition, *{c.condition for (c,) in trials}) for who, trials in sets.items()
    )
    assert groups == {(kind, name): 2 for kind in ("practice", "no-practice") for name in THREE}


def test_blocks_come_in_every_order_equally_often(draft, deal):
    sets = deal(draft(presentation={"order": "blocks"}), 12, drop_out=5)
    orders = Counter(tuple(clip.condition for (clip,) in trials) for trials in sets.values())
    assert sorted(orders.values()) == [2] * 6
    assert all(sum(a != b for a, b in pairwise(order)) == 2 for order in orders)


@pytest.mark.parametrize("count", range(2, 9))
def test_each_condition_has_each_place_and_follows_each_other_equally_often(count):
    orders = block_orders(count)
    places = Counter(pair for order in orders for pair in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(neighbours)) == (count**2, count * (count - 1))
    assert spread(places) == spread(neighbours) == 0


def test_a_speaker_is_repeated_only_if_the_design_says_so(draft, deal):
    (trials,) = deal(
        draft(presentation={"repeat_speakers": True}, clips={"per_listener": 12}), 1
    ).values()
    assert len({clip for (clip,) in trials}) == 12
    assert set(Counter(clip.recording.speaker for (clip,) in trials).values()) == {3}


def test_pairs_are_half_same_under_one_condition_and_cover_the_pairs_of_labels(draft, deal):
    sets = deal(draft(task="same-different", clips={"per_listener": 12}), 9, drop_out=4)
    for trials in sets.values():
        assert len({clip.recording.speaker for pair in trials for clip in pair}) == 24
        assert all(first.condition == second.condition for first, second in trials)
        assert sum(a.recording.label == b.recording.label for a, b in trials) == 6
    pairs = [pair for trials in sets.values() for pair in trials]
    labels = Counter(frozenset(clip.recording.label for clip in pair) for pair in pairs)
    assert len(labels) == 6 and spread(labels) == 0
    assert spread(Counter(clip.recording for pair in pairs for clip in pair)) <= 1


@given(st.lists(st.integers(1, 30), min_size=2, max_size=5), st.integers(0, 9))
def test_half_the_pairs_share_a_label_however_unequal_the_labels(sizes, seed):
    labels = [str(label) for label, size in enumerate(sizes) for _ in range(size)]
    pool = [Candidate(i, f"s{i}", label) for i, label in enumerate(labels)]
    task, rng, dealt = TASKS["same-different"], np.random.default_rng(seed), Dealt()
    for _ in range(3):
        pairs = task.deal([], pool, dealt, size := task.capacity(pool), rng)
        dealt.recordings.update(clip.id for pair in pairs for clip in pair)
        dealt.labels.update(tuple(sorted(clip.label for clip in pair)) for pair in pairs)
        assert len({clip for pair in pairs for clip in pair}) == 2 * size
        assert 2 * sum(a.label == b.label for a, b in pairs) == size


def test_each_of_a_listeners_conditions_has_as_many_same_pairs_as_different(draft, deal):
    for trials in deal(draft(task="same-different"), 12).values():
        kinds = Counter((a.condition, a.recording.label == b.recording.label) for a, b in trials)
        assert list(kinds.values()) == [3] * 6


def test_text_that_is_still_a_templates_follows_the_task():
    changed = build_design({"template": "accent", "task": "rating", "title": "Mine"})
    expected = build_design({"template": "rating", "title": "Mine"})
    assert changed.model_copy(update={"clip_questions": []}) == expected
    assert (
        build_design({"template": "two-groups"}).prompt
        != build_design({"template": "accent"}).prompt
    )


def test_a_dropped_recording_does_not_set_the_length_and_the_shortest_limits_a_cut():
    lengths = [3.2, 150, *[20] * 6]
    pool = [Candidate(i, f"s{i}", "ab"[i % 2], seconds) for i, seconds in enumerate(lengths)]
    plan = plan_clips(pool, build_design({"template": "accent"}), dropped={0})
    assert (plan.seconds, sum(plan.left_out.values())) == (20, 0)
    whole = {"clips": {"whole_recordings": True}, "conditions": {"cut": {"seconds": [3, 6]}}}
    with pytest.raises(DesignError, match=r"Use 3\.2 or less"):
        plan_clips(pool, build_design({"template": "accent"} | whole), dropped={1})


def test_conditions_that_the_recordings_rate_makes_alike_are_refused(db, settings, corpus):
    conditions = {"clear": {}, "स्पष्ट": {"high_hz": [2000, 9000]}}
    with pytest.raises(DesignError, match=r"clear and स्पष्ट_9000 would sound .* less than 8000"):
        service.create(
            db, settings, corpus, build_design({"template": "accent", "conditions": conditions})
        )


def test_the_rate_of_a_voice_in_babble_does_not_limit_the_band(db, settings, corpus, monkeypatch):
    conditions = {"n": {"snr_db": 0, "noise": "babble", "low_hz": 4500}}
    design = quick_design(conditions=conditions, clips={"per_listener": 2})
    study = service.create(db, settings, corpus, design)
    roles = plan_for(db, settings, study, study.design).roles
    voices = [db.get(StoredRecording, c.id) for c, role in roles.items() if role == "babble"]
    narrow = {settings.data_dir / voice.file for voice in voices}
    monkeypatch.setattr(
        "app.studies.clips._recorded_rate", lambda path: 8000 if path in narrow else 16_000
    )
    assert narrow and service.checked_plan(db, settings, study, study.design).roles == roles


@pytest.mark.parametrize(
    ("changes", "setting", "number"),
    [
        ({"clips": {"per_listener": 37}}, "clips.per_listener", 36),
        ({"clips": {"per_listener": 2}}, "clips.per_listener", 3),
        ({"clips": {"per_listener": 6, "common": 7}}, "clips.common", 6),
        ({"clips": {"seconds": 11}}, "clips.seconds", 10.2),
        ({"practice": {"per_label": 12}}, "practice.per_label", 11),
        ({"task": "same-different", "clips": {"per_listener": 19}}, "clips.per_listener", 18),
        ({"task": "same-different", "practice": {"per_label": 1}}, "practice.per_label", 2),
        (
            {"presentation": {"repeat_speakers": True}, "clips": {"per_listener": 10}},
            "clips.per_listener",
            9,
        ),
        (
            {"conditions": {"n": {"snr_db": 0, "noise": "babble"}}, "clips": {"per_listener": 31}},
            "clips.per_listener",
            30,
        ),
    ],
)
def test_an_impossible_design_is_refused_with_a_number_that_works(draft, changes, setting, number):
    with pytest.raises(DesignError) as refusal:
        draft(**changes)
    assert f"Use {number}" in refusal.value.problems[setting]
    table, key = setting.split(".")
    assert draft(**changes | {table: changes[table] | {key: number}}).set_size


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (
            {"clips": {"seconds": 4}, "conditions": {"cut": {"seconds": [2, 5]}}},
            "cut.seconds: .* Use 4 or",
        ),
        ({"clips": {"high_hz": 400}}, "clear and melody would sound the same"),
        ({"conditions": {"high_hz": 400}}, "headed like .conditions.melody."),
        ({"language": "zh-TW"}, "no catalogue for zh-TW"),
        ({"clips": {"low_hz": 300}}, "melody, within the band .* at least 500"),
        ({"clips": {"from_words": "six", "to_words": "cheese"}}, "No transcript .* “six” and then"),
        ({"clips": {"rows": {"material": "spa"}}}, "clips.rows: It names the column 'material'"),
        ({"clips": {"dropped": ["r99"]}}, "no recording 'r99'"),
        ({"rating": {"reference": "d"}}, "no such label"),
        ({"task": "rating", "show_results": True}, "no right answer"),
    ],
)
def test_other_impossible_designs_say_why(draft, changes, said):
    with pytest.raises(DesignError, match=said):
        draft(**changes)


def test_dropping_a_recording_keeps_the_rest_of_a_sample(db, settings, draft):
    study = draft(clips={"per_label": 5})
    before = set(plan_for(db, settings, study, study.design).roles)
    name = db.get(StoredRecording, (gone := min(before)).id).name
    after = set(plan_for(db, settings, study, study.design.dropping([name.upper()])).roles)
    assert before - after == {gone} and len(after) == len(before)


@pytest.mark.parametrize("presentation", ["within", "between"])
def test_the_forecast_number_of_listeners_gives_the_interval(
    db, settings, draft, deal, presentation
):
    study = draft(presentation={"conditions": presentation})
    plan = plan_for(db, settings, study, study.design)
    forecast, rng = Forecast(study.design, plan), np.random.default_rng(0)
    assert forecast.listeners_for(forecast.narrowest) is None
    assert Forecast(study.design, replace(plan, set_size=36)).minutes > forecast.minutes > 5
    sets = deal(study, forecast.listeners_for(0.12))
    rows = [
        (c.recording_id, who.id) for who in sets for (c,) in sets[who] if c.condition == "clear"
    ]
    speaker, listener = np.array(rows).T
    widths = []
    for _ in range(50):
        values = rng.normal(0, (1 - SPEAKER_SHARE - LISTENER_SHARE) ** 0.5, len(rows))
        values += rng.normal(0, SPEAKER_SHARE**0.5, 99)[speaker]
        values += rng.normal(0, LISTENER_SHARE**0.5, 99)[listener]
        widths.append(mean(values / 2, Clusters(speaker, listener)).half_width())
    assert np.mean(widths) == pytest.approx(0.12, rel=0.2)
