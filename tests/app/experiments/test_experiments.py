import csv
import io
import re

import pytest
from sqlalchemy import select

from app.experiments import service
from app.experiments.orm import Experiment, StoredModel
from app.platform.jobs import running
from app.workflows.jobs import JOB_KINDS
from engine.training.model import Model
from tests.app.small_corpus import LABELS, files_in


def test_results_are_shown_and_can_be_taken_away(client, api, experiment):
    address = f"/api/v1/experiments/{experiment.id}"
    results = api.get(f"{address}/results.json").json()
    accuracy = results["systems"][results["best"]]["accuracy"]
    assert api.get(address).json()["headline"]["accuracy"] == accuracy
    rows = list(csv.DictReader(io.StringIO(api.get(f"{address}/scores.csv").text)))
    assert accuracy == pytest.approx(sum(row["answer"] == row["label"] for row in rows) / 24)
    for shown in (client.get(f"/experiments/{experiment.id}"), api.get(f"{address}/report.html")):
        assert f"{accuracy:.1%}" in shown.text and "Detection error trade-off" in shown.text


def test_the_results_page_offers_its_figures_and_tables(client, experiment):
    page = client.get(f"/experiments/{experiment.id}").text
    offered = {name: link for link, name in re.findall(r'href="([^"]*/files/([^"]*))"', page)}
    assert {"det.pdf", "confusion-1.tex", "experiment.zip"} <= offered.keys()
    table = csv.DictReader(io.StringIO(client.get(offered["systems.csv"]).text))
    accuracy = pytest.approx(100 * experiment.headline["accuracy"], abs=1e-3)
    assert float(next(table)["Accuracy, %"]) == accuracy


def test_the_model_is_a_file_that_the_engine_loads(api, experiment, tmp_path):
    (model,) = api.get("/api/v1/models").json()["items"]
    assert model["published_at"] is None
    (tmp_path / "m").write_bytes(api.get(f"/api/v1/models/{model['id']}/file").content)
    assert list(Model.load(tmp_path / "m").labels) == LABELS


def test_a_cancelled_experiment_keeps_nothing_and_can_be_run_again(
    client, database, db, settings, corpus
):
    experiment = service.start(db, corpus, "quick")
    seen = []

    def cancel_once_under_way(stage, share):
        seen.append(share)
        client.post(f"/experiments/{experiment.id}/cancel")

    running.run(database, JOB_KINDS, experiment.job_id, cancel_once_under_way)
    db.expire_all()
    assert len(seen) == 1 and (experiment.job.state, experiment.folder) == ("cancelled", None)
    assert not files_in(settings, "experiments") and not db.scalar(select(StoredModel))
    assert "Waiting for its turn" in client.post(f"/experiments/{experiment.id}/restart").text


def test_two_experiments_are_compared_on_the_same_recordings(client, db, run_jobs, experiment):
    recipe = 'base = "quick"\r\n[background]\r\ncomponents = 2\r\n'
    client.post("/experiments/new", data={"corpus_id": experiment.corpus_id, "recipe_text": recipe})
    run_jobs()
    small = db.get(Experiment, experiment.id + 1)
    shown = client.get("/experiments/compare", params={"first": experiment.id, "second": small.id})
    change = small.headline["cllr"] - experiment.headline["cllr"]
    assert abs(change) > 0.01 and f"{change:.2f}".replace("-", "−") in shown.text
    assert "gmm-ubm.background.components" in shown.text and "24 recordings" in shown.text


def test_a_bad_recipe_is_explained_and_what_was_typed_is_kept(client, db, corpus):
    typed = {"corpus_id": corpus.id, "recipe_text": "[backgruond]\ncomponents = 8", "name": "Mine"}
    reply = client.post("/experiments/new", data=typed)
    assert reply.status_code == 422 and "background" in reply.text
    assert typed["recipe_text"] in reply.text and 'value="Mine"' in reply.text
    assert not db.scalar(select(Experiment))


def test_a_recipe_from_the_web_opens_none_of_the_servers_files(api, corpus, tmp_path):
    (file := tmp_path / "mine.toml").write_text('base = "quick"')
    for recipe in (
        {"recipe": str(file)},
        {"recipe_text": f'base = "{file}"'},
        {"recipe_text": f'systems = ["accdist-corr"]\n[phones]\nlexicon = "{file}"'},
        {"recipe_text": f'systems = ["embedding"]\n[encoder]\nmodel = "{tmp_path}"'},
    ):
        reply = api.post("/api/v1/experiments", json={"corpus_id": corpus.id} | recipe)
        assert reply.status_code == 422, recipe
    assert "command line" in reply.json()["error"]


@pytest.mark.parametrize("noun", ["models", "experiments"])
def test_deleting_says_what_goes_and_takes_its_files(client, db, settings, experiment, noun):
    model = db.scalars(select(StoredModel)).one()
    client.post(f"/models/{model.id}/publish")
    assert "published" in client.get(f"/{noun}/1/delete").text
    client.post(f"/{noun}/1/delete")
    assert not db.scalar(select(StoredModel)) and not (settings.data_dir / model.file).exists()
    assert bool(files_in(settings, "experiments")) == (noun == "models")
