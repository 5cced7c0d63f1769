"""What the users of other listening-test tools report, each tried in a real Chromium."""

import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import event, func, select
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

PROLIFIC = "?PROLIFIC_PID=5f1a&STUDY_ID=60b2&SESSION_ID=71c3"
FINISHED = "Thank you. You have finished"


@pytest.fixture
def study(open_with):
    clips = {"per_listener": 2, "seconds": 0.5, "per_label": 2}
    return open_with(clips=clips, recruitment={"by": "prolific", "complete_code": "ALLDONE"})


@pytest.fixture
def link(live_server, study):
    return live_server + study.path + PROLIFIC


@pytest.fixture
def page(new_page, link):
    page = new_page()
    page.on("dialog", lambda dialog: dialog.accept())
    begin(page, link)
    heading(page, "Clip 1 of 2")
    return page


@pytest.fixture
def answers(db, study):
    return lambda: [row.answer for row in judgements(db, study)]


def unsaved(page):
    return expect(page.get_by_text("Your answer is not saved yet"))


def test_a_failed_commit_shows_and_is_retried_before_any_code(page, database, answers):
    def fail(connection):
        raise OperationalError("COMMIT", None, Exception("database or disk is full"))

    judge(page)
    heading(page, "Clip 2 of 2")
    assert answers() == ["US"]
    event.listen(database.engine, "commit", fail)
    judge(page, "Scottish")
    unsaved(page).to_be_visible()
    assert "ALLDONE" not in page.content()
    assert answers() == ["US"]

    event.remove(database.engine, "commit", fail)
    heading(page, FINISHED)
    assert answers() == ["US", "Scottish"]
    expect(page.get_by_role("link", name="Return to Prolific")).to_have_attribute(
        "href", "https://app.prolific.com/submissions/complete?cc=ALLDONE"
    )


def test_an_answer_given_offline_waits_and_arrives_even_after_the_tab_closes(page, link, answers):
    context = page.context
    choose(page, "Scottish")
    context.set_offline(True)
    press(page, "Save and continue")
    unsaved(page).to_be_visible()
    heading(page, "Clip 1 of 2")
    context.set_offline(False)
    heading(page, "Clip 2 of 2")
    unsaved(page).to_be_hidden()

    choose(page, "Caribbean")
    context.set_offline(True)
    press(page, "Save and continue")
    unsaved(page).to_be_visible()
    close_while_offline(page)
    assert answers() == ["Scottish"]
    later = context.new_page()
    later.goto(link)
    heading(later, FINISHED)
    assert answers() == ["Scottish", "Caribbean"]
    assert later.evaluate("localStorage.length") == 0


def test_an_answer_given_during_a_restart_arrives(restartable, new_page, study, answers):
    page = new_page()
    with restartable() as address:
        begin(page, address + study.path + PROLIFIC)
        choose(page)
    press(page, "Save and continue")
    unsaved(page).to_be_visible()
    with restartable():
        heading(page, "Clip 2 of 2")
    assert answers() == ["US"]


def test_another_sites_page_is_not_taken_for_an_acknowledgement(page, answers):
    page.route("**/answers/*", lambda route: route.fulfill(json={"ok": True}))
    judge(page)
    unsaved(page).to_be_visible()
    page.unroute("**/answers/*")
    heading(page, "Clip 2 of 2")
    assert answers() == ["US"]


def test_an_answer_too_large_to_send_is_handed_back(open_with, live_server, new_page, db):
    why = {"key": "why", "kind": "text", "text": "Why?"}
    study, page = open_with(clips={"seconds": 0.5}, clip_questions=[why]), new_page()
    begin(page, live_server + study.path)
    choose(page)
    page.get_by_label("Why?").evaluate(
        "box => { box.hidden = true; box.value = 'a'.repeat(2 ** 20) }"
    )
    press(page, "Save and continue")
    expect(page.locator("#problems")).to_contain_text("Shorten anything long")
    page.get_by_label("Why?").evaluate("box => { box.value = 'Vowels' }")
    press(page, "Save and continue")
    heading(page, "Clip 2 of 3")
    assert [row.extra for row in judgements(db, study)] == [{"why": "Vowels"}]


