"""A researcher's whole job in Chromium, with no terminal."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.app.listening.pages import begin, judge, press
from tests.app.small_corpus import DEMO, members_of, zipped

STUDY = b"""template = "accent"
questionnaire = []
clip_questions = []
clips = {seconds = 1, per_listener = 3, common = 1, per_label = 4}
quality = {attention_checks = 0, min_median_seconds = 0, flag_one_answer = false}
"""


def follow(page, name):
    """Click a link, and wait until the next page's scripts have run."""
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state()


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def drop(page, path):
    """As a file manager does."""
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 180, "y": 300, "data": data})


def usable(page):
    """By a screen reader, and on a telephone."""
    page.wait_for_load_state()  # Its elements can be found before its stylesheet has arrived.
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url


@pytest.fixture
def pools():
    """Real processes, as in a server."""


@pytest.fixture
def page(researcher_page):
    researcher_page.set_viewport_size({"width": 360, "height": 740})
    return researcher_page


def test_from_uploading_a_corpus_to_downloading_the_report(page, new_page, small_manifest):
    page.goto("/")
    follow(page, "Upload a corpus")
    archive = file("Accents.zip", zipped(members_of(small_manifest.parent)))
    page.get_by_label("Zip file").set_input_files(archive)
    press(page, "Upload and check")
    page.get_by_text("there are no problems").wait_for()
    press(page, "Import this corpus")

    page.get_by_role("heading", name="Recordings").wait_for()
    usable(page)
    page.get_by_role("link", name=re.compile("f2-us")).click()
    page.locator(".signal text", has_text="harbour").wait_for()
    page.wait_for_load_state()
    page.locator(".signal").click(position={"x": 200, "y": 60})
    page.locator(".cursor[transform]").wait_for(state="attached")
    assert page.locator("audio").evaluate("player => player.currentTime") >= 0.5
    usable(page)
    follow(page, "Accents")

    follow(page, "Start an experiment")
    page.get_by_role("radio", name="quick").check()
    press(page, "Start")
    press(page, "Publish the model")
    follow(page, "Try it")
    page.get_by_label("Drop a recording").wait_for()
    page.wait_for_load_state()
    page.get_by_label("Drop a recording").set_input_files(DEMO / "audio/synthetic-m7-scottish.opus")
    page.get_by_text("The speech most resembles “Scottish”").wait_for()
    usable(page)
    drop(page, DEMO / "audio/synthetic-m7-us.opus")
    page.locator("#answer").get_by_text("synthetic-m7-us.opus, ").wait_for()
    press(page, "Record with the microphone")
    page.get_by_role("button", name=re.compile(r"Stop and classify \([1-9]")).click()
    page.locator("#answer").get_by_text(re.compile(r"Microphone(, \d|: No speech)")).wait_for()

    follow(page, "Studies")
    follow(page, "Design a study")
    page.get_by_label("study file").set_input_files(file("short.toml", STUDY))
    press(page, "Make a draft")
    press(page, "Open the study")
    listener = new_page()
    begin(listener, page.locator("#link").inner_text())
    for number in (1, 2, 3):
        listener.get_by_role("heading", name=f"Clip {number} of 3").wait_for()
        judge(listener)
    listener.get_by_role("heading", name="Thank you").wait_for()

    follow(page, "Comparison")
    page.locator("#matrix-machine").wait_for()
    with page.expect_download() as download:
        follow(page, "Download the report")
    report = download.value.path().read_text(encoding="utf-8")
    assert all(words in report for words in ("3 judgements", "gmm-ubm", "synthetic speech"))


def test_the_api_reference_loads_nothing_from_elsewhere(page, live_server):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/docs")
    expect(page.get_by_text("/api/v1/classify", exact=True)).to_be_visible()
    assert all(address.startswith((live_server, "data:")) for address in asked)
