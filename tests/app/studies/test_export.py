import csv
import io
import zipfile

import pandas as pd

from app.studies.design.files import parse_design
from app.studies.export import Export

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
