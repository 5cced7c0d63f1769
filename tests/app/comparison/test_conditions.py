"""A study with conditions, from its clips to its comparison and its export."""

import csv
import io
import json
import shutil
import subprocess
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from sqlalchemy import select

import isogloss
from app.comparison import methods
from app.corpora.importing import import_corpus
from app.corpora.service import as_recording
from app.experiments import service as experiments
from app.studies import service
from app.studies.clips import babble_of, clip_audio, clips_of
from app.studies.listeners.judgements import judgements
from app.studies.orm import ClipScore, Scoring
from app.workflows.erasure.speakers import erase_speaker
from engine.analysis.phones.alignment import alignment_of
from engine.analysis.speech import Speech
from engine.core.fingerprints import fingerprints
from engine.training.trainer import FoldTrainer
from tests.app.small_corpus import files_in
from tests.app.studies.scripted import opened, quick_design
from tests.formats.make import SMALL
from tests.project.manual import blocks

CONDITIONS = {"clear": {}, "band": {"high_hz": [500, 2000]}}
NAMES = ["clear", "band_500", "band_2000"]


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture
def described(db, settings, small_corpus):
    """The small corpus, with three more columns. Half the speakers' material is `spa`."""
    speakers = sorted({r.speaker for r in small_corpus.recordings})
    rows = (
        replace(
            r,
            metadata={
                "material": ["spa", "other"][speakers.index(r.speaker) % 2],
                "group": "x",
                "response": "y",
            },
        )
        for r in small_corpus.recordings
    )
    return import_corpus(db, settings, replace(small_corpus, recordings=tuple(rows)), "Described")


def small_experiment(db, corpus, run_jobs, more=""):
    text = 'base = "quick"' + SMALL.replace("inner_folds = 2", "inner_folds = 2" + more)
    experiment = experiments.start(db, corpus, "", recipe_text=text)
    run_jobs()
    assert experiment.job.state == "done", experiment.job.error
    return experiment


