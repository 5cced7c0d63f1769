"""What the engine finds about an experiment, as the app passes it on."""

import json

from sqlalchemy import select

from app.corpora.service import recordings_of
from app.experiments.jobs import read_recipe
from app.experiments.orm import Experiment
from app.workflows.erasure.extent import find_extent
from engine.core.private_paths import without_folders


def test_a_recipe_that_is_too_large_is_refused_at_once_with_one_that_runs(
    api, db, corpus, run_jobs
):
    wanted = {"corpus_id": corpus.id, "recipe": "ablation-components"}
    reply = api.post("/api/v1/experiments", json=wanted)
    assert reply.status_code == 422 and not db.scalar(select(Experiment))
    advised = reply.json()["error"].split("would do:\n")[1]
    api.post("/api/v1/experiments", json=wanted | {"recipe_text": advised}).raise_for_status()
    run_jobs()
    assert db.scalars(select(Experiment)).one().folder


def test_the_tick_box_is_kept_in_the_recipe_that_the_job_reads(client, db, corpus):
    form = {"corpus_id": corpus.id, "recipe": "thesis-accent"}
    refused = client.post("/experiments/new", data=form)
    assert refused.status_code == 422 and "tick “Scale to fit”" in refused.text
    client.post("/experiments/new", data=form | {"scale_to_fit": "true"})
    experiment = db.scalars(select(Experiment)).one()
    stored = read_recipe(experiment.recipe, experiment.recipe_text)
    assert stored.to_json() == read_recipe("thesis-accent", None).scaling_to_fit().to_json()
    assert stored.protocol.scale_to_fit


def test_stored_results_are_served_without_paths_or_undefined_figures(api, settings, experiment):
    path = settings.data_dir / experiment.folder / "results.json"
    stored = json.loads(path.read_text()) | {"notes": ["The text of /srv/a/1.wav was not used."]}
    best = stored["systems"][stored["best"]]
    best["confusion"][1:] = [[0] * len(row) for row in best["confusion"][1:]]
    path.write_text(json.dumps(stored))
    served = api.get(f"/api/v1/experiments/{experiment.id}/results.json").json()
    assert served["notes"] == ["The text of …/1.wav was not used."]
    assert served["systems"][served["best"]]["uar"] is None


def test_an_erasure_finds_a_recording_by_its_shortened_name(db, settings, corpus):
    recording = recordings_of(db, corpus.id)[0]
    recording.name = "/srv/audio/ann.wav"
    note = without_folders(f"The text of {recording.name} was not used.")
    extent = find_extent(db, settings, corpus, recording.speaker)
    assert extent.redact(note) == "The text of (erased) was not used."
