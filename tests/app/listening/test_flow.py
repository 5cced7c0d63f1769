import io
import re

import pytest
import soundfile
from sqlalchemy import event, func, select
from sqlalchemy.exc import OperationalError

from app.studies.clips import clip_audio, clips_of
from app.studies.design.files import template_design
from app.studies.listeners.judgements import judgements
from app.studies.listeners.orm import Answer, Listener
from tests.app.studies.scripted import ABOUT


def count(db, table):
    return db.scalar(select(func.count()).select_from(table))


def test_the_accent_test_from_consent_to_the_end(db, open_with, arrive, truth):
    accent = template_design("accent").model_dump(include={"questionnaire", "clip_questions"})
    study = open_with(**accent, show_results=True)
    listener = arrive(study)
    assert listener.heading == "Before you take part"
    assert "synthetic" in listener.page.text
    assert count(db, Listener) == 0

    listener.consent().post("about", age="thirty")
    assert listener.page.status_code == 422
    assert "Enter a number" in listener.page.text
    assert 'value="thirty"' in listener.page.text
    assert listener.post("about", **ABOUT).heading == "Set your volume"
    assert listener.answer_block().post("start").heading == "Clip 1 of 3"

    refused = listener.send(listener.trials[0], answer="Welsh", guessed_age=500)
    assert set(refused.json()["problems"]) == {"answer", "guessed_gender", "guessed_age"}
    listener.finish(lambda trial: truth(trial) | {"guessed_gender": "Male", "guessed_age": "40"})
    assert listener.text_of("your-score") == "3 of 3"

    rows = judgements(db, study)
    assert [(row.position, row.answer == row.label) for row in rows] == [
        (n, True) for n in (1, 2, 3)
    ]
    assert sorted(row.label for row in rows) == study.labels
    assert rows[0].about == ABOUT | {"age": 34}
    assert rows[0].extra == {"guessed_gender": "Male", "guessed_age": 40}
    assert (rows[0].confidence, rows[0].plays, rows[0].response_seconds) == (3, 1, 4.0)


def test_declining_stores_nothing(db, open_with, arrive):
    listener = arrive(open_with()).post("consent", agree="no")
    assert listener.heading == "You are not taking part"
    assert count(db, Listener) == 0


def test_every_step_sent_twice_is_stored_once_and_never_overwritten(db, open_with, arrive):
    study = open_with(questionnaire=[{"key": "town", "kind": "text", "text": "Town?"}])
    listener = arrive(study).consent().consent()
    listener.post("about", town="Leeds").post("about", town="York").answer_block()
    trials = listener.post("start").trials
    assert listener.post("start").trials == trials
    first, again = (listener.send(trials[0], answer=label).json() for label in ("US", "Scottish"))
    assert (first["repeated"], again["repeated"]) == (False, True)
    assert first["next"] == again["next"] == trials[1]["token"]
    assert [(j.answer, j.about) for j in judgements(db, study)] == [("US", {"town": "Leeds"})]
    assert count(db, Listener) == 1


def test_steps_cannot_be_taken_out_of_turn(db, open_with, arrive):
    listener = arrive(open_with()).consent()
    assert listener.post("start").heading == "Set your volume"
    listener.answer_block().post("start")
    assert listener.send(listener.trials[2]).json() == {"reload": True}
    assert count(db, Answer) == 1


def test_a_failed_commit_is_not_acknowledged_and_gives_no_code(db, database, open_with, arrive):
    study = open_with(recruitment={"complete_code": "ALLDONE"})
    listener = arrive(study).begin()
    *earlier, last = listener.trials
    for trial in earlier:
        listener.send(trial)

    def fail(connection):
        raise OperationalError("COMMIT", None, Exception("database or disk is full"))

    event.listen(database.engine, "commit", fail)
    assert listener.send(last).status_code == 503
    event.remove(database.engine, "commit", fail)
    assert "ALLDONE" not in listener.load().page.text
    assert len(judgements(db, study)) == 2

    assert listener.send(last).json()["saved"]
    assert db.scalar(select(Listener.status)) == "complete"
    assert listener.load().text_of("code") == "ALLDONE"


