"""Files as researchers have them become a study and a comparison, with none of them edited."""

from pathlib import PurePath

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from app.corpora.service import recordings_of
from app.studies.clips import clip_path
from app.studies.orm import StoredClip
from tests.app.listening.pages import press
from tests.app.server.test_whole_job import file, follow, usable
from tests.app.small_corpus import LABELS, zipped
from tests.app.uploads import interviews, jspsych, whistle_share

STUDY = b'template = "accent"\nclips = {seconds = 3, per_listener = 2, common = 0, per_label = 3}'


@pytest.fixture
def page(researcher_page):
    researcher_page.set_viewport_size({"width": 360, "height": 740})
    return researcher_page


def type_into(page, label, keys):
    """Reach a field by the keyboard alone, and type in it or choose the option that begins so."""
    field = page.get_by_label(label, exact=True)
    field.wait_for()
    page.wait_for_load_state()  # The page's script moves the focus when it starts.
    press_until(page, "Tab", lambda: field.evaluate("field => field === document.activeElement"))
    if field.evaluate("field => field.type") == "text":
        page.keyboard.type(keys)
        return
    page.keyboard.press("Home")  # Typing in a select starts again after a pause of one second.
    chosen = "select => select.selectedOptions[0].text"
    press_until(page, "ArrowDown", lambda: field.evaluate(chosen).startswith(keys))


def press_until(page, key, condition):
    for _ in range(60):
        if condition():
            return
        page.keyboard.press(key)
    raise AssertionError(f"{key} was pressed 60 times to no effect")


def test_interviews_become_a_study_in_which_only_informants_are_heard(page, db, settings, tmp_path):
    page.goto("/corpora")
    page.get_by_label("Zip file").set_input_files(file("Talks.zip", zipped(interviews(tmp_path))))
    press(page, "Upload and check")
    expect(page.get_by_label("speaker", exact=True)).to_have_value("~Speaker ID")
    expect(page.get_by_label("label", exact=True)).to_have_value("")
    usable(page)
    type_into(page, "label", "Side")
    press(page, "Check again")

    page.get_by_role("heading", name="6 problems").wait_for()
    assert "--" not in page.locator("main").inner_text()
    type_into(page, "Speaker’s tier", "Informant")
    press(page, "Check again")
    expect(page.get_by_role("row", name="p3 0.07")).to_be_visible()
    press(page, "Import this corpus")
    page.get_by_role("heading", name="Recordings").wait_for()

    page.goto("/studies/new")
    page.get_by_label("study file").set_input_files(file("short.toml", STUDY))
    press(page, "Make a draft")
    press(page, "Open the study")
    page.locator("#link").wait_for()
    clips = db.scalars(select(StoredClip)).all()
    assert len(clips) == 6
    assert max(whistle_share(clip_path(settings, clip)) for clip in clips) < 0.001


def test_a_jspsych_export_and_an_experiment_become_a_comparison(experiment, page, db):
    heard = recordings_of(db, experiment.corpus_id)[:6]
    right = {PurePath(r.name).stem: LABELS.index(r.label) for r in heard}
    wrong = {name: (button + 1) % 3 for name, button in right.items()}
    page.goto("/")
    follow(page, "Comparisons")
    exports = [file("L1.csv", jspsych("L1", right)), file("L2.csv", jspsych("L2", wrong))]
    page.get_by_label("Judgements").set_input_files(exports)
    page.get_by_label("Experiment").select_option(label=f"{experiment.name} (synthetic)")
    press(page, "Compare")

    expect(page.get_by_label("answer", exact=True)).to_have_value("~response")
    type_into(page, "Filter 1", "trial_type")
    expect(page.get_by_label("has the value")).to_have_attribute("list", "values-4")
    type_into(page, "Filter 1 has the value", "audio*")
    type_into(page, "Answer “0”", LABELS[0])
    press(page, "Compare")
    expect(page.get_by_role("alert")).to_contain_text("under “Buttons and keys”")
    expect(page.get_by_label("Answer “0”")).to_have_value(f"={LABELS[0]}")
    usable(page)
    for button in (1, 2):
        type_into(page, f"Answer “{button}”", LABELS[button])
    press(page, "Compare")
    expect(page.locator("main")).to_contain_text("6 right of 12 judgements")
    expect(page.locator("main")).to_contain_text("synthetic speech")
