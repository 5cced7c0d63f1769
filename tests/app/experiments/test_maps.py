"""The maps of an experiment and its model: played, imported, and with a speaker erased."""

import re
from unittest.mock import Mock

from playwright.sync_api import expect
from sqlalchemy import select

from app.corpora.orm import StoredRecording
from app.experiments import importing, maps
from app.experiments.models import service as models
from app.experiments.orm import Experiment, StoredModel
from app.platform.jobs.orm import Job
from app.workflows.erasure.speakers import erase_speaker
from tests.app.listening.pages import accessible
from tests.app.small_corpus import UNHEARD


def test_every_map_names_and_plays_its_speakers_until_one_is_erased(
    api, db, settings, experiment, run_jobs
):
    folder = settings.data_dir / experiment.folder
    copy = importing.import_experiment(db, settings, folder, "Copy", False)
    lone = importing.import_model(db, settings, folder / "final.safetensors", "Lone", False)
    models.set_published(db, db.scalars(select(StoredModel).order_by(StoredModel.id)).first(), True)
    paths = ["experiments/1", f"experiments/{copy}", "models/1", "models/2"]

    def stored():
        return {(r.speaker, r.label, r.id) for r in db.scalars(select(StoredRecording))}

    def mapped(points):
        return {(p["speaker"], p["label"], p["recording_id"]) for p in points}

    def maps():
        return [mapped(api.get(f"/api/v1/{path}/map").json()["points"]) for path in paths]

    files = {"audio": UNHEARD.read_bytes()}
    assert api.post("/api/v1/classify", files=files).json()["map"] is None
    request = {"files": files, "data": {"map": True}}
    place = api.post("/api/v1/classify", **request).json()["map"]
    queued = api.post("/api/v1/classifications", **request).headers["Location"]
    run_jobs()
    assert maps() == [stored()] * 4 and mapped(place["neighbours"]) < stored()
    assert api.get(queued).json()["result"]["map"] == place
    assert api.get(f"/api/v1/experiments/{lone}/map").status_code == 409
    first = place["neighbours"][0]
    assert first["label"] == "Scottish"
    assert first["speaker"] not in str([job.result for job in db.scalars(select(Job))])

    erase_speaker(db, settings, experiment.corpus, first["speaker"])
    assert maps() == [stored()] * 4 and len(stored()) == 21
    assert api.get(queued).json()["result"]["map"] is None
    again = api.post("/api/v1/classify", **request).json()["map"]["neighbours"]
    assert len(again) == 5 and mapped(again) < stored()

    for recording in db.scalars(select(StoredRecording)):
        recording.digest = "other audio"
    db.commit()
    _, imported, _, model = maps()
    assert {recording for _, _, recording in imported | model} == {None}
    assert {name for name, _, _ in model} == {None} and db.get(Experiment, lone).erased_speakers


def test_naming_neighbours_reads_only_their_recordings(api, db, experiment, monkeypatch):
    models.set_published(db, experiment.model, True)
    reading = Mock(wraps=maps.Playable, _fields=maps.Playable._fields)
    monkeypatch.setattr(maps, "Playable", reading)
    reply = api.post("/api/v1/classify", files={"audio": UNHEARD.read_bytes()}, data={"map": True})
    named = [neighbour["speaker"] for neighbour in reply.json()["map"]["neighbours"]]
    assert all(named) and reading.call_count == len(named) == 5


def test_the_map_is_played_by_keyboard_or_by_touch(experiment, researcher_page, api):
    page, points = researcher_page, api.get("/api/v1/experiments/1/map").json()["points"]
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto("/experiments/1")
    plane, player = page.get_by_role("application"), page.locator("speaker-map audio")
    chooser = page.get_by_label("Speaker", exact=True)
    expect(chooser.get_by_role("option")).to_have_count(len(points) + 1)

    def expect_playing(point):
        expect(player).to_have_attribute("src", f"/api/v1/recordings/{point['recording_id']}/audio")
        expect(player).not_to_have_js_property("currentTime", 0)

    plane.press("ArrowLeft")
    plane.press("Enter")
    chosen = points[int(chooser.input_value())]
    assert chosen["x"] < 0
    expect_playing(chosen)
    neighbours = [points[index] for index in chosen["neighbours"]]
    rows = page.get_by_role("list", name="Nearest neighbours").get_by_role("listitem")
    expect(rows).to_have_text([re.compile(rf"{p['speaker']} \({p['label']}\)") for p in neighbours])
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect_playing(neighbours[0])
    accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.route("**/audio", lambda route: route.fulfill(status=404))
    rightmost, box = max(points, key=lambda point: point["x"]), plane.bounding_box()
    low, high = min(p["y"] for p in points), max(p["y"] for p in points)
    down = (14 + 292 * (high - rightmost["y"]) / (high - low)) / 320
    plane.click(position={"x": box["width"] * 386 / 400, "y": box["height"] * down})
    expect(page.locator(".sounding")).to_contain_text(
        f"{rightmost['speaker']} ({rightmost['label']}) could not be played"
    )
