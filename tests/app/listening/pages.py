"""A listener's steps in a real browser."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def heading(page, text):
    """Wait for the page with this heading, and for its scripts, which run after it is drawn."""
    expect(page.get_by_role("heading", level=1)).to_have_text(text)
    page.wait_for_load_state()


def accessible(page):
    page.wait_for_load_state()
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def step(page, title):
    """Go to a step of the design editor."""
    page.get_by_role("navigation", name="Steps").get_by_role("link", name=title).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def play(page):
    """Start the sound, and wait until it is heard to be playing."""
    press(page, "Play")
    page.locator(".player progress:not([value='0'])").wait_for()


def hear(page):
    """Play the sound to its end."""
    press(page, "Play")
    page.get_by_role("button", name="Play again").wait_for()


def begin(page, address):
    """From the entry link of a study with no questionnaire to its first clip."""
    page.goto(address)
    press(page, "I agree to take part")
    play(page)
    press(page, "I can hear it comfortably")
    press(page, "Start")


def choose(page, label="US"):
    hear(page)
    page.get_by_label(label, exact=True).check()
    page.get_by_label("5, Certain").check()


def judge(page, label="US"):
    choose(page, label)
    press(page, "Save and continue")


def close_while_offline(page):
    """Closing ends the emulation just before the page's script, which could then send again."""
    page.evaluate("() => { window.fetch = () => new Promise(() => {}) }")
    page.close()
    page.context.set_offline(False)
