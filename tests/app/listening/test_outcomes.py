"""Every outcome can be seen again by the listener's link, and by nobody else's."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from app.studies import service
from app.studies.listeners import recruitment
from app.studies.listeners.judgements import judgements
from app.studies.listeners.orm import Listener
from app.studies.listeners.service import count_erased, progress_of

IDS = "?PROLIFIC_PID=p&STUDY_ID=s&SESSION_ID=one"
CODES = {f"{outcome}_code": outcome for outcome in ("complete", "withdrawn", "no_consent")}
FINISHED, USED = "Thank you. You have finished", "This invitation has been used"


def pseudonym(db):
    return db.scalars(select(Listener.pseudonym)).one()


def own_query(listener):
    return "?" + listener.text_of("own-link").partition("?")[2]


@pytest.fixture
def invited(db, open_with):
    study = open_with(recruitment={"by": "invitations"} | CODES)
    return study, [f"?invitation={one.code}" for one in recruitment.invite(db, study, 3)]


@pytest.mark.parametrize(
    ("by", "query"),
    [("prolific", IDS), ("prolific", "?PROLIFIC_PID=p"), ("link", ""), ("invitations", None)],
)
def test_a_withdrawal_sent_twice_happens_once_and_its_code_comes_back(
    db, open_with, arrive, by, query
):
    study = open_with(recruitment={"by": by} | CODES)
    if query is None:
        query = f"?invitation={recruitment.invite(db, study, 1)[0].code}"
    listener = arrive(study, query).begin()
    own, form = own_query(listener.load("/break")), {"listener": pseudonym(db)}

    def withdraw(_):
        return listener.client.post(f"{study.path}/withdraw", data=form)

    with ThreadPoolExecutor(2) as pool:
        pages = [*pool.map(withdraw, range(2)), withdraw(3)]
    service.close(db, study)
    pages += [listener.load(step).page for step in ("", query, "/withdraw", "/break")]
    pages.append(arrive(study, own).page)
    if query == IDS:
        pages.append(arrive(study, query).page)
    assert all('id="code">withdrawn<' in page.text for page in pages)
    assert all(page.request.method == "GET" for page in pages)
    assert count_erased(db, study.id) == {"listener": 1}


def test_a_researchers_erasure_is_not_called_a_withdrawal(api, db, open_with, arrive):
    study = open_with(recruitment={"by": "prolific"} | CODES)
    listener = arrive(study, IDS).begin().finish()
    api.delete(f"/api/v1/studies/{study.id}/listeners/{pseudonym(db)}")
    assert listener.load(IDS).heading == "Your answers have been erased"
    assert listener.text_of("code") == "complete"
    assert progress_of(db, study).erased_by_researcher == 1


def test_the_code_for_declining_comes_back_until_they_consent(db, open_with, arrive):
    study = open_with(recruitment={"by": "prolific"} | CODES)
    early, late = arrive(study, IDS), arrive(study, "?PROLIFIC_PID=late&SESSION_ID=two")
    for listener in (early, late):
        listener.post(f"consent{listener.query}", agree="no")
        assert (listener.page.request.method, listener.text_of("code")) == ("GET", "no_consent")
        assert listener.load(listener.query).text_of("code") == "no_consent"
    assert early.consent().load(f"/declined{IDS}").heading == "Set your volume"
    service.close(db, study)
    assert late.load(late.query).heading == "This study has closed"
    assert late.text_of("code") == "no_consent"


def test_reopening_a_forms_address_shows_what_comes_next(open_with, arrive):
    listener = arrive(open_with(recruitment={"by": "prolific"}), IDS)
    assert listener.load(f"/consent{IDS}").heading == "Before you take part"
    listener.consent()
    for step in ("/consent", "/about", "/start"):
        assert listener.load(step).heading == "Set your volume"


def test_a_forwarded_invitation_opens_nothing_of_its_finished_listener(db, invited, arrive):
    study, (link, *_) = invited
    owner = arrive(study, link).begin()
    early = arrive(study, link)
    name = owner.finish().text_of("pseudonym")
    as_own_link = arrive(study, link.replace("invitation", "return"))
    for other in (arrive(study, link), early, as_own_link):
        assert other.load(link).heading == USED
        pages = [other.page, other.consent().page, other.load("/withdraw").page]
        assert not any(word in page.text for page in pages for word in (name, 'id="code"'))
        assert other.post("withdraw", listener=name).page.status_code == 403
    assert len(judgements(db, study)) == 3
    assert owner.load(link).heading == arrive(study, own_query(owner)).heading == FINISHED


def test_an_invitation_resumes_elsewhere_but_cannot_erase_until_it_finishes(db, invited, arrive):
    study, (link, *_) = invited
    phone = arrive(study, link).begin()
    phone.send(phone.trials[0])
    laptop = arrive(study, link)
    assert laptop.heading == "Clip 2 of 3"
    by_own_link = arrive(study, own_query(laptop.load("/break")))
    for browser in (laptop, by_own_link):
        assert pseudonym(db) not in browser.load("/withdraw").page.text
        assert browser.post("withdraw", listener=pseudonym(db)).page.status_code == 403

    assert laptop.load().finish().text_of("code") == phone.load().text_of("code") == "complete"
    assert laptop.post("withdraw", listener=pseudonym(db)).heading == "You have withdrawn"
    assert phone.load(link).heading == "You have withdrawn"


def test_the_next_invited_person_at_a_computer_is_a_listener_of_their_own(db, invited, arrive):
    study, links = invited
    computer = arrive(study, links[0]).begin()
    computer.post("withdraw", listener=pseudonym(db))
    for computer.query in links[1:]:
        assert computer.load(computer.query).heading == "Before you take part"
        assert computer.begin().heading == "Clip 1 of 3"
    assert db.scalar(select(func.count(Listener.id))) == 2


def test_a_refused_link_does_not_offer_to_erase_the_browsers_latest_listener(invited, arrive):
    study, (first, second, _) = invited
    computer = arrive(study, first).begin().finish()
    computer.query = second
    assert "/withdraw" in computer.load(second).begin().page.text
    for link in (first, "?return=mistyped"):
        page = computer.load(link).page
        assert page.status_code == 403 and "/withdraw" not in page.text


def test_a_cancelled_invitation_admits_nobody(api, client, db, invited, arrive):
    study, (started, unused, opened) = invited
    owner, at_consent = arrive(study, started).begin(), arrive(study, opened)
    forwarded, here = arrive(study, started), f"/studies/{study.id}/invitations"
    assert api.delete(f"/api/v1{here}/9").status_code == 404
    assert api.delete(f"/api/v1{here}/1").status_code == 204
    assert unused not in client.post(f"{here}/cancel", data={"number": "unused"}).text
    for browser in (arrive(study, unused), at_consent.consent(), forwarded.load(started)):
        assert browser.heading == "This invitation has been cancelled"
    assert owner.load(started).finish().heading == FINISHED
    listed = [(i["status"], i["cancelled"]) for i in api.get(f"/api/v1{here}").json()["items"]]
    assert listed == [("complete", True), ("cancelled", True), ("cancelled", True)]


def test_the_next_person_can_start_afresh_without_erasing_the_last(db, open_with, arrive):
    study = open_with()
    computer = arrive(study).begin()
    computer.send(computer.trials[0])
    assert "If it was not you" in computer.load().page.text
    own = own_query(computer.load("/leave"))
    assert computer.post("leave").begin().heading == "Clip 1 of 3"
    assert len(judgements(db, study)) == 1
    assert arrive(study, own).heading == "Clip 2 of 3"
    assert "this is their last page" in computer.finish().page.text
