"""Recruitment costs what was planned, and who counts does not depend on the clock."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update
from typer.testing import CliRunner

from app.cli import main
from app.platform.database import now
from app.studies import service
from app.studies.export import Export
from app.studies.listeners import recruitment
from app.studies.listeners.judgements import judgements
from app.studies.listeners.orm import Listener, ProlificSubmission
from app.studies.listeners.service import progress_of

FULL, FINISHED = "This study is full", "Thank you. You have finished"
ACCOUNT = "?PROLIFIC_PID=5a9d64f5f6dfdd0001eaa73d&STUDY_ID=60aca280709ee40ec37d4885"


def let_reservations_expire(db):
    db.execute(update(Listener).values(seen_at=now() - timedelta(minutes=61)))
    db.commit()


def ids(name):
    return f"?PROLIFIC_PID={name}&STUDY_ID=s&SESSION_ID=of-{name}"


@pytest.fixture
def command(settings, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA_DIR", str(settings.data_dir))
    monkeypatch.setenv("ISOGLOSS_DATABASE_URL", settings.database_url)
    return lambda *words: CliRunner().invoke(main, ["study", *map(str, words)])


def test_idle_listeners_cannot_finish_once_others_have_their_places(db, open_with, arrive):
    study = open_with(recruitment={"places": 3})
    midway, unstarted = arrive(study).begin(), arrive(study).consent().answer_block()
    quick = arrive(study).begin()
    let_reservations_expire(db)
    later = [arrive(study).begin() for _ in range(3)]
    assert midway.send(midway.trials[0]).json() == {"reload": True}
    assert midway.load().heading == unstarted.post("start").heading == quick.load().heading == FULL
    assert "Try again" in quick.page.text

    later[0].finish(), later[1].finish()
    newest = db.scalar(select(Listener.pseudonym).order_by(Listener.id.desc()))
    later[2].post("withdraw", listener=newest)
    assert quick.load().heading == "Clip 1 of 3"
    assert midway.load().heading == arrive(study).heading == FULL
    assert quick.finish().heading == FINISHED
    assert progress_of(db, study).complete == 3


def test_the_break_page_promises_only_the_time_that_is_left(client, db, open_with, arrive):
    study = open_with(recruitment={"places": 1})
    listener = arrive(study).begin()
    let_reservations_expire(db)
    assert "We keep your place for 60 minutes" in listener.load("/break").page.text
    assert arrive(study).heading == FULL

    def closed_since(minutes):
        study.closed_at = now() - timedelta(minutes=minutes)
        db.commit()
        return listener.load("/break").page.text, client.get(f"/studies/{study.id}").text

    service.close(db, study)
    theirs, researchers = closed_since(39.1)
    assert "You have 20 minutes left" in theirs and "We keep your place" not in theirs
    assert "1 listener can still finish in the next 20 minutes" in researchers
    theirs, researchers = closed_since(61)
    assert listener.heading == "This study has closed" and "can still finish" not in researchers


def test_of_several_who_want_the_last_place_at_once_one_gets_it(db, open_with, arrive):
    study, idle = open_with(recruitment={"places": 1}), []
    for _ in range(3):
        idle.append(arrive(study).begin())
        let_reservations_expire(db)
    tries = [lambda one=one: one.send(one.trials[0]).status_code == 200 for one in idle]
    tries += [
        lambda new=new: new.consent().heading != FULL for new in (arrive(study), arrive(study))
    ]
    with ThreadPoolExecutor(5) as pool:
        assert sum(pool.map(lambda attempt: attempt(), tries)) == 1


def test_one_who_finishes_and_withdraws_is_paid_so_keeps_their_place(open_with, arrive):
    study = open_with(recruitment={"places": 1})
    listener = arrive(study).begin().finish()
    listener.post("withdraw", listener=listener.text_of("pseudonym"))
    assert arrive(study).heading == FULL


def test_prolific_keeps_its_own_count_and_gets_back_whoever_is_turned_away(db, open_with, arrive):
    study = open_with(recruitment={"by": "prolific", "places": 1})
    arrive(study, ids("returned")).begin()
    assert arrive(study, ids("replacement")).begin().finish().heading == FINISHED
    service.close(db, study)
    late = arrive(study, ids("late"))
    assert "return your submission" in late.page.text
    assert 'href="https://app.prolific.com/submissions"' in late.page.text


def test_prolifics_preview_never_counts(client, db, open_with, arrive):
    study = open_with(recruitment={"by": "prolific"})
    preview = arrive(study, f"{ACCOUNT}&SESSION_ID=0k3v9w1xq7ab")
    preview.home, preview.query = preview.page.url.path, ""
    assert "Preview: nothing counts" in preview.page.text
    assert preview.begin().finish().text_of("code") == study.design.recruitment.complete_code
    assert (judgements(db, study), db.scalar(select(func.count(ProlificSubmission.id)))) == ([], 0)
    assert "Preview" not in arrive(study, f"{ACCOUNT}&SESSION_ID={'a1' * 12}").page.text

    service.close(db, study)
    assert arrive(study, f"{ACCOUNT}&SESSION_ID=0k3v9w1xq7ab").heading == "This study has closed"
    assert "Preview: nothing counts" in client.get(study.path + ids("researcher")).text


def test_only_those_who_finished_are_listed_for_approval(api, client, command, open_with, arrive):
    study = open_with(recruitment={"by": "prolific"})
    arrive(study, ids("flagged")).begin().finish(lambda trial: {"seconds": 0.1})
    arrive(study, ids("midway")).begin()
    arrive(study, ids("deaf")).consent().answer_block(lambda trial: {"unheard": True})
    gone = arrive(study, ids("gone")).begin().finish()
    gone.post("withdraw", listener=gone.text_of("pseudonym"))
    assert api.get(f"/api/v1/studies/{study.id}/approvals").json() == {
        "participant_ids": ["flagged"],
        "submission_ids": ["of-flagged", "of-gone"],
    }
    assert command("approvals", study.id, "--submissions").stdout == "of-flagged,of-gone\n"
    assert "Only --submissions" in command("approvals", study.id).stderr
    page = client.get(f"/studies/{study.id}/recruitment").text
    assert ">of-flagged,of-gone<" in page
    codes = study.design.recruitment
    assert f"{codes.no_consent_code}</code> <strong>Request a return" in page
    assert f"{codes.screened_out_code}</code> <strong>Screened out" in page


def test_the_command_line_cancels_invitations(db, command, open_with):
    study = open_with(recruitment={"by": "invitations"})
    recruitment.invite(db, study, 3)
    assert (
        command("uninvite", study.id).exit_code
        == command("uninvite", study.id, 1, 4).exit_code
        == 1
    )
    assert command("uninvite", study.id, 2).stdout == "Invitations cancelled: 1\n"
    db.expire_all()
    statuses = [one["status"] for one in recruitment.invitations_of(db, study, "")]
    assert statuses == ["unused", "cancelled", "unused"]


def test_a_closed_studys_result_does_not_change_when_a_listener_times_out(
    api, db, open_with, arrive
):
    study = open_with()
    arrive(study).begin().finish(), arrive(study).consent()
    midway = arrive(study).begin()
    midway.send(midway.trials[0])
    service.close(db, study)

    def result():
        db.expire_all()
        comparison = api.get(f"/api/v1/studies/{study.id}/comparison")
        return comparison.raise_for_status().json(), Export(db, study).judgements()

    before = result()
    assert progress_of(db, study).flagged == 0
    let_reservations_expire(db)
    assert result() == before
    assert [row.exclusions for row in judgements(db, study)] == [()] * 3 + [("did not finish",)]
