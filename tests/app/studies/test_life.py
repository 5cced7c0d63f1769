"""A study from draft to deletion, through the pages, the API and the command line."""

import json
import re

import pytest
import soundfile
from sqlalchemy import func, select
from typer.testing import CliRunner

from app.cli import main
from app.corpora.service import recordings_of
from app.experiments.service import folder_of
from app.studies import service
from app.studies.clips import clip_path, clips_of
from app.studies.design.files import design_text
from app.studies.listeners.judgements import judgements
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.listeners.service import progress_of
from app.studies.orm import StoredClip, Study
from app.workflows import scoring
from app.workflows.erasure.speakers import erase_speaker
from engine.formats.audio.decoding import decode, resample
from tests.app.studies.scripted import QUICK, opened, quick_design


def test_the_api_takes_a_study_from_draft_to_deletion(api, db, settings, corpus, run_jobs, arrive):
    wrong = api.post("/api/v1/studies", json={"corpus_id": corpus.id, "design": QUICK | {"sed": 1}})
    assert (wrong.status_code, "did you mean seed?" in wrong.json()["error"]) == (422, True)
    made = api.post("/api/v1/studies", json={"corpus_id": corpus.id, "design": QUICK}).json()
    here, study = f"/api/v1/studies/{made['id']}", db.get(Study, made["id"])
    assert made["link"] == f"http://testserver{study.path}"
    assert arrive(study).consent().heading == "This study is not open yet"
    assert api.put(here, json={"design": made["design"] | {"title": "B"}}).json()["title"] == "B"

    assert api.post(f"{here}/open").json()["job"]["state"] == "queued"
    assert api.put(here, json={"design": QUICK}).status_code == 409
    run_jobs()
    assert api.get("/api/v1/studies").json()["items"][0]["status"] == "open"
    assert api.put(here, json={"design": QUICK}).status_code == 409

    kept, gone = (arrive(study).begin().finish().text_of("pseudonym") for _ in range(2))
    api.put(f"{here}/listeners/{kept}/exclusion", json={"reason": "Pilot"})
    assert api.delete(f"{here}/listeners/{gone}").status_code == 204
    (listener,) = api.get(f"{here}/listeners").json()["items"]
    assert (listener["pseudonym"], listener["exclusions"]) == (kept, ["researcher: Pilot"])
    page = api.get(f"{here}/judgements", params={"limit": 1, "offset": 1}).json()
    assert (page["total"], [row["position"] for row in page["items"]]) == (3, [2])
    going = api.get(f"{here}/progress").json()
    assert [going[name] for name in ("complete", "flagged", "withdrawn")] == [1, 1, 1]
    assert api.post(f"{here}/invitations", json={"count": 1}).status_code == 409
    assert api.post(f"{here}/close").json()["status"] == "closed"
    assert api.post(f"{here}/open").json()["status"] == "open"

    assert api.delete(here).status_code == 204
    for table in (Study, StoredClip, Listener, Trial, Answer):
        assert db.scalar(select(func.count()).select_from(table)) == 0
    assert not list((settings.data_dir / "studies").iterdir())


def test_the_command_line_runs_a_study_from_its_file(
    db, settings, corpus, arrive, tmp_path, monkeypatch
):
    monkeypatch.setenv("ISOGLOSS_DATA_DIR", str(settings.data_dir))
    monkeypatch.setenv("ISOGLOSS_DATABASE_URL", settings.database_url)
    file = tmp_path / "study.toml"

    def run(*words, typed=None):
        return CliRunner().invoke(main, ["study", *map(str, words)], input=typed).output

    file.write_text(run("template", "two-groups"), encoding="utf-8")
    assert run("check", file) == file.read_text(encoding="utf-8")
    file.write_text(design_text(quick_design(recruitment={"by": "invitations"})))
    assert "Three accents" in run("create", file, "--corpus", "Four accents")
    number = int(run("create", file, "--corpus", "three accents"))
    run("open", number)
    links = run("invite", number, "--count", 2).split()
    arrive(db.get(Study, number), "?" + links[1].partition("?")[2]).begin().finish()
    assert "1 finished" in run("list")
    run("close", number)
    run("export", number, "--out", tmp_path / "out")
    assert len((tmp_path / "out/judgements.csv").read_bytes().splitlines()) == 1 + 3
    assert "3 judgements" in run("delete", number, typed="n\n")
    assert "closed" in run("list")
    run("delete", number, "--yes")
    assert run("list") == ""


