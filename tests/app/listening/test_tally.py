"""The running tally must always equal a count of the trials themselves."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from sqlalchemy import select, text, update

from app.corpora.orm import StoredCorpus
from app.platform.database import now
from app.studies.clips import clips_of
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.listeners.service import counts_for_balance, exclude
from app.studies.listeners.tally import Tally
from app.workflows.erasure.speakers import erase_speaker
from app.workflows.erasure.studies import erase_listener

CONDITIONS = {"clear": {}, "low": {"high_hz": 1000}}
PAIRS = {"task": "same-different", "clips": {"per_listener": 2, "common": 0}}


def counted_from_trials(db, study):
    db.expire_all()
    clips, counts = {clip.id: clip for clip in clips_of(db, study)}, Counter()
    assigned = select(Listener).where(counts_for_balance(db, study), Listener.dealt_at.is_not(None))
    for listener in db.scalars(assigned).all():
        counts[listener.condition, listener.arm] += 1
        query = select(Trial).filter_by(listener_id=listener.id, block="test", kind="clip")
        for trial in db.scalars(query).all():
            if (answer := db.get(Answer, trial.id)) is None or answer.answer is not None:
                played = [clips[i] for i in (trial.clip_id, trial.second_clip_id) if i]
                counts.update((clip.condition, clip.recording_id) for clip in played)
                counts[played[0].condition, *sorted(clip.recording.label for clip in played)] += 1
    return counts


def tallied(database, study):
    with database.engine.begin() as connection:
        tally = Tally(connection, study.id)
        tally.bring_up_to_date(study.design)
        tally.save()
    by_condition, counts = tally.taken()
    for condition, dealt in by_condition.items():
        counts.update({(condition, key): count for key, count in dealt.recordings.items()})
        counts.update({(condition, *key): count for key, count in dealt.labels.items()})
    return counts


@pytest.mark.parametrize(
    "changes",
    [
        {"practice": {"per_label": 1}},
        PAIRS | {"conditions": CONDITIONS, "presentation": {"conditions": "between"}},
    ],
)
def test_the_tally_follows_all_that_happens_to_listeners(
    db, database, settings, open_with, arrive, changes
):
    study, chance, browsers = open_with(**changes), random.Random(0), {}
    reply = {"answer": "same"} if "task" in changes else {}

    def join(_):
        browser = arrive(study).begin()
        browsers[db.scalar(select(Listener.id).order_by(Listener.id.desc()))] = browser

    def answer(number, **how):
        for trial in browsers[number].load().trials[:1]:
            assert browsers[number].send(trial, **reply, **how).json()["saved"]

    def go_idle(number):
        db.execute(update(Listener).filter_by(id=number).values(seen_at=now() - timedelta(days=1)))

    def erase(number):
        erase_listener(db, db.get(Listener, number), by="researcher")
        del browsers[number]

    def erase_a_speaker(_):
        speaker = next(c for c in clips_of(db, study) if c.role == "pool").recording.speaker
        erase_speaker(db, settings, study.corpus, speaker)

    events = [join] * 6 + [answer] * 8 + [go_idle] * 5 + [erase] * 2 + [erase_a_speaker]
    events += [lambda number: answer(number, unheard=True)] * 3
    events += [lambda number: browsers[number].load().finish(lambda trial: reply)] * 4
    events += [lambda n, r=r: exclude(db, db.get(Listener, n), r) for r in ("Pilot", "Pilot", "")]
    chance.shuffle(events)
    for event in [join] * 3 + events:
        event(chance.choice(list(browsers) or [None]))
        db.commit()
        assert tallied(database, study) == counted_from_trials(db, study)
    assert tallied(database, study).total() > 10


def test_erasing_a_speaker_does_not_wait_for_an_answer(db, database, settings, open_with, arrive):
    """If it did, a batch of two answers could deadlock with it. SQLite has one writer anyway."""
    study = open_with()
    for _ in range(2):
        arrive(study).begin()
    speaker = next(clip for clip in clips_of(db, study) if clip.role == "pool").recording.speaker
    first, second = db.scalars(select(Listener.id).order_by(Listener.id))
    with database.engine.begin() as answering:
        if answering.dialect.name == "postgresql":
            answering.execute(update(Listener).filter_by(id=second).values(seen_at=now()))
            db.execute(text("SET lock_timeout = '20s'"))
        erase_speaker(db, settings, db.get(StoredCorpus, study.corpus_id), speaker)
    assert db.scalar(select(Listener.recount).filter_by(id=first)) == "due"
