import io
import json
import re
import zipfile
from dataclasses import replace
from datetime import timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from sqlalchemy import select, update

from app.platform.database import now
from app.studies.clips import clips_of
from app.studies.listeners.orm import Listener
from tests.app.comparison.scripted import store_judgements, store_study
from tests.app.studies.scripted import ScriptedListener, opened, quick_design


def statistics(api, study, **filters):
    reply = api.get(f"/api/v1/studies/{study.id}/comparison", params=filters)
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_filters_choose_the_judgements(api, db, answered, evidence):
    def counted(chosen):
        right = [
            j.answer == evidence.clips[j.recording].label for j in evidence.judgements if chosen(j)
        ]
        return sum(right), len(right)

    def shown(**filters):
        people = statistics(api, answered, **filters)["listeners"]
        return people["correct"], people["answers"]

    assert shown() == counted(lambda j: True)
    odd = counted(lambda j: int(j.listener[1:]) % 2)
    assert shown(group="gender:Female") == shown(condition="practice") == odd
    assert shown(sex="male") == counted(lambda j: int(j.recording[1:]) // 3 % 2)
    assert shown(group="gender:Female", condition="no-practice") == (0, 0)

    db.scalar(select(Listener).filter_by(key_digest="L0")).excluded_because = "Ann's cousin"
    db.commit()
    assert shown() == counted(lambda j: j.listener != "L0")
    assert shown(listeners="flagged") == counted(lambda j: j.listener == "L0")
    assert shown(listeners="all") == counted(lambda j: True)
    methods = statistics(api, answered)["methods"]
    assert methods.startswith("11 listeners gave 110 judgements (10 each) of 30 clips")
    assert "1 listener (flagged by a researcher) were left out" in methods
    assert "Ann" not in methods


def test_only_the_models_own_system_is_said_to_be_chosen_blind(api, answered):
    assert "fused, which was chosen without" in statistics(api, answered)["methods"]
    other = statistics(api, answered, system="stubborn")
    assert (other["machine"], other["systems"]["stubborn"]["correct"]) == ("stubborn", 10)
    assert "chosen without" not in other["methods"]


@pytest.mark.parametrize(
    ("tail", "status"),
    [
        ("?system=absent", 422),
        ("?sex=tall", 422),
        ("?experiment=99", 404),
        ("/clips?row=3", 404),
        ("/absent.svg", 404),
        ("/accuracy.svg", 404),
        ("/sounds/9999", 404),
        ("?group=nothing", 200),
        ("/figures?group=nothing", 200),
        ("/report.html?group=nothing", 200),
    ],
)
def test_a_mistyped_address_gets_a_message(client, answered, tail, status):
    assert client.get(f"/studies/{answered.id}/comparison{tail}").status_code == status


def test_a_cell_lists_its_clips_with_every_answer(client, answered, evidence):
    def listed(side):
        address = f"/studies/{answered.id}/comparison/clips?side={side}&row=1&column=0"
        page = client.get(address).text
        assert page.count("stubborn 80%") == page.count("<article")
        return set(re.findall(r"<h2>(r\d+)</h2>", page))

    first, second = evidence.labels[:2]
    row = {name for name, clip in evidence.clips.items() if clip.label == second}
    people = row & {j.recording for j in evidence.judgements if j.answer == first}
    machine = {name for name in row if evidence.systems["fused"].scores[name].answer == first}
    assert people
    assert (listed("listeners"), listed("machine")) == (people, machine)
    assert listed("difference") == people | machine


def test_every_file_that_the_page_offers_is_in_the_archive(client, answered):
    address = f"/studies/{answered.id}/comparison"
    page = client.get(address).text + client.get(f"{address}/figures").text
    offered = set(re.findall(rf'href="{address}/([\w-]+\.\w+)"', page)) - {"comparison.zip"}
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"{address}/comparison.zip").content))
    held = {name.rpartition("/")[2]: archive.read(name) for name in archive.namelist()}
    assert offered == held.keys() - {
        "methods.txt",
        "system-2-stubborn.csv",
        "system-2-stubborn.tex",
    }
    assert b"label-1,100.0,0.0,0.0,10" in held["system-2-stubborn.csv"]
    for name in ("dendrogram-listeners.svg", "difference.tex", "accuracy.csv"):
        assert client.get(f"{address}/{name}").content == held[name]
        assert b"Synthetic speech" in held[name]
    report = held["report.html"].decode()
    assert not re.search(r"<script|<link|(src|href)=\"[^#]|\bnan\b|Too few", report)
    assert json.loads(held["comparison.json"])["methods"][:80] in report


def test_with_three_judgements_figures_say_so(client, db, evidence):
    study = store_study(db, replace(evidence, judgements=evidence.judgements[:3]))
    report = client.get(f"/studies/{study.id}/comparison/report.html").text
    assert report.count("Too few judgements") > 10
    assert not re.search(r"\bnan\b|class=\"interval\"|<svg", report, re.I)


def test_the_page_in_a_browser(researcher_page, db, evidence):
    study = store_study(db, replace(evidence, judgements=[]))
    page = researcher_page
    page.goto(f"/studies/{study.id}/comparison")
    expect(page.get_by_role("heading", name="Nobody has listened yet")).to_be_visible()

    clips = {clip.recording.name: clip for clip in clips_of(db, study)}
    store_judgements(db, study, clips, evidence.judgements)
    expect(page.locator(".headline")).to_contain_text("of 120 judgements")
    expect(page.locator("#plot-dendrogram-listeners svg")).to_be_visible()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert [fault["id"] for fault in Axe().run(page).response["violations"]] == []

    page.get_by_label("Listener group").select_option("gender:Female")
    expect(page.locator(".headline")).to_contain_text("of 60 judgements")
    assert page.url.endswith("/comparison?group=gender%3AFemale")
    page.locator("#matrix-listeners .diagonal a").first.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Clips of “label-0” that a listener")
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        page.get_by_label("Listeners as CSV", exact=True).click()
    assert download.value.suggested_filename == "listeners-gender-Female.csv"

    expect(page.locator(".stale")).to_have_count(0)
    for title in page.locator("#matrix-machine h3, .headline .machine dt").all():
        title.evaluate("title => title.append(' with a very long name'.repeat(4))")
    for parts in (".headline b", "#matrix-listeners table, #matrix-machine table"):
        assert len({round(part.bounding_box()["y"]) for part in page.locator(parts).all()}) == 1
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_methods_count_the_listeners_and_clips_that_no_figure_shows(
    api, app, db, settings, corpus
):
    study = opened(db, settings, corpus, quick_design(quality={"max_unheard_share": 1}))
    deaf, leaver, skipper = (ScriptedListener(app, study) for _ in range(3))
    deaf.consent().answer_block(lambda trial: {"unheard": True})
    leaver.consent()
    skipper.begin().finish(lambda trial: {"unheard": trial["heading"] == "Clip 2 of 3"})
    db.execute(update(Listener).values(seen_at=now() - timedelta(days=1)))
    db.commit()
    methods = statistics(api, study)["methods"]
    assert methods.startswith("1 listener gave 2 judgements")
    assert "screened out 1 listener. 1 listener consented but left" in methods
    assert "skipped 1 of 3 test clips" in methods
