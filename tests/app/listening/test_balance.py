from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import select, update

from app.listening.assignment import assign_clips
from app.platform.database import now
from app.studies.clips import clips_of
from app.studies.listeners.judgements import judgements
from app.studies.listeners.orm import Listener, Trial
from app.studies.listeners.service import progress_of


def let_reservations_expire(db):
    db.execute(update(Listener).values(seen_at=now() - timedelta(minutes=61)))
    db.commit()


def widest_gap(db, study, counts):
    by_label = defaultdict(list)
    for clip in clips_of(db, study):
        if clip.role == "pool":
            by_label[clip.recording.label].append(counts[clip.id])
    return max(max(counts) - min(counts) for counts in by_label.values())


def test_drop_outs_leave_conditions_and_clips_balanced(db, open_with, arrive):
    study = open_with(practice={"per_label": 1})
    for listener in [arrive(study).begin() for _ in range(4)]:
        if not listener.heading.startswith("Practice"):
            listener.finish()
        else:
            listener.answer_block().send(listener.trials[0])
    let_reservations_expire(db)
    # Both finishers may have had one clip, while the drop-outs held the others of its label.
    for _ in range(6):
        arrive(study).begin().finish()

    usable = [row for row in judgements(db, study) if not row.exclusions]
    assert Counter(row.condition for row in usable) == {"practice": 12, "no-practice": 12}
    assert widest_gap(db, study, Counter(row.clip_id for row in usable)) <= 1
    assert {row.exclusions for row in judgements(db, study)} == {(), ("did not finish",)}


def test_a_flagged_finisher_is_replaced_but_keeps_their_place(db, open_with, arrive):
    study = open_with(practice={"per_label": 1}, recruitment={"places": 11})
    for number in range(11):
        hasty = {"seconds": 0.2} if number in (2, 4, 6) else {}
        arrive(study).begin().finish(lambda trial, hasty=hasty: hasty)
        usable = [row for row in judgements(db, study) if not row.exclusions]
        assert widest_gap(db, study, Counter(row.clip_id for row in usable)) <= 1
    assert Counter(row.condition for row in usable) == {"practice": 12, "no-practice": 12}
    assert all(one.most - one.fewest <= 1 for one in progress_of(db, study).labels)
    assert arrive(study).heading == "This study is full"


def test_a_rule_that_flags_everyone_does_not_undo_the_balance(db, open_with, arrive):
    study = open_with(quality={"min_median_seconds": 60})
    for _ in range(8):
        arrive(study).begin().finish()
        assert widest_gap(db, study, Counter(row.clip_id for row in judgements(db, study))) <= 1


def test_a_listener_whose_reservation_expired_can_still_finish(db, open_with, arrive):
    study = open_with()
    listener = arrive(study).begin()
    let_reservations_expire(db)
    listener.load().finish()
    assert [row.exclusions for row in judgements(db, study)] == [()] * 3


def test_listeners_who_arrive_at_once_are_dealt_evenly(db, database, open_with):
    study = open_with(practice={"per_label": 1})
    db.add_all(listeners := [Listener(study_id=study.id, key_digest=str(n)) for n in range(24)])
    db.commit()

    def start(listener):
        with database.engine.begin() as connection:
            assign_clips(connection, study.id, listener.id, False)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(start, listeners + listeners[:6]))
    dealt = Counter(db.scalars(select(Trial.clip_id).filter_by(block="test")))
    assert dealt.total() == 24 * 3
    assert widest_gap(db, study, dealt) <= 1
    assert set(Counter(db.scalars(select(Listener.condition))).values()) == {12}
