"""A study with conditions, from its design to its report, in a real browser."""

import io
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import expect
from sqlalchemy import func, select

from app.studies.design.files import design_text
from app.studies.listeners.judgements import judgements
from app.studies.orm import ClipScore, Study
from tests.app.listening.pages import accessible, begin, heading, judge, press, step
from tests.app.processes import until
from tests.app.studies.scripted import ScriptedListener, quick_design


def share_above(hertz, wav):
    samples, rate = soundfile.read(io.BytesIO(wav))
    power = np.abs(np.fft.rfft(samples)) ** 2
    return power[np.fft.rfftfreq(len(samples), 1 / rate) > hertz].sum() / power.sum()


def test_from_designing_conditions_to_downloading_the_report(
    app, db, experiment, researcher_page, new_page, live_server
):
    page = researcher_page
    page.goto("/studies/new")
    page.get_by_label("Corpus and experiment").select_option(
        f"{experiment.corpus_id}-{experiment.id}"
    )
    text = design_text(quick_design(clips={"per_listener": 4}))
    page.get_by_label("Or a study file").set_input_files(
        {"name": "mine.toml", "mimeType": "text/plain", "buffer": text.encode()}
    )
    press(page, "Make a draft")
    page.get_by_role("link", name="Design", exact=True).click()
    step(page, "Conditions")
    for number, preset in enumerate(("Clear", "Low-pass"), 1):
        press(page, preset)
        expect(page.locator(f"[id='conditions.{number}'] summary")).to_be_focused()
    summary, edge = page.locator("#summary"), page.locator("[id='conditions.2.high_hz']")
    edge.fill("300; 400; 500; 600")
    expect(summary).to_contain_text("Each listener hears all 5 conditions. Use 5")
    edge.fill("500, 2000")
    expect(summary).to_contain_text("3, within listeners")
    with page.expect_request("**/samples/*") as asked:
        press(page, "melody_500")
    assert share_above(700, page.request.get(asked.value.url).body()) < 1e-4
    accessible(page)
    press(page, "Save the design")

    page.get_by_role("link", name="Hear its clips").click()
    dropped = page.get_by_role("rowheader").first.inner_text()
    press(page, f"Drop {dropped}")
    expect(page.get_by_role("button", name=f"Restore {dropped}")).to_be_visible()
    accessible(page)
    page.get_by_role("link", name="Overview").click()
    press(page, "Open the study")
    study = db.scalar(select(Study))
    expect(page.locator("#link")).to_contain_text(study.path)

    begin(listener := new_page(), live_server + study.path)
    for number in range(1, 5):
        heading(listener, f"Clip {number} of 4")
        judge(listener)
    heading(listener, "Thank you. You have finished")
    for _ in range(5):
        ScriptedListener(app, study).begin().finish()
    db.expire_all()
    rows = judgements(db, study)
    assert len(rows) == 24 and dropped not in {row.recording for row in rows}

    until(lambda: db.scalar(select(func.count(ClipScore.clip_id))))
    page.get_by_role("link", name="Comparison", exact=True).click()
    conditions = page.locator("#conditions")
    expect(conditions).to_contain_text("trained on clear speech")
    for name in ("clear", "melody_500", "melody_2000"):
        expect(conditions).to_contain_text(name)
    expect(page.locator("#methods")).to_contain_text("low-pass filtered at 2000 Hz")
    accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    report = Path(download.value.path()).read_text("utf-8")
    assert "Which cues do they depend on?" in report and "melody_2000" in report