@pytest.mark.parametrize("is_open", [False, True])
def test_previews_never_count(client, db, settings, corpus, arrive, is_open):
    study = service.create(db, settings, corpus, quick_design(recruitment={"places": 1}))
    if is_open:
        scoring.open_study(db, settings, study)
    researcher = arrive(study, "-preview")
    assert researcher.heading == "This preview has ended"
    researcher.client, researcher.home, researcher.query = client, f"{study.path}-preview", ""
    assert "Preview: nothing counts" in client.post(f"/studies/{study.id}/preview").text
    researcher.begin()
    assert researcher.sound(researcher.trials[0]).content[:4] == b"RIFF"
    assert researcher.finish().heading == "Thank you. You have finished"
    going = progress_of(db, study)
    assert (going.complete, going.judgements, judgements(db, study)) == (0, 0, [])
    scoring.open_study(db, settings, study)
    assert arrive(study).begin().heading == "Clip 1 of 3"


def test_clips_are_of_held_out_speakers_and_the_debrief_shows_the_machine(
    db, settings, experiment, run_jobs, arrive
):
    file = folder_of(experiment, settings) / "results.json"
    results = json.loads(file.read_bytes())
    dropped = results["models"].pop()["speakers"]
    file.write_text(json.dumps(results))
    design = quick_design(clips={"per_label": 8, "seconds": 2}, show_results=True)
    study = opened(db, settings, experiment.corpus, design, experiment)
    assert not {clip.recording.speaker for clip in clips_of(db, study)} & set(dropped)
    run_jobs()
    listener = arrive(study).begin().finish()
    assert listener.text_of("your-score") == "1 of 3"
    assert re.fullmatch("[0-3] of 3", listener.text_of("machine-score"))


def test_a_listener_can_finish_after_a_speaker_is_erased(db, settings, corpus, open_with, arrive):
    study = open_with()
    listener = arrive(study).begin()
    *earlier, last = listener.trials
    for trial in earlier:
        listener.send(trial)
    clip = db.scalar(
        select(StoredClip)
        .join(Trial, Trial.clip_id == StoredClip.id)
        .where(Trial.token == last["token"])
    )
    erase_speaker(db, settings, corpus, clip.recording.speaker)
    assert listener.send(last).json() == {"reload": True}
    assert listener.load().heading == "Thank you. You have finished"


def test_a_study_that_cannot_open_says_why_and_stays_a_draft(
    client, db, settings, corpus, run_jobs
):
    study = service.create(db, settings, corpus, quick_design())
    # The first release checked the band only when a study opened.
    study.design_json = quick_design(clips={"low_hz": 19_000}).model_dump_json()
    db.commit()
    client.post(f"/studies/{study.id}/open")
    run_jobs()
    assert "the band would be empty" in client.get(f"/studies/{study.id}").text
    assert (study.status, study.opening, clips_of(db, study)) == ("draft", False, [])


def test_whole_recordings_are_played_whole(db, settings, open_with):
    study = open_with(
        clips={"seconds": None, "whole_recordings": True, "per_label": 2, "per_listener": 2}
    )
    for clip in clips_of(db, study):
        length = soundfile.info(clip_path(settings, clip)).duration
        assert (clip.start, length) == (0, pytest.approx(clip.recording.seconds, abs=0.001))


@pytest.mark.parametrize(("high_hz", "rate"), [(None, 11_025), (3400, 8000)])
def test_clips_share_the_lowest_rate_that_the_recordings_and_band_need(
    db, settings, corpus, open_with, high_hz, rate
):
    for recording in recordings_of(db, corpus.id):
        if recording.label == "US":
            path = settings.data_dir / recording.file
            soundfile.write(path, resample(decode(path), 11_025).samples, 11_025, format="WAV")
    study = open_with(clips={"high_hz": high_hz})
    assert {soundfile.info(clip_path(settings, c)).samplerate for c in clips_of(db, study)} == {
        rate
    }
