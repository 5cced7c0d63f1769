"""The machine judges each clip as it is played, with a model that never heard its speaker."""

import csv
import io
import re
from dataclasses import replace

import pytest
from praatio.textgrid import IntervalTier, Textgrid
from sqlalchemy import select

from app.comparison.judging import as_played
from app.experiments import service as experiments
from app.studies.clips import clip_audio, clips_of
from app.studies.orm import ClipScore, Scoring
from engine.analysis.phones.alignment import alignment_of
from engine.conditions.condition import Condition
from engine.core.fingerprints import fingerprints
from engine.systems.protocol import Abstainer
from engine.training.model import Model
from tests.app.comparison.answers import machine_answers
from tests.app.studies.scripted import ScriptedListener, opened, quick_design
from tests.engine.experiments.folders import held_out_models


@pytest.fixture
def study(db, settings, experiment):
    design = quick_design(practice={"per_label": 1}, clips={"seconds": 2, "high_hz": 2500})
    return opened(db, settings, experiment.corpus, design, experiment)


def test_scores_are_those_of_the_played_clip_by_the_held_out_model(
    db, settings, experiment, study, run_jobs
):
    assert machine_answers(db, study) == {}
    run_jobs()
    scores = {score.clip_id: score for score in db.scalars(select(ClipScore))}
    clips = [clip for clip in clips_of(db, study) if clip.role != "practice"]
    assert set(scores) == {clip.id for clip in clips}
    models = held_out_models(experiments.folder_of(experiment, settings))
    answers = machine_answers(db, study)
    for clip in clips[::3]:
        model = Model.load(models[clip.recording.speaker])
        assert fingerprints([clip.recording.speaker])[0] not in model.heard_speakers
        expected = model.classify(clip_audio(settings, clip), runtime=settings.runtime())
        assert scores[clip.id].probabilities[model.best] == pytest.approx(expected.probabilities)
        assert answers[clip.id] == expected.label


def test_clips_that_a_system_passes_over_do_not_stop_the_others(
    db, settings, experiment, study, run_jobs
):
    models = held_out_models(experiments.folder_of(experiment, settings))
    clips = [clip for clip in clips_of(db, study) if clip.role != "practice"]
    model = Model.load(path := models[clips[0].recording.speaker])
    replace(model, scorers={model.best: Abstainer(len(model.labels))}).save(path)
    run_jobs()
    others = {clip.id for clip in clips if models[clip.recording.speaker] != path}
    assert others and machine_answers(db, study).keys() == others


def test_a_clip_is_given_the_corpus_alignment_cut_to_it(db, settings, study):
    clip = clips_of(db, study)[0]
    times = [0, clip.start + 0.05, clip.start + 1, clip.start + 1.95, clip.recording.seconds]
    words = ["" if clip.start < 0.1 else "before", "the", "bath", "after"]
    spoken = [word for word in zip(times, times[1:], words, strict=False) if word[2]]
    grid = Textgrid()
    grid.addTier(IntervalTier("words", spoken, 0))
    grid.addTier(IntervalTier("phones", [(start, end, "AH") for start, end, _ in spoken], 0))
    grid.save(str(settings.data_dir / "given.TextGrid"), "long_textgrid", True)
    clip.recording.alignment, clip.recording.transcript = "given.TextGrid", "before the bath after"
    alignment = alignment_of(as_played(settings, clip, Condition()))
    assert alignment.words.labels == ["the", "bath"]
    assert list(alignment.phones) == [
        (pytest.approx(0.05), pytest.approx(1), "AH"),
        (pytest.approx(1), pytest.approx(1.95), "AH"),
    ]


def test_the_page_waits_for_the_machine_and_for_listeners(app, client, study, run_jobs):
    address = f"/studies/{study.id}/comparison"
    page = client.get(address).text
    assert "The machine is judging the clips" in page
    assert "Nobody has listened yet" in page
    assert f"http://testserver{study.path}" in page

    version = client.get(f"{address}/version").text
    listener = ScriptedListener(app, study).begin().finish()
    if listener.heading != "Thank you":
        listener.post("start").finish()
    assert client.get(f"{address}/version").text != version
    page = client.get(address).text
    assert 'id="matrix-listeners"' in page
    assert 'id="matrix-machine"' not in page

    run_jobs()
    page = client.get(address).text
    assert "1 right of 3 judgements" in page
    assert "of 3 clips" in page
    assert "too few judgements for an interval" in page
    assert "limited to 0–2500 Hz" in page
    clips = client.get(f"{address}/clips?side=listeners&row=0&column=0").text
    sound = client.get(re.search(r'<audio[^>]* src="(.*?)"', clips)[1])
    assert sound.content.startswith(b"RIFF")
    scores = client.get(f"{address}/scores.csv").content.decode("utf-8-sig")
    assert {row["synthetic"] for row in csv.DictReader(io.StringIO(scores))} == {"1"}


def test_a_study_opened_first_is_scored_when_an_experiment_ends(
    db, settings, corpus, client, run_jobs
):
    study = opened(db, settings, corpus)
    assert (
        "There is no machine to compare with yet"
        in client.get(f"/studies/{study.id}/comparison").text
    )
    small = 'base = "quick"\nbackground.components = 2\nprotocol = { folds = 2, inner_folds = 2 }'
    experiments.start(db, corpus, "", recipe_text=small)
    run_jobs()
    assert len(machine_answers(db, study)) == len(clips_of(db, study))


def test_a_damaged_model_fails_the_job_which_can_be_run_again(
    db, settings, client, experiment, study, run_jobs
):
    address = f"/studies/{study.id}/comparison"
    model = max(held_out_models(experiments.folder_of(experiment, settings)).values())
    whole = model.read_bytes()
    model.write_bytes(whole[:100])
    run_jobs()
    assert db.scalars(select(ClipScore)).all() == []
    assert model.name in client.get(address).text

    model.unlink()
    client.post(f"{address}/score", data={"experiment": experiment.id})
    run_jobs()
    page = client.get(address).text
    assert f"{model.name} is missing" in page
    assert str(settings.data_dir) not in page

    model.write_bytes(whole)
    for _ in range(2):
        client.post(f"{address}/score", data={"experiment": experiment.id})
    run_jobs()
    assert db.scalars(select(Scoring)).one().job.state == "done"
    assert "The machine is ready" in client.get(address).text
