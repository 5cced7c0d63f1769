"""Scores that a recogniser gave a study's exported clips somewhere else."""

import csv
import io

import pytest
from sqlalchemy import delete, func, select

from app.comparison.orm import OutsideScore
from app.comparison.views import data_version
from app.studies.clips import clips_of
from app.studies.orm import Scoring
from tests.app.comparison.answers import machine_answers

SHOWN = {"label-0": "North East", "label-1": "Côte d’Azur"}
HEADER = "recording,system,p_label-0,p_label-1,p_label-2\n"
GOOD = HEADER + "r0,mine,0.7,0.2,0.1\n"


@pytest.fixture
def study(db, answered):
    answered.design_json = answered.design.model_copy(update={"names": SHOWN}).model_dump_json()
    clips_of(db, answered)[-1].role = "practice"
    db.commit()
    return answered


@pytest.fixture
def home(study):
    return f"/api/v1/studies/{study.id}"


@pytest.fixture
def add(api, home):
    def add(text, encoding="utf-8"):
        return api.post(
            f"{home}/outside-systems", files={"scores": ("s.csv", text.encode(encoding))}
        )

    return add


def test_scores_as_a_spreadsheet_saves_them_are_compared_and_marked(
    api, client, db, evidence, study, home, add
):
    """The system is right on every clip but r0. It gives file names, and labels' display names."""
    rows = ["Recording;Label;System;p_label-2;P_north_east;p_Côte d’Azur;pretrained"]
    for name, clip in list(evidence.clips.items())[:1] + list(evidence.clips.items())[2:]:
        chosen = "label-2" if name == "r0" else clip.label
        shares = ["0,8" if f"label-{n}" == chosen else "0,1" for n in (2, 0, 1)]
        rows.append(";".join([f"C:\\out\\clips\\{name}.wav", clip.label, "mine", *shares, "yes"]))
    before, debrief = data_version(db, study), machine_answers(db, study)
    added = add("\r\n".join(rows), "utf-16").json()
    assert [(s["name"], s["clips"], s["pretrained"]) for s in added["systems"]] == [("mine", 28, 1)]
    assert "not compared: 1 clip" in added["notes"][0] and "28 of 29" in added["notes"][1]
    assert data_version(db, study) != before and machine_answers(db, study) == debrief

    comparison = api.get(f"{home}/comparison").json()
    mine = comparison["systems"]["mine"]
    assert (comparison["machine"], mine["outside"]) == ("fused", True)
    assert (mine["correct"], mine["answers"], mine["confusion"][0][2]) == (27, 28, 1)
    assert "mine were made outside Isogloss" in comparison["methods"]
    scores = api.get(f"{home}/comparison/scores.csv").content.decode("utf-8-sig")
    row = next(row for row in csv.DictReader(io.StringIO(scores)) if row["system"] == "mine")
    assert (row["outside"], float(row["p_label-2"])) == ("1", pytest.approx(0.8))
    for part in ("", "/clips?recording=r0"):
        assert "mine (outside)" in client.get(f"/studies/{study.id}/comparison{part}").text

    address = f"{home}/outside-systems/{added['systems'][0]['id']}"
    assert [api.delete(address).status_code for _ in range(2)] == [204, 404]
    assert db.scalar(select(func.count()).select_from(OutsideScore)) == 0


def test_a_table_with_any_fault_adds_nothing_and_names_the_fault(api, home, add):
    assert add(GOOD.replace("mine", "first")).status_code == 201
    faults = {
        GOOD + "r99,mine,1,0,0": "row 3: recording 'r99' is not one of the clips",
        GOOD + "\nr1,mine,-0.1,-2.3,-4": "row 4: the p_ columns must be probabilities",
        GOOD + "r0.wav,mine,0,1,0": "another score for 'r0'",
        GOOD + "r0,Fused,1,0,0": "“Fused” is the name of one of the experiment's systems",
        GOOD + "r0,FIRST,1,0,0": "already has an outside system",
        GOOD + "".join(f"r0,s{n},1,0,0\n" for n in range(19)): "at most 20",
        HEADER + "r29,mine,1,0,0": "only practice clips",
        GOOD.replace("p_label-2", "p_Welsh"): "'p_Welsh' is not one of the study's labels",
        GOOD.replace("p_label-2", "p_North East"): "two columns hold the probability of 'label-0'",
        GOOD.replace("p_label-2", "note"): "no p_ column for 'label-2'",
        GOOD.replace("p_", "log_"): "no 'answer' column",
        GOOD.replace("recording", "clip"): "no 'recording' or 'file' column",
        "recording,system,answer\nr0,mine,Welsh": "row 2: answer 'Welsh' is not one",
        "recording,system,answer,speaker\nr0,mine,label-0,x": "not 'x'",
        "recording,system,answer,label\nr0,mine,label-0,label-1": "has the label 'label-0'",
    }
    for table, message in faults.items():
        assert message in add(table).json()["error"]
    assert [s["name"] for s in api.get(f"{home}/outside-systems").json()["items"]] == ["first"]


def test_an_outside_system_is_the_machine_until_an_experiment_scores_the_clips(
    api, client, db, study, home, add
):
    scoring = db.scalar(select(Scoring))
    about, scoring.about = scoring.about, None
    db.commit()
    assert add("recording,system,answer\nr0,fused,north east\nr1,fused,label-2").is_success
    alone = api.get(f"{home}/comparison").json()
    assert (alone["machine"], alone["systems"]["fused"]["correct"]) == ("fused", 1)
    assert "chosen without" not in alone["methods"] and machine_answers(db, study) == {}

    scoring.about = about
    db.commit()
    systems = api.get(f"{home}/comparison").json()["systems"]
    marks = {name: system["outside"] for name, system in systems.items()}
    assert marks == {"fused": False, "stubborn": False, "outside-fused": True}

    db.execute(delete(Scoring))
    db.commit()
    assert '<span class="tag">outside</span>' in client.get(f"/studies/{study.id}/comparison").text


def test_the_page_adds_and_removes_a_system(client, study):
    address = f"/studies/{study.id}/outside-systems"
    table = {"scores": ("s.csv", GOOD.replace("mine", "<b>mine"))}
    added, again = (client.post(address, files=table) for _ in range(2))
    assert "Added &lt;b&gt;mine." in added.text and "<b>mine" not in added.text
    assert (again.status_code, "Remove it first" in again.text) == (422, True)
    assert "mine" not in client.post(f"{address}/1/remove").text


def test_clips_may_be_named_under_file_and_have_moved_to_another_folder(db, study, add):
    for clip in clips_of(db, study):
        clip.recording.name = f"audio/{clip.recording.name}.flac"
    db.commit()
    table = "file,system,answer\n/data/16k/r0.wav,mine,label-0\n{}/r1.wav,mine,label-0"
    assert "'/data/16k/r0.wav' is not one" in add(table.format("clips/audio")).json()["error"]
    assert add(table.format("/data/16k")).json()["systems"][0]["clips"] == 2


def test_every_table_of_an_outside_systems_results_says_so(client, home, add, evidence):
    add("recording,system,answer\n" + "\n".join(f"{name},mine,label-0" for name in evidence.clips))
    page = home.removeprefix("/api/v1") + "/comparison"
    assert "outside" in client.get(f"{page}/standing.csv").text
    for name in ("difference.csv", "by-label.tex"):
        assert "mine, was not trained or run" in client.get(f"{page}/{name}?system=mine").text
