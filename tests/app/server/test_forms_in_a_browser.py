"""Double clicks, failed saves, errors and long names, in Chromium at 360 px."""

import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from app.accounts import keys
from app.accounts.orm import SignIn, Token
from app.experiments.models import service as models
from app.experiments.orm import Experiment
from app.studies import service as studies
from app.studies.listeners.orm import Invitation
from app.studies.orm import Study
from app.workflows import scoring
from tests.app.copies import namesake
from tests.app.forms import count
from tests.app.listening.pages import step
from tests.app.small_corpus import DEMO
from tests.app.studies.scripted import quick_design

WATCH_THE_MICROPHONE = """
window.tracks = [];
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  const stream = await open(wanted);
  tracks.push(...stream.getTracks());
  return stream;
};
"""


@pytest.fixture
def page(researcher_page):
    researcher_page.set_viewport_size({"width": 360, "height": 640})
    return researcher_page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_on_screen(page, words):
    """What has the focus is wholly in view, and says this."""
    focused = page.locator(":is([role=alert]:focus, .field.wrong:focus-within)")
    expect(focused).to_contain_text(words)
    expect(focused).to_be_in_viewport(ratio=0.99)


def lose_reply(route):
    route.fetch(timeout=0)
    route.abort()


def test_a_double_click_a_reload_or_a_lost_reply_does_a_thing_once(page, db, settings, corpus):
    page.goto("/account")
    page.get_by_label("What the token is for").fill("pipeline")
    button(page, "Make a token").dblclick()
    page.locator(".secret").wait_for()
    page.wait_for_load_state()
    token = page.locator(".secret").inner_text()
    page.reload()
    assert page.locator(".secret").inner_text() == token and count(db, Token) == 1
    page.goto("/account")
    with page.expect_event("load"):
        button(page, "Revoke").click()
    assert button(page, "Revoke").count() == count(db, Token) == 0

    page.goto("/studies/new")
    button(page, "Make a draft").dblclick()
    page.locator("#editor").wait_for()
    page.wait_for_load_state()
    questions, posts = page.locator(".question").count(), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    step(page, "Questions")
    button(page, "Add a question").first.click()
    expect(page.locator("summary:focus")).to_contain_text("New question")
    button(page, "Add a question").first.hover()  # A double click's second half, after the reply.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert (count(db, Study), page.locator(".question").count()) == (1, questions + 1)

    studies.create(db, settings, corpus, quick_design(recruitment={"by": "invitations"}))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/studies/2/recruitment")
    assert len(posts) == 1
    page.route("**/invitations", lose_reply, times=1)
    button(page, "Make invitations").click()
    expect_on_screen(page, "did not answer")
    assert count(db, Invitation) == 10
    button(page, "Make invitations").click()
    expect(page.get_by_text("?invitation=")).to_have_count(10)
    assert count(db, Invitation) == 10


def test_a_failed_save_keeps_the_form_and_offers_a_way_on(
    page, db, settings, researcher, corpus, live_server
):
    study = studies.create(db, settings, corpus, quick_design())
    page.goto("/studies/1/design#step-text")
    consent = page.get_by_label("Consent text")
    consent.fill("An hour's\nwork")
    step(page, "Listeners")
    page.get_by_label("Places", exact=True).fill("none")
    step(page, "Task")
    button(page, "Save the design").click()
    expect_on_screen(page, "Places: Enter a number")
    page.get_by_label("Places", exact=True).fill("")

    page.context.set_offline(True)
    button(page, "Save the design").click()
    expect_on_screen(page, "did not answer")
    page.context.set_offline(False)

    db.execute(delete(SignIn))
    db.commit()
    button(page, "Save the design").click()
    expect_on_screen(page, "You are signed out")
    expect(page.get_by_role("link", name="Sign in in a new tab")).to_have_attribute(
        "target", "_blank"
    )
    cookie = {"name": keys.COOKIE, "value": keys.issue(db, researcher, "cookie")}
    page.context.add_cookies([cookie | {"url": live_server}])

    scoring.open_study(db, settings, study)
    button(page, "Save the design").click()
    expect_on_screen(page, "opened while you were editing")
    expect(consent).to_have_value("An hour's\nwork")
    button(page, "Save as a new draft").click()
    page.wait_for_url("**/studies/2")
    assert db.get(Study, 2).design.consent == "An hour's\nwork" != study.design.consent


