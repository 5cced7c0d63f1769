import csv
import io
import zipfile

import pandas as pd
import pytest
from typer.testing import CliRunner

from app.cli import main
from app.comparison.outside import clip_finder
from app.corpora.orm import StoredRecording
from app.studies.design.files import parse_design
from app.studies.export import Export, file_names
from app.studies.orm import StoredClip
from app.workflows.erasure.speakers import erase_speaker

FORMULA = '=HYPERLINK("x"), très\nbien'
QUESTIONS = [
    {"key": "why", "kind": "text", "text": "Why?"},
    {"key": "cues", "kind": "multiple", "text": "Cues?", "options": ["Pitch", "+Pace"]},
]


def test_the_export_is_tidy_safe_and_wholly_described(api, open_with, arrive, truth):
    study = open_with(
        questionnaire=QUESTIONS[:1],
        clip_questions=QUESTIONS,
        names={"US": "American"},
        practice={"per_label": 1, "given_to": "everyone"},
        quality={"attention_checks": 1},
    )

    def careless(trial):
        if trial["form"] == "attention":
            return {"answer": 6}
        skipped = {"unheard": trial["heading"] == "Clip 2 of 3"}
        return truth(trial) | skipped | {"why": FORMULA, "cues": ["+Pace", "Pitch"]}

    listener = arrive(study).begin(about={"why": "@me"}).finish(careless)
    archive = zipfile.ZipFile(io.BytesIO(api.get(f"/api/v1/studies/{study.id}/export.zip").content))
    tables = {n: pd.read_csv(archive.open(n)) for n in archive.namelist() if n.endswith(".csv")}
    rows, codebook = tables["judgements.csv"], tables.pop("codebook.csv")

    assert list(rows.position) == [1, 3]
    assert set(rows.listener) == {listener.text_of("pseudonym")}
    assert list(rows.answer) == list(rows.label)
    assert rows.iloc[0][["why", "listener_why", "cues"]].tolist() == [
        "'" + FORMULA,
        "'@me",
        "Pitch|+Pace",
    ]
    assert rows.iloc[0][["correct", "excluded", "synthetic", "condition"]].tolist() == [
        *(1, 1, 1),
        "practice",
    ]
    reasons = "missed 1 of 1 attention checks|could not hear 1 of 3 clips"
    assert set(rows.exclusion_reasons) == {reasons}
    assert not rows.drop(columns="speaker_age").isna().any().any()
    assert tables["listeners.csv"].iloc[0][["status", "judged", "unheard"]].tolist() == [
        "complete",
        *(2, 1),
    ]
    kinds = tables["other-trials.csv"].kind.value_counts().to_dict()
    assert kinds == {"volume": 1, "clip": 3 + 1, "attention": 1}

    for name, table in tables.items():
        assert list(codebook[codebook.file == name].column) == list(table.columns)
    assert codebook.meaning.str.contains("US (shown as American)", regex=False).any()
    assert parse_design(archive.read("design-as-run.toml"), "") == study.design
    alone = api.get(f"/api/v1/studies/{study.id}/judgements.csv")
    assert alone.content == archive.read("judgements.csv")


def test_free_text_starts_no_formula_where_semicolons_part_the_cells(db, open_with, arrive):
    study, typed = open_with(questionnaire=QUESTIONS[:1], clip_questions=QUESTIONS[:1]), "a;=1+1;"
    arrive(study).begin(about={"why": typed}).finish(lambda trial: {"why": f"b\n@{typed}"})
    text = Export(db, study).judgements().decode()
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=";") for cell in row]
    assert text.count("a;'=1+1;") == 6
    assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_exported_clips_are_those_played_and_their_scores_go_with_their_speaker(
    api, db, settings, corpus, open_with, arrive, tmp_path, monkeypatch
):
    monkeypatch.setenv("ISOGLOSS_DATA_DIR", str(settings.data_dir))
    monkeypatch.setenv("ISOGLOSS_DATABASE_URL", settings.database_url)

    def run(command, *words):
        return CliRunner().invoke(main, ["study", command, str(study.id), *map(str, words)]).output

    study, out = open_with(), tmp_path / "out"
    listener = arrive(study).begin()
    played = [listener.sound(trial).content for trial in listener.trials]
    listener.finish()
    address = f"/api/v1/studies/{study.id}/export.zip"
    assert "clips" not in " ".join(zipfile.ZipFile(io.BytesIO(api.get(address).content)).namelist())
    archive = zipfile.ZipFile(io.BytesIO(api.get(address, params={"clips": True}).content))
    run("export", "--out", out, "--clips")
    assert all(archive.read(name) == (out / name).read_bytes() for name in archive.namelist())
    assert "not empty" in run("export", "--out", out, "--clips")

    clips, rows, codebook = (
        pd.read_csv(out / f"{n}.csv") for n in ("clips", "judgements", "codebook")
    )
    assert [archive.read(name) for name in rows.merge(clips, on="recording").file] == played
    assert list(codebook[codebook.file == "clips.csv"].column) == list(clips.columns)
    scores = clips.assign(recording=clips.file, system="mine", answer=clips.label)
    scores.to_csv(file := tmp_path / "scores.csv", index=False)
    assert run("add-scores", file).startswith("Added mine: 12 clips.")
    assert (
        api.get(f"/api/v1/studies/{study.id}/comparison").json()["systems"]["mine"]["correct"] == 3
    )
    erase_speaker(db, settings, corpus, clips.speaker[0])
    assert run("list-scores") == f"   1  mine: {sum(clips.speaker != clips.speaker[0])} clips\n"
    assert (run("remove-scores", 1), run("list-scores")) == ("", "")


def test_any_recordings_get_safe_and_distinct_file_names_that_lead_back_to_them():
    expected = {
        "/srv/ann/north/a.flac": "north/a.wav",
        "/srv/ann/south/a.flac": "south/a.wav",
        "../../up.opus": "up.wav",
        "take.wav": "take~3.wav",
        "TAKE.mp3": "TAKE~4.wav",
        "old\\con.wav": "old/_con.wav",
        "what?.wav#1:30": "what_.wav#1_30.wav",
    }
    clips = [
        StoredClip(id=n, condition="", recording=StoredRecording(name=name))
        for n, name in enumerate(expected)
    ]
    assert list(file_names(clips).values()) == list(expected.values())
    find = clip_finder(clips)
    for clip, (recording, file) in zip(clips, expected.items(), strict=True):
        assert find(recording) is find(file) is find(f"/home/me/clips/{file}") is clip
    with pytest.raises(ValueError, match="could be"):
        find("a.wav")
