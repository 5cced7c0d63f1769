"""What a study's comparison says of itself is true of the data that it shows."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from datetime import timedelta
from urllib.parse import unquote

import numpy as np
import pytest
from sqlalchemy import delete, select, update

from app.comparison import views
from app.comparison.cell_clips import cell_figures
from app.comparison.schemas import Selection
from app.comparison.views import choices, data_version
from app.experiments.orm import Experiment
from app.platform.database import now
from app.studies.listeners.orm import Answer, ErasedListener, Listener, Trial
from app.studies.orm import ClipScore, Scoring, StoredClip
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.outputs import comparison_files, file_to_download
from engine.reports.exhibits import exhibits
from tests.app.comparison.scripted import store_study

WOMEN = {"group": "gender:Female"}


@pytest.fixture
def compare(db, settings, answered):
    def compare(**filters):
        db.commit()
        return views.compare_study(db, settings, answered.id, Filters(**filters))

    return compare


def listener(db, name):
    """Those with even numbers are men."""
    return db.scalar(select(Listener).filter_by(key_digest=name))


def text_of(comparison, name):
    return file_to_download(comparison, name)[0].decode("utf-8-sig")


def cells(comparison, name):
    count = len(comparison.labels)
    _, *rows = csv.reader(io.StringIO(text_of(comparison, f"{name}.csv")))
    return np.array([row[1 : 1 + count] for row in rows], float)


def test_flagged_listeners_are_counted_only_in_their_own_subset(db, compare):
    listener(db, "L0").excluded_because = "Pilot"
    whole, women = compare(), compare(**WOMEN)
    assert "Flagged and left out: 1 listener (10 judgements; flagged by a" in whole.notes[0]
    assert "lagged" not in " ".join([*women.notes, women.methods])

    listener(db, "L1").headphones = "failed"
    methods = compare(**WOMEN).methods
    assert "of 1 listener (failed the headphone test) were left out" in methods
    heard = (
        select(StoredClip)
        .join(Trial, Trial.clip_id == StoredClip.id)
        .filter_by(listener_id=listener(db, "L1").id)
    )
    of_men = sum(clip.recording.sex == "male" for clip in db.scalars(heard))
    assert 0 < of_men < 10
    assert f"1 listener ({of_men} judgements;" in compare(**WOMEN, sex="male").notes[1]


def test_losses_are_counted_only_in_their_own_subset(db, answered, compare):
    man = {"study_id": answered.id, "about": {"gender": "Male"}}
    db.add(Listener(key_digest="deaf", status="screened_out", **man))
    db.add(Listener(key_digest="gone", **man))
    trial = db.scalars(select(Trial).filter_by(listener_id=listener(db, "L0").id)).first()
    db.execute(update(Answer).filter_by(trial_id=trial.id).values(answer=None))
    sex = db.get(StoredClip, trial.clip_id).recording.sex

    losses = "screened out 1 listener. 1 listener consented but left no judgement."
    assert f"{losses} Listeners skipped 1 of 120 test clips" in compare().methods
    assert f"{losses} Listeners skipped 1 of 60 test clips" in compare(group="gender:Male").methods
    assert not re.search("screened|consented|skipped", compare(**WOMEN).methods)
    assert "skipped 1 of" in compare(sex=sex).methods
    assert "skipped" not in compare(sex={"male": "female", "female": "male"}[sex]).methods
    listener(db, "L0").excluded_because = "Pilot"
    assert "skipped" not in compare().methods


def test_the_clips_lengths_are_those_of_the_subset(db, compare):
    for clip in db.scalars(select(StoredClip)):
        clip.seconds = 4 if clip.recording.sex == "male" else 9
    assert " of 4 to 9 s," in compare().methods
    assert " of 4 s," in compare(sex="male").methods


@pytest.mark.parametrize(
    ("filters", "suffix", "words"),
    [
        (WOMEN, "-gender-Female", "“Female” to “gender”"),
        ({"condition": "practice"}, "-condition-practice", "the condition “practice”"),
        ({"sex": "male"}, "-male-speakers", "Only male speakers"),
        ({"listeners": "all"}, "-with-flagged", "Flagged judgements included"),
        ({"system": "stubborn"}, "-system-stubborn", "The machine is stubborn"),
        ({"experiment": 1}, "-experiment-1", "experiment 1, “Scripted”"),
    ],
)
def test_a_file_names_its_subset_in_its_name_and_its_content(compare, filters, suffix, words):
    chosen, whole = compare(**filters), compare()
    for name in ("accuracy.csv", "listeners.csv", "by-label.tex", "comparison.json", "machine.svg"):
        content, saved = file_to_download(chosen, name)
        assert saved == name.replace(".", f"{suffix}.")
        assert words in content.decode()
    assert file_to_download(whole, "accuracy.csv")[1] == "accuracy.csv"
    inside = [path for path in comparison_files(chosen) if "/" in path]
    assert all(path.rpartition(".")[0].endswith(suffix) for path in inside)
    header, *rows = csv.reader(io.StringIO(text_of(chosen, "listeners.csv")))
    assert header == ["True label", *chosen.labels, "n", "Notes"]
    assert all(len(row) == len(header) and words in row[-1] for row in rows)


def test_subsets_that_are_spelt_alike_have_different_names(compare):
    groups = ["grade:A+", "grade:A*", "grade:A", "q:" + "長" * 200, "q:" + "長" * 201, "q:../../x"]
    names = [file_to_download(compare(group=group), "methods.txt")[1] for group in groups]
    assert len(set(names)) == len(groups)
    assert all(re.fullmatch(r"[\w-]+\.txt", name) and len(name.encode()) < 200 for name in names)
    assert file_to_download(compare(system="fused"), "accuracy.csv")[1] == "accuracy.csv"
    assert file_to_download(compare(show="counts"), "machine.csv")[1] == "machine-counts.csv"
    assert file_to_download(compare(**WOMEN), "scores.csv")[1] == "scores.csv", (
        "it holds every clip"
    )
    scores, name = file_to_download(compare(experiment=1), "scores.csv")
    assert (name, "“Scripted”" in scores.decode()) == ("scores-experiment-1.csv", True)


def test_downloads_are_saved_under_their_subset(api, db, evidence):
    study = store_study(db, replace(evidence, judgements=evidence.judgements[:19]))
    address = f"/api/v1/studies/{study.id}/comparison/comparison.zip"
    reply = api.get(address, params=WOMEN)
    assert unquote(reply.headers["Content-Disposition"]).endswith("comparison-gender-Female.zip")
    archive = zipfile.ZipFile(io.BytesIO(reply.content))
    assert "figures/side-by-side-gender-Female.pdf" in archive.namelist()
    assert re.search("<h1>.*“Female” to “gender”", archive.read("report.html").decode())
    assert "“Female” to “gender”" in archive.read("methods.txt").decode()


@pytest.mark.parametrize("show", ["percent", "counts"])
@pytest.mark.parametrize("passed_over", [[], ["r0", "r4", "r7"]])
def test_the_third_panel_is_the_difference_of_the_two_beside_it(
    db, compare, evidence, show, passed_over
):
    for clip in db.scalars(select(StoredClip)).all():
        if clip.recording.name in passed_over:
            db.execute(delete(ClipScore).filter_by(clip_id=clip.id))
    comparison = compare(show=show)
    assert len(set(comparison.panel.judgement_counts)) > 1, "clips are judged unevenly"

    people, machine = np.zeros((2, 3, 3))
    place = evidence.labels.index
    judged = [each for each in evidence.judgements if each.recording not in passed_over]
    for each in judged:
        people[place(evidence.clips[each.recording].label), place(each.answer)] += 1
    names = [each.recording for each in judged]
    for name in names if show == "counts" else set(names):
        answer = evidence.systems["fused"].scores[name].answer
        machine[place(evidence.clips[name].label), place(answer)] += 1
    behind = f"Listeners: {people[1, 1]:.0f} of {people[1].sum():.0f} judgements"
    if show == "percent":
        people, machine = (100 * side / side.sum(1, keepdims=True) for side in (people, machine))
    expected = {"listeners": people, "machine": machine, "difference": machine - people}
    for name, values in expected.items():
        assert cells(comparison, name) == pytest.approx(values, abs=1e-4)

    panels = comparison.matrices.panels
    for row, column in np.ndindex(3, 3):
        first, second, third = (int(m.written(row, column).replace("−", "-") or 0) for m in panels)
        assert third == second - first
    figures = cell_figures(comparison, Selection(row=1, column=1))
    assert figures.startswith(behind)
    assert f"Difference: {panels[2].written(1, 1)}" in figures


def test_the_researchers_names_reach_everything_that_is_read(client, db, answered, compare):
    names = {"label-0": "Côte d’Ivoire", "label-1": "Glasgow", "label-2": "Ulster"}
    answered.design_json = answered.design.model_copy(update={"names": names}).model_dump_json()
    comparison = compare(group="familiar:label-1")
    assert ("lived_in:label-1", "Lived in: Glasgow") in choices(comparison.inputs)["group"]
    assert "“Glasgow” to “familiar”" in comparison.methods
    assert "labels (Côte d’Ivoire, Glasgow, Ulster)" in comparison.methods
    assert file_to_download(comparison, "machine.csv")[1] == "machine-familiar-Glasgow.csv"
    files = comparison_files(compare())
    assert b"Glasgow" in files["figures/dendrogram-listeners.svg"]()
    for path, make in files.items():
        if path.endswith((".tex", ".html", ".txt")) or re.match("tables/|.*side-by.*svg", path):
            assert b"label-" not in make().replace(b"by-label-", b""), path
    assert '"label-1": "Glasgow"' in text_of(comparison, "comparison.json")
    assert "p_label-1" in text_of(comparison, "scores.csv"), "it must match the study's export"
    page = client.get(f"/studies/{answered.id}/comparison/clips?row=1&column=1").text
    assert "Clips of “Glasgow”" in page
    assert "label-" not in page


def test_the_methods_say_who_erased_whom(api, client, db, answered, compare):
    before = data_version(db, answered)
    for by in ("listener", "listener", "researcher", "unrecorded"):
        db.add(ErasedListener(study_id=answered.id, erased_by=by))
    answered.erased_speakers = 3
    methods = compare(**WOMEN).methods
    for sentence in (
        "2 listeners withdrew, and their data were erased",
        "a researcher erased the data of 1 listener",
        "the data of 1 listener were erased, with no record of whether they withdrew",
        "the clips of 3 speakers were erased",
    ):
        assert f"In the whole study, {sentence}" in methods

    seen = data_version(db, answered)
    db.scalar(select(Experiment)).erased_speakers = 1
    mark = "These figures and models come partly from 1 speaker since erased"
    comparison = compare()
    assert len({before, seen, data_version(db, answered)}) == 3
    for name in ("methods.txt", "accuracy.csv", "machine.tex"):
        assert mark in text_of(comparison, name)
    assert f'class="notice warning">{mark}' in text_of(comparison, "report.html")
    assert f'class="notice warning">{mark}' in client.get(comparison.address).text
    assert api.get(f"/api/v1{comparison.address}").json()["erasure_mark"] == f"{mark}."


@pytest.mark.parametrize("flag_unfinished", [True, False])
def test_time_alone_changes_nothing(db, answered, compare, flag_unfinished):
    design = answered.design
    quality = design.quality.model_copy(update={"flag_unfinished": flag_unfinished})
    answered.design_json = design.model_copy(update={"quality": quality}).model_dump_json()
    listener(db, "L0").status = "active"
    db.add(Listener(study_id=answered.id, key_digest="just arrived"))
    answered.status = "closed"

    def result():
        return text_of(compare(), "comparison.json"), data_version(db, answered)

    before = result()
    db.execute(update(Listener).values(seen_at=now() - timedelta(days=2)))
    assert result() == before


def test_the_methods_name_an_encoder_without_its_folder(db, compare):
    scoring = db.scalar(select(Scoring))
    scoring.about = scoring.about | {"encoders": ["/srv/ann/wavlm-tuned", "openai/whisper-small"]}
    assert "encoded with wavlm-tuned and openai/whisper-small." in compare().methods


def test_a_report_names_recordings_without_their_folder_on_the_server(db, compare):
    for clip in db.scalars(select(StoredClip)):
        clip.recording.name = f"/srv/ann/{clip.recording.label}/{clip.recording.name}.wav"
    table = text_of(compare(), "listeners-right.csv")
    assert re.search(r"^label-\d/r\d+\.wav,", table, re.M)
    assert "/srv" not in text_of(compare(), "report.html")


def test_captions_speak_only_of_intervals_that_are_there(db, settings, evidence):
    def captions(study):
        sections = views.compare_study(db, settings, study.id, Filters()).sections
        return {each.name: each.note for each in exhibits(sections)}

    plots = ("accuracy-plot", "consistency-plot", "confidence-plot", "experience-plot", "accuracy")
    plenty = captions(study := store_study(db, evidence))
    assert all("95% intervals" in plenty[name] for name in plots)
    for number, clip in enumerate(db.scalars(select(StoredClip))):
        clip.recording.speaker = f"s{number % 3}"
    db.commit()
    few = captions(study)
    assert few.keys() >= set(plots)
    assert not re.search("95%|band|spans zero", " ".join(few.values()))
