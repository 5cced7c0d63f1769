"""Typing, taps, plays and times through lost connections and reloads, in a real Chromium."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import event, select
from sqlalchemy.exc import OperationalError

from app.studies.listeners.judgements import judgements
from app.studies.listeners.orm import Listener
from tests.app.listening.pages import (
    begin,
    choose,
    close_while_offline,
    heading,
    hear,
    judge,
    play,
    press,
)

WHY = {"key": "why", "kind": "text", "text": "Why?"}
AGE = {"key": "age", "kind": "number", "text": "Age?"}
SHORT = {"seconds": 0.5}


@pytest.fixture
def page(new_page):
    page = new_page()
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def test_a_page_that_meets_an_outage_comes_back_by_itself(page, open_with, live_server, database):
    def fail(*_):
        raise OperationalError("COMMIT", None, Exception("connection refused"))

    page.goto(live_server + open_with().path)
    event.listen(database.engine, "commit", fail)
    press(page, "I agree to take part")
    heading(page, "Try again shortly")
    event.remove(database.engine, "commit", fail)
    press(page, "I agree to take part")
    heading(page, "Set your volume")


def test_the_questionnaire_survives_errors_reloads_and_the_network(
    page, open_with, live_server, db
):
    address = live_server + open_with(questionnaire=[WHY, AGE]).path
    page.goto(address)
    press(page, "I agree to take part")
    heading(page, "About you")
    page.get_by_label("Why?").fill("Curious")
    press(page, "Continue")
    expect(page.locator("#problems")).to_contain_text("Age? Enter an answer")
    page.get_by_role("link", name="Take a break").click()
    expect(page.locator("#unsent")).to_be_visible()
    assert page.go_back().request.method == "GET"
    expect(page.get_by_label("Why?")).to_have_value("Curious")

    page.get_by_label("Age?").fill("41")
    page.context.set_offline(True)
    press(page, "Continue")
    expect(page.get_by_text("Your replies are not saved yet")).to_be_visible()
    context = page.context
    close_while_offline(page)
    (later := context.new_page()).goto(address)
    heading(later, "Set your volume")
    assert db.scalar(select(Listener.about)) == {"why": "Curious", "age": 41}
    assert later.evaluate("localStorage.length") == 0


def test_replies_leave_the_browser_even_if_the_acknowledgement_is_lost(
    page, open_with, live_server, db
):
    page.goto(live_server + open_with(questionnaire=[WHY]).path)
    press(page, "I agree to take part")
    heading(page, "About you")
    page.get_by_label("Why?").fill("Curious")
    page.route("**/about", lambda route: (route.fetch(), route.abort()), times=1)
    page.evaluate("window.setTimeout = () => {}")  # So that the page does not try again.
    press(page, "Continue")
    expect(page.get_by_text("Your replies are not saved yet")).to_be_visible()
    assert db.scalar(select(Listener.about)) == {"why": "Curious"}
    assert page.evaluate("localStorage.length") == 1
    page.reload()
    heading(page, "Set your volume")
    assert page.evaluate("localStorage.length") == 0


def test_a_break_is_honest_about_a_waiting_answer_and_an_incomplete_one_comes_back(
    page, open_with, live_server, db
):
    study = open_with(clips=SHORT, clip_questions=[WHY, AGE])
    begin(page, live_server + study.path)
    choose(page, "Scottish")
    page.get_by_label("Why?").fill("Rolled r")
    for finished, outcome in ((False, "#unsent"), (True, "#all-saved")):
        page.route("**/answers/*", lambda route: route.abort())
        # By keyboard, since a click just where "Carry on now" was would count as a double tap.
        page.get_by_role("button", name="Save and continue").press("Enter")
        page.get_by_role("link", name="Take a break").click()
        heading(page, "Take a break")
        expect(page.locator("#unsaved")).to_be_visible()
        expect(page.locator("#all-saved")).to_be_hidden()
        page.unroute("**/answers/*")
        expect(page.locator(outcome)).to_be_visible()
        assert len(judgements(db, study)) == finished
        page.get_by_role("link", name="Carry on now").click()
        if not finished:
            expect(page.get_by_label("Why?")).to_have_value("Rolled r")
            page.get_by_label("Age?").fill("30")
    heading(page, "Clip 2 of 3")
    expect(page.get_by_label("Why?")).to_have_value("")
    (row,) = judgements(db, study)
    assert (row.answer, row.extra) == ("Scottish", {"why": "Rolled r", "age": 30})


def test_the_second_of_two_taps_does_not_answer_the_next_clip(page, open_with, live_server):
    page.clock.install()
    begin(page, live_server + open_with(clips=SHORT).path)
    choose(page)
    page.clock.set_fixed_time(2_000_000_000)  # However slow the machine, the taps are one moment.
    button = page.get_by_role("button", name="Save and continue")
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    spot = box["x"] + 20, box["y"] + 10
    page.mouse.click(*spot)
    heading(page, "Clip 2 of 3")
    option = page.locator("form:visible .option").first
    option.evaluate(
        "(o, [x, y]) => Object.assign(o.style, "
        "{position: 'fixed', zIndex: 9, left: `${x - 10}px`, top: `${y - 10}px`})",
        spot,
    )
    page.mouse.click(*spot)
    expect(option.locator("input")).not_to_be_checked()
    page.clock.set_fixed_time(2_000_000_001)
    page.mouse.click(*spot)
    expect(option.locator("input")).to_be_checked()


def test_a_play_cut_short_goes_on_from_where_it_was_in_any_browser(
    page, new_page, open_with, live_server, db
):
    study = open_with(clips={"max_plays": 1, "seconds": 3}, recruitment={"by": "prolific"})
    link = f"{live_server}{study.path}?PROLIFIC_PID=p&SESSION_ID=s"
    page.add_init_script("""
        addEventListener("timeupdate", ({ target }) => {
            if (target.duration === 3 && target.currentTime > 0.5) target.pause();
        }, true);
    """)
    begin(page, link)
    heading(page, "Clip 1 of 3")
    with page.expect_response(
        lambda r: "/plays/" in r.url and r.request.post_data_json["position"]
    ):
        play(page)
    stopped_at = page.evaluate("document.querySelector('audio').currentTime")
    page.reload()
    page.get_by_role("button", name="Carry on playing").wait_for()

    elsewhere = new_page()
    elsewhere.goto(link)
    press(elsewhere, "Carry on playing")
    expect(elsewhere.get_by_text("No plays left")).to_be_visible()
    heard_from = elsewhere.evaluate("document.querySelector('audio').played.start(0)")
    assert heard_from == pytest.approx(stopped_at, abs=0.1)
    elsewhere.reload()
    expect(elsewhere.get_by_role("button", name="Play again")).to_be_disabled()
    elsewhere.get_by_label("US", exact=True).check()
    elsewhere.get_by_label("5, Certain").check()
    press(elsewhere, "Save and continue")
    heading(elsewhere, "Clip 2 of 3")
    (row,) = judgements(db, study)
    assert (row.plays, row.heard_seconds) == (1, 3)


def test_response_time_counts_thinking_and_leaves_out_breaks(page, open_with, live_server, db):
    study = open_with(clips=SHORT)
    page.clock.install()
    begin(page, live_server + study.path)
    heading(page, "Clip 1 of 3")
    hear(page)
    page.clock.fast_forward("01:00")  # Thinking.
    page.get_by_role("link", name="Take a break").click()
    heading(page, "Take a break")
    page.clock.fast_forward("01:50")
    page.get_by_role("link", name="Carry on now").click()
    page.get_by_label("US", exact=True).check()
    page.clock.fast_forward("12:00:00")  # The tab is left open overnight.
    page.get_by_label("5, Certain").check()
    press(page, "Save and continue")
    heading(page, "Clip 2 of 3")
    judge(page)
    heading(page, "Clip 3 of 3")
    first, second = (row.response_seconds for row in judgements(db, study))
    assert 60.4 < first < 170
    assert 0.4 < second < 60
