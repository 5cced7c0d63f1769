from datetime import timedelta

import pytest
from sqlalchemy import select

from app.platform.database import now
from app.studies import service
from app.studies.export import Export, submissions_csv
from app.studies.listeners import recruitment
from app.studies.listeners.judgements import judgements
from app.studies.listeners.orm import Listener
from app.studies.listeners.service import count_erased
from app.workflows.schema import metadata

PID, SESSION = "5a9d64f5f6dfdd0001eaa73d", "60d9aadeb86739de712faee0"
PROLIFIC = f"?PROLIFIC_PID={PID}&STUDY_ID=60aca280709ee40ec37d4885&SESSION_ID={SESSION}"
SECRET = [{"key": "town", "kind": "text", "text": "Town?"}]


def everything_stored(db, settings):
    rows = [db.execute(select(table)).all() for table in metadata.sorted_tables]
    return repr(rows).encode() + b"".join(f.read_bytes() for f in settings.data_dir.glob("*.db*"))


def outcomes(db, study):
    db.expire_all()
    return [(s["PROLIFIC_PID"], s["outcome"]) for s in recruitment.submissions_of(db, study)]


def test_prolific_ids_come_in_and_each_outcome_has_its_code(db, open_with, arrive):
    study = open_with(recruitment={"by": "prolific"})
    codes = study.design.recruitment.codes
    link = recruitment.entry_link(study, "")
    assert link.endswith(
        "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    )
    assert arrive(study, "?" + link.partition("?")[2]).heading == "You need your own link"
    assert arrive(study).consent().heading == "You need your own link"

    def person(name):
        return arrive(study, f"?PROLIFIC_PID={name}&STUDY_ID=s&SESSION_ID=of-{name}")

    finisher = arrive(study, PROLIFIC).begin().finish()
    assert finisher.text_of("code") == codes["complete"]
    deaf = person("b").consent().answer_block(lambda trial: {"unheard": True})
    assert deaf.text_of("code") == codes["screened_out"]
    assert person("c").post("consent", agree="no").text_of("code") == codes["no_consent"]
    midway = person("d").begin()
    assert not any(code in midway.page.text for code in codes.values())
    assert outcomes(db, study) == [(PID, "complete"), ("b", "screened_out"), ("d", "active")]

    exported = b"".join(Export(db, study).files().values())
    assert PID.encode() not in exported
    assert SESSION.encode() not in exported
    assert PID.encode() in submissions_csv(db, study)


def test_a_prolific_id_takes_part_once_and_alone_opens_nothing(db, open_with, arrive):
    study = open_with(recruitment={"by": "prolific"})
    owner = arrive(study, PROLIFIC).begin()
    guess = f"?PROLIFIC_PID={PID}&SESSION_ID=another"
    assert arrive(study, guess).consent().heading == "You have already taken part"
    assert "Clip 1 of 3" in owner.client.get(study.path + guess).text
    assert arrive(study, PROLIFIC).trials == owner.trials


def test_without_a_session_id_only_the_same_browser_resumes(db, open_with, arrive):
    study, link = open_with(recruitment={"by": "prolific"}), f"?PROLIFIC_PID={PID}"
    owner, bare = arrive(study, link), arrive(study, link)
    bare.client.cookies.clear()
    assert bare.consent().heading == "This study needs a cookie"
    assert owner.consent().begin().heading == "Clip 1 of 3"
    assert "Clip 1 of 3" in owner.client.get(study.path + link).text
    assert arrive(study, link).consent().heading == "You have already taken part"
    owner.query = "?PROLIFIC_PID=flatmate"
    assert owner.consent().heading == "Set your volume"
    assert outcomes(db, study) == [(PID, "active"), ("flatmate", "active")]


def test_declining_in_an_old_tab_does_not_claim_that_nothing_is_stored(open_with, arrive):
    study = open_with(recruitment={"by": "prolific"})
    listener = arrive(study, PROLIFIC).begin().post(f"consent{PROLIFIC}", agree="no")
    assert listener.heading == "Clip 1 of 3"
    assert study.design.recruitment.no_consent_code not in listener.page.text


def test_an_invitation_admits_one_listener(db, open_with, arrive):
    study = open_with(recruitment={"by": "invitations"})
    first, second, _ = (f"?invitation={one.code}" for one in recruitment.invite(db, study, 3))
    assert arrive(study).consent().heading == "You need your own link"
    assert arrive(study, PROLIFIC).consent().heading == "You need your own link"
    assert arrive(study, first[:-1]).consent().heading == "This link does not work"
    arrive(study, first)  # A mail scanner opens it first.
    listener = arrive(study, first).begin().finish()
    assert listener.text_of("pseudonym") in listener.client.get(study.path + first).text
    listener.post("withdraw", listener=listener.text_of("pseudonym"))
    assert arrive(study, first).consent().heading == "This invitation has been used"
    quitter = arrive(study, second).begin()
    quitter.post("withdraw", listener=db.scalars(select(Listener.pseudonym)).one())
    db.expire_all()
    listed = [(i["status"], i["erased"]) for i in recruitment.invitations_of(db, study, "")]
    assert listed == [("complete", True), ("withdrawn", True), ("unused", False)]


@pytest.mark.parametrize(("finished", "outcome"), [(False, "withdrawn"), (True, "complete")])
def test_withdrawing_erases_the_listener_and_leaves_them_payable(
    db, settings, open_with, arrive, finished, outcome
):
    study = open_with(questionnaire=SECRET, recruitment={"by": "prolific"})
    listener = arrive(study, PROLIFIC).begin(about={"town": "Auchtermuchty"})
    listener.finish() if finished else listener.send(listener.trials[0])
    arrive(study, "?PROLIFIC_PID=other").begin(about={"town": "Leeds"}).finish()
    pseudonym = judgements(db, study)[0].listener
    assert b"Auchtermuchty" in everything_stored(db, settings)
    if finished:
        service.close(db, study)

    assert listener.post("withdraw", listener="L-SOMEONE").page.status_code == 403
    listener.post("withdraw", listener=pseudonym)
    assert listener.text_of("code") == study.design.recruitment.codes[outcome]
    stored = everything_stored(db, settings)
    assert not any(trace.encode() in stored for trace in ("Auchtermuchty", PID, pseudonym))
    assert b"testclient" not in stored  # The test client's address.
    assert [row.about for row in judgements(db, study)] == [{"town": "Leeds"}] * 3
    assert outcomes(db, study) == [("", outcome), ("other", "complete")]
    assert arrive(study, PROLIFIC).consent().heading == "You have withdrawn"
    assert count_erased(db, study.id) == {"listener": 1}


def test_closing_keeps_newcomers_out_and_gives_others_time_to_finish(db, open_with, arrive):
    study = open_with()
    quick, slow, late = arrive(study).begin(), arrive(study).begin(), arrive(study)
    service.close(db, study)
    assert late.consent().heading == "This study has closed"
    quick.finish()
    study.closed_at = now() - timedelta(minutes=61)
    db.commit()
    assert slow.send(slow.trials[0]).status_code == slow.sound(slow.trials[0]).status_code == 404
    assert slow.load().heading == "This study has closed"
    assert quick.load().heading == "Thank you. You have finished"


def test_a_full_study_and_a_browser_without_cookies_are_told_so(open_with, arrive):
    study = open_with(recruitment={"places": 1})
    first, second, bare = arrive(study), arrive(study), arrive(study)
    bare.client.cookies.clear()
    assert bare.consent().heading == "This study needs a cookie"
    assert first.consent().heading == "Set your volume"
    assert second.consent().heading == "This study is full"
