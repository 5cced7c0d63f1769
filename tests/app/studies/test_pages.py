"""The researcher's pages."""

from playwright.sync_api import expect
from sqlalchemy import select

from app.studies.design.files import design_text, template_design
from app.studies.listeners import recruitment
from app.studies.orm import Study
from tests.app.listening.pages import accessible, heading, press, step
from tests.app.studies.scripted import quick_design


def test_a_study_is_built_previewed_opened_watched_and_closed_in_the_browser(
    db, corpus, researcher_page, arrive
):
    page = researcher_page
    page.goto("/studies")
    page.get_by_role("link", name="Design a study").click()
    press(page, "Make a draft")
    press(page, "Save the design")
    page.get_by_text("What listeners will hear").wait_for()
    study = db.scalar(select(Study))
    assert study.design == template_design("accent")

    page.get_by_role("link", name="Design", exact=True).click()
    page.wait_for_url("**/design")
    page.get_by_text("Names of the labels").click()
    page.get_by_label("US", exact=True).fill("American")
    page.get_by_role("link", name="Next: text").click()
    page.get_by_label("Title", exact=True).fill("Three <b>accents</b>")
    step(page, "Clips")
    page.get_by_label("Length of every clip").fill("0,5")
    page.get_by_label("Clips for each listener").fill("30")
    step(page, "Listeners")
    page.get_by_label("Attention checks", exact=True).fill("0")
    step(page, "Questions")
    for last in (2, 1):
        page.locator("[id='clip_questions.1'] summary").click()
        press(page, "Remove this question")
        expect(page.locator(f"[id='clip_questions.{last}']")).to_have_count(0)
    page.get_by_role("button", name="Add a question").last.click()
    added = page.locator("[id='clip_questions.1']")
    added.get_by_label("Question", exact=True).fill("Pleasant?")
    added.get_by_label("Column name").fill("Pleasant")
    added.get_by_label("Kind of answer").select_option("scale")
    added.get_by_label("Highest").fill("7")
    press(page, "Save the design")
    expect(page.locator("[id='clips.per_listener-error']")).to_contain_text("only 8 speakers")
    accessible(page)
    page.get_by_label("Clips for each listener").fill("2")
    page.keyboard.press("Enter")

    press(page, "Preview")
    heading(page, "Before you take part")
    page.get_by_role("link", name="Leave").click()
    press(page, "Open the study")
    expect(page.locator("#link")).to_contain_text(study.path)
    heading(page, "Three <b>accents</b> open")
    db.expire_all()
    design = study.design
    assert (design.clips.seconds, design.names) == (0.5, {"US": "American"})
    assert [(q.key, q.kind, q.max) for q in design.clip_questions] == [("pleasant", "scale", 7)]

    arrive(study).begin().finish(lambda trial: {"pleasant": 7})
    expect(page.locator(".tallies dd").first).to_have_text("1")
    accessible(page)
    page.get_by_role("link", name="Listeners", exact=True).click()
    page.get_by_text("Flag or erase").click()
    page.get_by_label("Your reason").fill("A colleague")
    accessible(page)
    press(page, "Save")
    expect(page.get_by_role("cell", name="researcher: A colleague")).to_be_visible()
    page.get_by_role("link", name="Design", exact=True).click()
    expect(page.get_by_label("Title", exact=True)).to_be_disabled()

    page.get_by_role("link", name="Overview").click()
    press(page, "Close the study")
    expect(page.get_by_text("Listeners can still withdraw")).to_be_visible()
    page.get_by_role("link", name="Delete this study").click()
    expect(page.locator("main")).to_contain_text("2 judgements")
    press(page, "Delete the study")
    expect(page.get_by_text("There is no study yet")).to_be_visible()


def test_a_study_file_can_be_uploaded_and_its_faults_are_shown(client, corpus):
    def upload(text):
        files = {"file": ("mine.toml", text.encode("utf-16"))}
        return client.post("/studies/new", data={"source": f"{corpus.id}-0"}, files=files)

    assert "did you mean title?" in upload("template = 'accent'\ntitel = 'A'").text
    unknown = upload("template = 'accent'\n[names]\nWelsh = 'Cymraeg'")
    assert "no such label. Its labels are Caribbean, Scottish, US" in unknown.text
    assert "same name" in upload("template = 'accent'\n[names]\nUS = 'scottish'").text
    assert "What listeners will hear" in upload(design_text(quick_design())).text


def test_an_opened_study_is_frozen_but_can_be_copied(client, db, open_with):
    study = open_with()
    assert client.post(f"/studies/{study.id}/design", data={"title": "B"}).status_code == 409
    client.post(f"/studies/{study.id}/copy")
    copy = db.scalar(select(Study).filter_by(status="draft"))
    assert (copy.design, copy.link == study.link) == (study.design, False)


def test_the_recruitment_page_makes_invitations(client, open_with):
    invited = open_with(recruitment={"by": "invitations"})
    made = client.post(f"/studies/{invited.id}/invitations", data={"count": 3})
    assert made.text.count("?invitation=") == 3
    assert (
        client.post(f"/studies/{invited.id}/invitations", data={"count": 5000}).status_code == 422
    )


def test_on_a_phone_an_invitation_stays_in_its_cell(db, open_with, researcher_page):
    study = open_with(recruitment={"by": "invitations"})
    recruitment.invite(db, study, 1)
    researcher_page.set_viewport_size({"width": 360, "height": 640})
    researcher_page.goto(f"/studies/{study.id}/recruitment")
    cell = researcher_page.get_by_role("cell", name="?invitation=")
    assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth")


def test_once_prolific_ids_are_erased_they_lead_to_nobodys_answers(client, open_with, arrive):
    study, ids = open_with(recruitment={"by": "prolific"}), "?PROLIFIC_PID=somebody&SESSION_ID=s1"
    listener = arrive(study, ids).begin().finish()
    pseudonym, own_link = listener.text_of("pseudonym"), listener.text_of("own-link")
    assert client.post(f"/studies/{study.id}/prolific/erase").status_code == 409
    assert "somebody" in client.get(f"/studies/{study.id}/recruitment").text

    client.post(f"/studies/{study.id}/close")
    assert "somebody" not in client.post(f"/studies/{study.id}/prolific/erase").text
    assert arrive(study, ids).heading == "This study has closed"
    assert arrive(study, "?" + own_link.partition("?")[2]).text_of("pseudonym") == pseudonym