def test_nothing_sent_to_a_listener_tells_clips_apart_but_the_sound(db, open_with, arrive):
    study = open_with(clips={"per_listener": 6, "per_label": 8})
    pages = [arrive(study).begin() for _ in range(2)]
    assert len({re.sub(r"[0-9a-f]{32}", "", one.page.text) for one in pages}) == 1
    assert not {t["token"] for t in pages[0].trials} & {t["token"] for t in pages[1].trials}

    listener = pages[0]
    sounds = [listener.sound(trial) for trial in listener.trials]
    assert len({(str(sound.headers), sound.content[:44]) for sound in sounds}) == 1
    replies = [listener.send(trial).json() | {"next": None} for trial in listener.trials]
    assert all(reply == replies[0] for reply in replies)
    assert "How you did" not in listener.load().page.text


def test_a_clip_is_served_in_ranges_and_is_what_the_machine_gets(db, settings, open_with, arrive):
    study = open_with(clips={"common": 3})
    listener = arrive(study).begin()
    whole = listener.sound(listener.trials[0]).content
    part = listener.sound(listener.trials[0], headers={"Range": "bytes=100-199"})
    assert (part.status_code, part.content) == (206, whole[100:200])
    heard = soundfile.read(io.BytesIO(whole), dtype="float32")[0]
    assert any((clip_audio(settings, c).samples == heard).all() for c in clips_of(db, study))


def test_one_listener_cannot_reach_anothers_clips_or_answers(db, open_with, arrive):
    study = open_with()
    owner, other, stranger = arrive(study).begin(), arrive(study).begin(), arrive(study)
    stranger.client.cookies.clear()
    for intruder in (other, stranger):
        assert intruder.sound(owner.trials[0]).status_code == 404
        assert intruder.send(owner.trials[0]).status_code == 404
    assert judgements(db, study) == []


def test_practice_goes_to_half_and_is_the_only_place_with_feedback(db, open_with, arrive, truth):
    study = open_with(practice={"per_label": 1})
    listeners = [arrive(study).begin() for _ in range(4)]
    practising = [one for one in listeners if one.heading == "Practice clip 1 of 3"]
    assert len(practising) == 2
    trial = practising[0].trials[0]
    assert practising[0].send(trial, **truth(trial)).json()["feedback"] == {
        "right": True,
        "text": f"Right. The answer is {truth(trial)['answer']}.",
    }
    practising[0].load().answer_block()
    assert practising[0].send(practising[0].trials[0]).json()["feedback"] is None
    for listener in listeners:
        listener.load().finish()
    conditions = sorted(row.condition for row in judgements(db, study))
    assert conditions == ["no-practice"] * 6 + ["practice"] * 6


def test_all_the_clips_can_be_taken_over_several_sittings_and_browsers(db, open_with, arrive):
    study = open_with(clips={"all_clips": "offered"})
    first = arrive(study).begin(take="all")
    assert first.heading == "Clip 1 of 12"
    first.send(first.trials[0])
    first.page = first.client.get(f"{study.path}/break")
    second = arrive(study, "?" + first.text_of("own-link").partition("?")[2])
    assert second.heading == "Clip 2 of 12"
    second.finish()
    assert len({row.recording for row in judgements(db, study)}) == 12
    assert arrive(study).begin(take="set").heading == "Clip 1 of 3"


def test_the_next_person_at_a_shared_computer_starts_afresh(db, open_with, arrive):
    listener = arrive(open_with()).begin().finish().post("leave")
    assert listener.begin().heading == "Clip 1 of 3"
    assert count(db, Listener) == 2


def test_markup_in_a_design_stays_text(open_with, arrive):
    attack = "<img src=x>'\""
    question = {"key": "a", "kind": "choice", "text": attack, "hint": attack, "options": [attack]}
    texts = dict.fromkeys(("title", "contact", "consent", "instructions", "debrief"), attack)
    study = open_with(**texts, names={"US": attack}, clip_questions=[question], show_results=True)
    listener = arrive(study)
    pages = [listener.page, listener.begin().page]
    pages.append(listener.finish(lambda trial: {"a": attack, "answer": "US"}).page)
    assert all("&lt;img" in page.text and "<img" not in page.text for page in pages)


@pytest.mark.parametrize("path", ["/listen/nothing", "/listen/%00", "/listen/a/sounds/%00"])
def test_a_wrong_address_is_not_found(stranger, path):
    assert stranger.get(path).status_code == 404