def test_reload_back_a_second_tab_and_the_entry_link_all_resume(page, new_page, link, answers, db):
    stale = page.context.new_page()
    stale.goto(page.url)
    heading(stale, "Clip 1 of 2")
    judge(page, "Scottish")
    heading(page, "Clip 2 of 2")
    for step in (page.reload, page.go_back, lambda: page.goto(link)):
        step()
        heading(page, "Clip 2 of 2")
    elsewhere = new_page()
    elsewhere.goto(link)
    heading(elsewhere, "Clip 2 of 2")

    judge(stale, "US")
    heading(stale, "Clip 2 of 2")
    expect(stale.get_by_text("we kept your first answer")).to_be_visible()
    assert answers() == ["Scottish"]
    assert db.scalar(select(func.count(Listener.id))) == 1


def test_a_double_click_and_a_lost_reply_store_one_answer_each(page, answers):
    choose(page)
    page.get_by_role("button", name="Save and continue").dblclick()
    heading(page, "Clip 2 of 2")
    assert answers() == ["US"]

    page.route("**/answers/*", lambda route: route.fetch() and route.abort(), times=1)
    judge(page, "Scottish")
    heading(page, FINISHED)
    assert answers() == ["US", "Scottish"]


def test_sound_starts_only_inside_a_click_and_with_no_audio_context(new_page, link):
    """Safari refuses any other `play`, and an audio context is what assumes a device's rate."""
    page = new_page()
    page.add_init_script("""
        delete window.AudioContext;
        delete window.OfflineAudioContext;
        window.plays = [];
        const play = HTMLMediaElement.prototype.play;
        HTMLMediaElement.prototype.play = function () {
            plays.push(window.event?.type === "click" && window.event.isTrusted);
            return play.call(this);
        };
    """)
    begin(page, link)
    page.get_by_role("button", name="Play", exact=True).wait_for()
    assert page.evaluate("plays") == []
    judge(page)
    hear(page)
    assert page.evaluate("plays") == [True, True]
    assert page.evaluate("document.querySelector('audio').duration") == pytest.approx(0.5)


def test_clips_are_fetched_two_ahead_retried_and_can_be_skipped(
    open_with, live_server, new_page, db
):
    study = open_with(clips={"per_listener": 6, "seconds": 0.5, "per_label": 8})
    page, asked = new_page(), []
    begin(page, live_server + study.path)
    heading(page, "Clip 1 of 6")
    tokens = re.findall(r'"token": "(\w+)"', page.locator("#trials").get_attribute("data-trials"))

    def flaky(route):
        asked.append(tokens.index(route.request.url.rpartition("/")[2]))
        fails = asked == [0] or asked[-1] == 3
        return route.abort() if fails else route.continue_()

    page = page.context.new_page()
    page.route("**/sounds/*", flaky)
    with page.expect_response(f"**/sounds/{tokens[2]}"):
        page.goto(live_server + study.path)
    choose(page)
    assert asked == [0, 0, 1, 2]
    press(page, "Save and continue")
    for number in (2, 3):
        heading(page, f"Clip {number} of 6")
        judge(page)
    expect(page.get_by_text("The sound has not arrived yet")).to_be_visible()
    page.get_by_text("I can’t hear this").click()
    press(page, "Skip this one")
    heading(page, "Clip 5 of 6")
    play(page)
    assert [row.position for row in judgements(db, study)] == [1, 2, 3]


def test_a_browser_that_gives_a_clip_no_length_still_saves_its_answer(page, answers):
    page.evaluate("Object.defineProperty(HTMLMediaElement.prototype, 'duration', {value: NaN}); 0")
    judge(page)
    heading(page, "Clip 2 of 2")
    assert answers() == ["US"]


def test_a_reload_does_not_give_back_plays(open_with, live_server, new_page, db):
    study = open_with(clips={"max_plays": 2, "seconds": 0.5})
    page = new_page()
    begin(page, live_server + study.path)
    choose(page)
    page.reload()
    expect(page.get_by_text("1 play left")).to_be_visible()
    press(page, "Play again")
    expect(page.get_by_text("No plays left")).to_be_visible()
    page.get_by_role("button", name="Play again").click(force=True)
    page.get_by_label("US", exact=True).check()
    page.get_by_label("2", exact=True).check()
    press(page, "Save and continue")
    heading(page, "Clip 2 of 3")
    (row,) = judgements(db, study)
    assert (row.plays, row.heard_seconds) == (2, 0.5)
    assert row.response_seconds > row.heard_seconds