def test_from_matched_models_to_the_comparison_the_export_and_r(
    db, settings, described, run_jobs, arrive, truth, api, monkeypatch, tmp_path
):
    if not shutil.which("Rscript"):
        pytest.skip("needs R, with lme4")
    experiment = small_experiment(db, described, run_jobs)
    clips = {"seconds": None, "per_listener": 6, "per_label": 8}
    strength = {"key": "machine", "kind": "scale", "text": "Strong?"}
    design = quick_design(conditions=CONDITIONS, clips=clips, clip_questions=[strength])
    study = opened(db, settings, described, design, experiment)
    matched, model_of = [], FoldTrainer.model

    def watching(trainer, *arguments):
        condition = next(iter(trainer.prepared.whole.values())).rendering.condition
        matched.append((condition.name, model := model_of(trainer, *arguments)))
        return model

    monkeypatch.setattr(FoldTrainer, "model", watching)
    run_jobs()
    assert [name for name, _ in matched] == ["band_500"] * 2 + ["band_2000"] * 2
    scores = {score.clip_id: score for score in db.scalars(select(ClipScore))}
    for clip in clips_of(db, study)[::7]:
        score, voice = scores[clip.id], fingerprints([clip.recording.speaker])[0]
        models = [m for x, m in matched if x == clip.condition and voice not in m.heard_speakers]
        assert (score.matched == score.probabilities) == (clip.condition == "clear") == (not models)
        for model in models:
            expected = model.classify(clip_audio(settings, clip), runtime=settings.runtime())
            assert score.matched["gmm-ubm"] == pytest.approx(expected.probabilities)

    rng = np.random.default_rng(0)
    for _ in range(8):
        arrive(study).begin().finish(
            lambda trial: (
                (truth(trial) if rng.random() < 0.5 else {}) | {"machine": rng.integers(1, 6)}
            )
        )
    here = f"/api/v1/studies/{study.id}"
    summary = api.get(f"{here}/comparison").json()
    marks = {name: (x["matched"], x["mismatched"]) for name, x in summary["systems"].items()}
    assert summary["machine"] == "gmm-ubm" and list(summary["conditions"]) == NAMES
    assert marks == {"gmm-ubm": (True, False), "gmm-ubm-clear": (False, True)}
    for words in (
        "low-pass filtered at 500 Hz",
        "all 3 conditions",
        "in the same folds",
        "-clear were",
    ):
        assert words in summary["methods"]
    assert summary["questions"]["machine"]["answers"] == 48

    export = zipfile.ZipFile(io.BytesIO(api.get(f"{here}/export.zip?clips=true").content))
    rows = table(export.read("judgements.csv"))
    assert {row["material"] for row in rows} == {"spa", "other"} and rows[0]["corpus_group"] == "x"
    assert rows[0]["machine_"] == "gmm-ubm" and rows[0]["machine"] in "12345"
    assert set(rows[0]) == {
        x["column"] for x in table(export.read("codebook.csv")) if x["file"] == "judgements.csv"
    }
    for name, part in summary["conditions"].items():
        own = [row for row in rows if row["condition"] == name]
        assert part["listeners"].keys() == summary["listeners"].keys()
        assert (part["listeners"]["correct"], len(own)) == (sum(int(x["correct"]) for x in own), 16)
        for system, side in (("gmm-ubm", "machine"), ("gmm-ubm-clear", "clear_machine")):
            right = {row["recording"]: int(row[f"{side}_correct"]) for row in own}
            assert part["systems"][system]["correct"] == sum(right.values())
        only = api.get(f"{here}/comparison", params={"condition": name}).json()
        assert only["listeners"] == part["listeners"]
        for row in own:
            assert max(study.labels, key=lambda x: float(row[f"p_{x}"])) == row["machine_answer"]

    export.extract("judgements.csv", tmp_path)
    (tmp_path / "scores.csv").write_bytes(api.get(f"{here}/comparison/scores.csv").content)
    again = isogloss.compare(tmp_path / "judgements.csv", tmp_path / "scores.csv").statistics
    assert again["machine"] == "gmm-ubm" and again["systems"]["gmm-ubm-clear"]["mismatched"]
    for name in NAMES:
        assert (
            again["conditions"][name]["systems"]["gmm-ubm"]["confusion"]
            == summary["conditions"][name]["systems"]["gmm-ubm"]["confusion"]
        )
    assert again["curves"]["listeners"]["cost"] == summary["curves"]["listeners"]["cost"]

    ((_, example),) = blocks("r")
    printed = subprocess.run(
        ["Rscript", "-"], input=example, cwd=tmp_path, capture_output=True, text=True
    )
    assert printed.returncode == 0, printed.stderr
    assert "conditionband_500" in printed.stdout and "Number of obs: 48" in printed.stdout

    files = table(export.read("clips.csv"))
    assert (
        all(row["file"].startswith(f"clips/{row['condition']}/") for row in files)
        and len(files) > 60
    )
    for system, header, cells in (
        ("by-file", "file", "{file}"),
        ("by-name", "recording,condition", "{recording},{condition}"),
    ):
        lines = [
            f"{header},system,answer",
            *(f"{cells},{system},{{label}}".format(**x) for x in files),
        ]
        reply = api.post(f"{here}/outside-systems", files={"scores": ("s.csv", "\n".join(lines))})
        assert reply.json()["systems"][0]["clips"] == len(files), reply.text
    archive = zipfile.ZipFile(io.BytesIO(api.get(f"{here}/comparison/comparison.zip").content))
    assert {
        "figures/conditions.pdf",
        "figures/series-1-trained-on-clear.svg",
        "tables/thresholds.csv",
    } < set(archive.namelist())
    assert "band_500" in archive.read("tables/condition-2-machine.csv").decode()
    assert (
        json.loads(archive.read("comparison.json"))["conditions"]["clear"]["systems"]["by-name"][
            "accuracy"
        ]
        == 1
    )


def test_a_band_study_that_was_scored_without_matching_says_so_and_can_be_matched(
    db, settings, described, run_jobs, arrive, client
):
    experiment = small_experiment(db, described, run_jobs)
    study = opened(db, settings, described, quick_design(clips={"high_hz": 400}), experiment)
    run_jobs()
    scoring = db.scalars(select(Scoring)).one()
    scoring.about = {key: value for key, value in scoring.about.items() if "matched" not in key}
    db.commit()
    arrive(study).begin().finish()
    address = f"/studies/{study.id}/comparison"
    page = client.get(address).text
    assert "and was not matched to the clips" in page and "Train a matched machine" in page
    client.post(f"{address}/score", data={"experiment": experiment.id})
    run_jobs()
    page = client.get(address).text
    assert "was matched to the clips" in page and "Train a matched machine" not in page


def test_a_study_plays_its_experiments_test_material_unless_told_otherwise(
    db, settings, described, run_jobs
):
    experiment = small_experiment(db, described, run_jobs, ', test = {Material = "SPA"}')

    def played(**clips):
        study = opened(db, settings, described, quick_design(clips=clips), experiment)
        return {clip.recording.details["material"] for clip in clips_of(db, study)}

    assert played() == played(rows="sex = female\nsex = male") == {"spa"}
    assert played(follow_experiment=False, per_label=8) == {"spa", "other"}
    assert played(rows={"material": "other"}) == {"other"}