def test_errors_come_on_screen_and_chosen_files_stay_chosen(
    page, new_page, live_server, db, corpus
):
    page.goto("/account#tokens")
    page.get_by_label("Colleague’s name").fill("researcher")
    button(page, "Add a colleague").click()
    expect_on_screen(page, "already a researcher")

    page.goto("/comparisons")
    for label in ("Judgements", "Scores"):
        table = {"name": "t.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2\n"}
        page.get_by_label(label, exact=True).set_input_files(table)
    button(page, "Compare").click()
    expect_on_screen(page, "column")
    expect(page.get_by_label("Scores", exact=True)).to_have_value(re.compile("t.csv"))

    page.goto("/experiments/new")
    page.locator("#seed").evaluate("seed => Object.assign(seed, {type: 'text', value: 'x'})")
    button(page, "Start").click()
    expect_on_screen(page, "Seed: Enter a whole number.")
    assert count(db, Experiment) == 0

    stranger = new_page(viewport={"width": 360, "height": 640})
    stranger.goto(f"{live_server}/sign-in")
    for label in ("Name", "Password"):
        stranger.get_by_label(label).fill("wrong")
    button(stranger, "Sign in").click()
    expect_on_screen(stranger, "do not match")


def test_classify_answers_with_the_model_in_its_list_and_frees_the_microphone(experiment, page, db):
    other = namesake(db, experiment)
    other.model.name, other.erased_speakers = "Other", 1
    for each in (other, experiment):
        models.set_published(db, each.model, True)
    page.add_init_script(WATCH_THE_MICROPHONE)
    page.goto("/classify")
    answer = page.locator("#answer")
    page.get_by_label("Drop a recording").set_input_files(DEMO / "audio/synthetic-m7-us.opus")
    expect(answer).to_contain_text("most resembles")
    expect(page.get_by_text("since erased")).to_be_hidden()

    page.context.set_offline(True)
    page.get_by_label("Model").select_option(label="Other")
    expect_on_screen(page, "could not be reached")
    expect(answer).not_to_contain_text("most resembles")
    page.context.set_offline(False)
    button(page, "Classify again").click()
    expect(answer).to_contain_text("1 speaker since erased")
    page.reload()
    expect(page.get_by_label("Model")).to_have_value("2")

    record = page.locator("#record")
    for press_twice in (record.dblclick, lambda: record.evaluate("b => (b.click(), b.click())")):
        press_twice()
        expect(record).to_contain_text("Stop")
        record.click()
        expect(record).to_have_text("Record with the microphone")
    assert page.evaluate("tracks.map(track => track.readyState)") == ["ended"] * 2


def test_classify_takes_what_was_chosen_before_its_script_loaded(experiment, page, db):
    other = namesake(db, experiment)
    other.model.name, other.erased_speakers = "Other", 1
    for each in (other, experiment):
        models.set_published(db, each.model, True)
    held = []
    page.route("**/classify.js", lambda route: held.append(route))
    with page.expect_request("**/classify.js"):
        page.goto("/classify", wait_until="commit")
    page.get_by_label("Model").select_option(label="Other")
    page.get_by_label("Drop a recording").set_input_files(DEMO / "audio/synthetic-m7-us.opus")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    expect(page.locator("#answer")).to_contain_text("1 speaker since erased")
    expect(page.locator("#question").get_by_text("since erased")).to_be_visible()


def test_one_long_name_breaks_no_table_or_heading(experiment, page, db, settings):
    study = studies.create(db, settings, experiment.corpus, quick_design())
    for thing in (experiment.corpus, experiment, experiment.model, study):
        thing.name = "W" * 120
    models.set_published(db, experiment.model, True)
    lists = ["", "corpora", "experiments", "studies", "models", "classify", "studies/new"]
    for address in (*lists, "corpora/1", "studies/1", "corpora/1/delete", "rename/studies/1"):
        page.goto(f"/{address}")
        for width in (1100, 360):
            page.set_viewport_size({"width": width, "height": 640})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, address
            widths = page.locator("table").evaluate_all("all => all.map(t => t.offsetWidth)")
            assert max(widths, default=0) <= max(width, 600), address
