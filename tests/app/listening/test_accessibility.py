"""Every listener's page at 360 px, by keyboard alone, checked by axe."""

import json
import re

import pytest
from playwright.sync_api import expect

from app.studies.design.files import template_design
from app.studies.listeners.judgements import judgements
from tests.app.listening.pages import accessible, heading

STARTED = re.compile("Pause|Play again")  # On a slow machine the sound may already have ended.
EVERY_KIND = [
    {"key": "one", "kind": "choice", "text": "Pick one", "options": ["Tea", "Coffee"]},
    {"key": "some", "kind": "multiple", "text": "Pick some", "from_labels": True, "hint": "Any."},
    {"key": "age", "kind": "number", "text": "Age?", "min": 1},
    {"key": "ease", "kind": "scale", "text": "Ease?", "min": 0, "max": 10, "min_name": "Hard"},
    {"key": "reset", "kind": "text", "text": "Why?", "required": False},
]


class Keyboard:
    def __init__(self, page, truth):
        self.page, self.keys, self.truth = page, page.keyboard, truth

    def check(self, title):
        heading(self.page, title)
        accessible(self.page)
        assert self.page.evaluate("document.documentElement.scrollWidth") <= 360

    def reach(self, target):
        expect(target).to_be_enabled()
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.keys.press("Tab")
        raise AssertionError(f"Tab never reaches {target}")

    def press(self, name, role="button"):
        self.reach(self.page.get_by_role(role, name=name, exact=True))
        self.keys.press("Enter")

    def pick(self, name, steps=0):
        self.reach(self.page.locator(f"input[name={name}]:visible").first)
        for key in ["Space"] + ["ArrowDown"] * steps:
            self.keys.press(key)

    def fill_every_kind(self):
        self.pick("one", 1)
        self.pick("some")
        self.reach(self.page.get_by_label("Age?"))
        self.keys.type("41")
        self.pick("ease", 3)

    def play(self, until=STARTED):
        self.press("Play")
        self.page.get_by_role("button", name=until).wait_for()

    def trials(self):
        return json.loads(self.page.locator("#trials").get_attribute("data-trials"))

    def pass_check(self, trial):
        heading(self.page, trial["heading"])
        self.play()
        self.pick("answer", self.truth(trial)["answer"] - 1)
        self.press("Save and continue")


def test_the_whole_test_by_keyboard_on_a_phone(db, open_with, live_server, new_page, truth):
    study = open_with(
        questionnaire=EVERY_KIND,
        clip_questions=EVERY_KIND,
        clips={"per_listener": 1, "seconds": 0.5, "all_clips": "offered"},
        practice={"per_label": 1, "given_to": "everyone"},
        quality={"headphones": "require", "attention_checks": 1},
        recruitment={"complete_code": "ALLDONE" * 5},
        contact="phonetics.laboratory@linguistics.university.example.org",
        show_results=True,
    )
    page, requested = new_page(viewport={"width": 360, "height": 640}), []
    page.on("request", lambda request: requested.append(request.url.removeprefix("blob:")))
    user = Keyboard(page, truth)

    page.goto(live_server + study.path)
    user.check("Before you take part")
    user.press("I agree to take part")
    heading(page, "About you")
    user.press("Continue")
    expect(page.locator("#problems")).to_be_focused()
    user.check("About you")
    user.fill_every_kind()
    user.press("Continue")
    user.check("Set your volume")
    user.play()
    user.press("I can hear it comfortably")

    user.check("Headphone check: an example")
    example, *noises = user.trials()
    user.pass_check(example)
    expect(page.locator("#verdict")).to_contain_text("Right. The tone was in noise")
    user.press("Continue")
    for trial in noises:
        user.pass_check(trial)
    user.check("What to do")
    user.press("Start")

    for number in (1, 2, 3):
        heading(page, f"Practice clip {number} of 3")
        user.play(until="Play again")
        user.pick("answer")
        user.pick("confidence")
        user.press("Save and continue")
        expect(page.locator("#verdict")).to_be_focused()
        if number == 1:
            user.check("Practice clip 1 of 3")
        user.press("Continue")

    heading(page, "Clip 1 of 1")
    user.press("Save and continue")
    expect(page.locator("#problems")).to_contain_text("Listen to the end first")
    user.play(until="Play again")
    user.press("Save and continue")
    expect(page.locator("#clip-answer-error")).to_have_text("Select an answer")
    page.emulate_media(color_scheme="dark")
    user.check("Clip 1 of 1")
    page.emulate_media(color_scheme="light")
    user.pick("answer", 2)
    user.pick("confidence", 3)
    user.fill_every_kind()
    user.press("Save and continue")
    user.check("Attention check")
    expect(page.locator("h1")).to_be_focused()
    user.pass_check(user.trials()[-1])

    heading(page, "Thank you. You have finished")
    user.reach(page.get_by_text("See each clip"))
    page.keyboard.press("Enter")
    user.check("Thank you. You have finished")
    (row,) = judgements(db, study)
    replies = {"one": "Coffee", "some": ["Caribbean"], "age": 41, "ease": 3, "reset": None}
    assert (row.answer, row.confidence, row.extra, row.about) == ("US", 4, replies, replies)
    assert not [reason for reason in row.exclusions if "response" not in reason]

    user.press("Withdraw and erase my answers", role="link")
    user.check("Do you want to withdraw?")
    user.press("Withdraw and erase my answers")
    user.check("You have withdrawn")
    assert all(address.startswith(live_server) for address in requested)


@pytest.mark.parametrize(
    ("template", "noun", "answer"),
    [("rating", "clip", "2"), ("same-different", "pair", "different")],
)
def test_the_other_tasks_by_keyboard_on_a_phone_from_right_to_left(
    db, open_with, live_server, new_page, template, noun, answer
):
    taken = {"task", "title", "prompt", "consent", "instructions", "rating", "questionnaire"}
    study = open_with(
        **template_design(template).model_dump(include=taken),
        language="ar",
        clips={"per_listener": 1, "seconds": 0.5, "common": 0},
        conditions={"melody": {"high_hz": 400}},
    )
    page, say = new_page(viewport={"width": 360, "height": 640}), study.design.say
    user = Keyboard(page, None)

    def play():
        user.press(say("play"))
        page.get_by_role("button", name=say("play_again")).wait_for()

    page.goto(live_server + study.path)
    user.check(say("consent_heading"))
    assert page.evaluate("getComputedStyle(document.body).direction") == "rtl"
    user.press(say("agree"))
    user.check(say("questionnaire_heading"))
    user.pick("gender")
    user.reach(page.locator("[name=age]"))
    page.keyboard.type("٣٤")
    user.press(say("continue_button"))
    heading(page, say("volume_heading"))
    play()
    user.press(say("volume_is_set"))
    user.check(say("instructions_heading"))
    user.press(say("start"))

    heading(page, title := say(f"{noun}_heading", number=1, total=1))
    play()
    user.press(say("save_and_continue"))
    expect(page.locator("#clip-answer-error")).to_have_text(say("select_an_answer"))
    user.check(title)
    user.pick("answer", 1)
    if template == "rating":
        first, second = (page.locator(f"[name=answer][value='{n}']").bounding_box() for n in "12")
        assert first["x"] > second["x"]
    else:
        user.pick("confidence")
    user.press(say("save_and_continue"))
    user.check(say("finished_heading"))
    (row,) = judgements(db, study)
    assert (row.answer, row.about["age"]) == (answer, 34)