def test_every_speaker_says_the_chosen_words_and_a_wrong_transcript_is_left_out(
    db, settings, small_corpus
):
    wrong = (
        "Nobody here ever said that they took the last bus on Tuesday evening to the grass again"
    )
    first, *rest = small_corpus.recordings[:6]
    recordings = replace(first, transcript=wrong), replace(rest[0], transcript=None), *rest[1:]
    extra = small_corpus.recordings[6:8]
    corpus = import_corpus(
        db, settings, replace(small_corpus, recordings=(*recordings, *extra)), "c"
    )
    words = {
        "from_words": "The LAST bus,",
        "to_words": "grass.",
        "seconds": None,
        "per_listener": 2,
        "common": 0,
    }
    study = opened(db, settings, corpus, quick_design(clips=words))
    clips = clips_of(db, study)
    assert study.unaligned_recordings == 1 and len({clip.seconds for clip in clips}) > 2
    assert not {first.id, rest[0].id} & {clip.recording.name for clip in clips}
    for clip in clips[:2]:
        aligned = alignment_of(Speech.of_recording(as_recording(clip.recording, settings)))
        said = aligned.cut(clip.start, clip.start + clip.seconds).words.labels
        assert (
            " ".join(said)
            == "the last bus down to the harbour a cold rain was blowing over the grass"
        )
        assert clip_audio(settings, clip).seconds == pytest.approx(clip.seconds, abs=0.001)


def test_a_draft_sounds_as_it_will_when_open_and_its_clips_can_be_dropped(
    db, settings, corpus, client
):
    conditions = {"cut": {"seconds": 0.5}, "party": {"snr_db": [0, 6], "noise": "babble"}}
    design = quick_design(
        conditions=conditions, presentation={"conditions": "between"}, clips={"per_listener": 2}
    )
    study = service.create(db, settings, corpus, design)
    address = f"/studies/{study.id}/clips"

    def sounds(condition):
        page = client.get(address, params={"condition": condition}).text
        parts = [part.partition('"')[0] for part in page.split('data-sound="')[1:]]
        return [client.get(part.replace("&amp;", "&")).content for part in parts]

    page = client.get(address).text
    number = page.split('name="drop" value="')[1].partition('"')[0]
    assert "Restore" in client.post(address, data={"drop": number}).text
    db.refresh(study)
    (name,) = study.design.clips.dropped
    before = {condition: sounds(condition) for condition in ("cut", "party_6")}
    assert soundfile.info(io.BytesIO(before["cut"][0])).duration == 0.5
    service.open_study(db, settings, study, then=lambda db, study: None)
    assert name not in {clip.recording.name for clip in clips_of(db, study)}
    assert before == {condition: sounds(condition) for condition in before}
    assert client.post(address, data={"restore": name}).status_code == 409


def test_an_erased_speaker_leaves_the_babble_and_no_judgement_goes(db, settings, corpus, arrive):
    conditions = {"clear": {}, "party": {"snr_db": 0, "noise": "babble"}}
    study = opened(
        db, settings, corpus, quick_design(conditions=conditions, clips={"per_listener": 2})
    )
    arrive(study).begin().finish()
    voice = babble_of(db, study.id)[0]
    study.design_json = study.design.dropping([voice.name]).model_dump_json()
    db.commit()
    before = {clip.id: (settings.data_dir / clip.file).read_bytes() for clip in clips_of(db, study)}
    assert not {voice.speaker} & {clip.recording.speaker for clip in clips_of(db, study)}
    name, speaker = voice.name, voice.speaker
    rows = {"Speaker": [speaker.upper(), *{clip.recording.speaker for clip in clips_of(db, study)}]}
    draft = service.create(
        db, settings, corpus, quick_design(clips={"rows": rows, "per_listener": 2})
    )
    erase_speaker(db, settings, corpus, voice.speaker)
    db.expire_all()
    clips = clips_of(db, study)
    for clip in clips:
        content = (settings.data_dir / clip.file).read_bytes()
        assert (content == before[clip.id]) == (clip.condition == "clear")
        assert len(content) == len(before[clip.id])
    assert files_in(settings, "studies") == {settings.data_dir / clip.file for clip in clips}
    assert (len(babble_of(db, study.id)), len(judgements(db, study))) == (5, 2)
    assert name not in study.design_json and study.erased_speakers == 0
    assert list(draft.design.clips.rows.values()) == [rows["Speaker"][1:]]


def test_a_rating_study_asks_no_label_and_reports_means_agreement_and_correlation(
    db, settings, described, run_jobs, arrive, truth, api, client
):
    experiment = small_experiment(db, described, run_jobs)
    design = quick_design(
        template="rating",
        rating={"reference": "us"},
        clips={"per_listener": 6, "seconds": None, "per_label": 8},
        practice={"per_label": 1, "given_to": "everyone"},
    )
    study = opened(db, settings, described, design, experiment)
    run_jobs()
    ratings = {"US": 1, "Scottish": 5, "Caribbean": 7}
    for _ in range(6):
        listener = arrive(study).begin()
        assert (
            "Scottish" not in listener.page.text and 'name="confidence"' not in listener.page.text
        )
        assert listener.send(listener.trials[0], answer=8).status_code == 422
        assert listener.send(listener.trials[0], answer=2).json()["feedback"] is None
        listener.finish(lambda trial: {"answer": ratings[truth(trial)["answer"]]})
    summary = api.get(f"/api/v1/studies/{study.id}/comparison").json()
    found = summary["listeners"]
    assert {label: x["mean"]["value"] for label, x in found["by_label"].items()} == ratings
    assert found["alpha"]["value"] == 1 and found["correlations"][0]["all_clips"]["value"] > 0.4
    row = table(api.get(f"/api/v1/studies/{study.id}/judgements.csv").content)[0]
    assert "p_US" in row and not {"correct", "confidence", "machine_answer"} & set(row)
    assert "Correlation with gmm-ubm" in client.get(f"/studies/{study.id}/comparison").text
    report = api.get(f"/api/v1/studies/{study.id}/comparison/report.html").text
    assert "Ratings against the machine" in report and "on a scale of 7 points" in report


def test_a_study_of_pairs_plays_both_clips_and_reports_d_prime_and_maps(
    db, settings, described, run_jobs, arrive, api, client
):
    experiment = small_experiment(db, described, run_jobs)
    conditions = {"clear": {}, "backwards": {"reverse": True}}
    clips = {"per_listener": 4, "common": 0, "per_label": 8}
    design = quick_design(
        template="same-different",
        clips=clips,
        conditions=conditions,
        show_results=True,
        clip_questions=[{"key": "alike", "kind": "scale", "text": "How alike?"}],
        rating={"reference": "US"},
    )
    study = opened(db, settings, described, design, experiment)
    run_jobs()
    for answer in ("same", "different") * 3:
        listener = arrive(study).begin()
        assert listener.heading == "Pair 1 of 4"
        samples, rate = soundfile.read(io.BytesIO(listener.sound(listener.trials[0]).content))
        listener.finish(lambda trial, answer=answer: {"answer": answer, "alike": 2})
        assert listener.text_of("your-score") == "2 of 4" and listener.text_of("machine-score")
    first, by_id = judgements(db, study)[-4], {clip.id: clip for clip in clips_of(db, study)}
    for part, clip in (
        (samples[:rate], first.clip_id),
        (samples[2 * rate :], first.second_clip_id),
    ):
        assert np.array_equal(part, clip_audio(settings, by_id[clip]).samples)
    summary = api.get(f"/api/v1/studies/{study.id}/comparison").json()
    assert summary["listeners"]["d_prime"]["value"] == 0 and len(summary["listeners"]["map"]) == 3
    alike = summary["questions"]["alike"]
    assert {name: x["answers"] for name, x in alike["by_label"].items()} == {
        "one label": 12,
        "two labels": 12,
    }
    assert not alike["correlations"] and "Spearman" not in summary["methods"]
    rows = table(api.get(f"/api/v1/studies/{study.id}/judgements.csv").content)
    assert all(
        (x["label"] == x["second_label"]) == ((x["answer"] == "same") == (x["correct"] == "1"))
        for x in rows
    )
    assert summary["systems"]["gmm-ubm"]["correct"] == sum(int(x["machine_correct"]) for x in rows)
    assert summary["conditions"]["backwards"]["listeners"]["answers"] == 12
    assert "d′: listeners" in client.get(f"/studies/{study.id}/comparison").text
    report = api.get(f"/api/v1/studies/{study.id}/comparison/report.html").text
    assert "The labels, as heard by gmm-ubm" in report and "What each condition costs" in report
    speaker = first.second_speaker
    erase_speaker(db, settings, described, speaker)
    assert speaker not in api.get(f"/api/v1/studies/{study.id}/judgements.csv").text


def test_a_member_that_a_condition_defeats_is_named():
    about = {
        "best": "fused",
        "systems": {"gmm-ubm": {}, "accdist-svm": {}, "fused": {}},
        "left_out": {"backwards": ["accdist-svm", "embedding"], "noise": ["embedding"]},
    }
    (caution,) = methods.cautions(about, {}, imported=False)
    assert "accdist-svm could not be trained under “backwards”" in caution
