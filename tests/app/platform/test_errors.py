"""Errors name what is wrong in the reader's own terms, and give away nothing of the server."""

import os
import re
from pathlib import Path

import pytest
from sqlalchemy import delete

from app.corpora.orm import StoredRecording
from app.experiments.models import service as models
from app.platform.jobs.service import JobKind
from app.platform.rewording import without_paths
from app.studies import service as studies
from app.studies.design.files import build_design
from app.workflows.jobs import JOB_KINDS
from engine.core.errors import IsoglossError
from tests.app.small_corpus import DEMO


def test_a_misspelt_field_is_refused_with_the_nearest_name(api):
    audio = {"files": {"audio": b"x"}}
    for method, path, sent, advice in [
        ("POST", "classify", audio | {"data": {"lables": "a"}}, "Did you mean 'labels'?"),
        ("POST", "classifications", {"files": {"Audio": b"x"}}, "Did you mean 'audio'?"),
        ("POST", "classify?model=1", audio, "Send it in the body."),
        ("POST", "uploads", {"files": {"archive": b"x"}, "data": {"nmae": "a"}}, "mean 'name'?"),
        ("POST", "experiments", {"json": {"corpus_id": 1, "recipie": "a"}}, "mean 'recipe'?"),
        ("PATCH", "models/1", {"json": {"publish": True}}, "Did you mean 'published'?"),
        ("GET", "corpora?limt=1", {}, "Did you mean 'limit'?"),
        ("GET", "corpora?zzz=1", {}, "This takes limit, offset."),
        ("GET", "studies/1/comparison?listener=all", {}, "Did you mean 'listeners'?"),
        ("DELETE", "corpora/1/recordings", {"json": {"speaker": "a"}}, "in the query string."),
    ]:
        reply = api.request(method, f"/api/v1/{path}", **sent)
        assert reply.status_code == 422 and reply.json()["error"].endswith(advice), reply.text


def test_every_api_route_refuses_unknown_fields_and_takes_those_in_its_schema(app, api):
    schema = app.openapi()
    for pattern, operations in schema["paths"].items():
        for method, operation in operations.items():
            query = {p["name"]: "1" for p in operation.get("parameters", ()) if p["in"] == "query"}
            sent, expected = {"params": query | {"zzz": "1"}}, ["query parameter 'zzz'"]
            if method != "get":
                content = operation.get("requestBody", {}).get("content", {"": {"schema": {}}})
                ((media_type, body),) = content.items()
                model = body["schema"].get("$ref", "").rpartition("/")[2]
                fields = schema["components"]["schemas"][model]["properties"] if model else {}
                sent["data" if "form" in media_type else "json"] = dict.fromkeys(
                    [*fields, "yyy"], 1
                )
                expected.append("field 'yyy'")
            reply = api.request(method, re.sub(r"{.+?}", "1", pattern), **sent)
            assert re.findall(r"There is no (.+?')\.", reply.json()["error"]) == expected, pattern


def test_a_page_quotes_no_key_and_no_type(client, corpus):
    for reply, status, words in [
        (client.get("/corpora/three"), 404, "nothing at this address"),
        (client.get("/experiments/compare?first=1"), 422, "Check that it is complete"),
        (client.get("/corpora/1?page=x"), 422, "Enter a whole number"),
        (client.post("/experiments/new", data={"seed": 1}), 422, "field was left empty"),
        (client.post("/corpora/uploads", data={"archive": "text"}), 422, "Choose a file"),
    ]:
        assert reply.status_code == status and words in reply.text
        assert not re.search(r"corpus_id|second|page:|archive|UploadFile|integer", reply.text)


def test_a_design_that_no_longer_fits_is_explained_by_its_titles(
    client, api, db, settings, corpus, run_jobs
):
    design = {"template": "accent", "clips": {"per_listener": 8}}
    studies.create(db, settings, corpus, build_design(design))
    db.execute(delete(StoredRecording).filter_by(speaker="synthetic-f2"))
    db.commit()
    client.post("/studies/1/open")
    run_jobs()
    for reply in (client.get("/studies/1"), client.post("/studies/1/preview")):
        assert "Clips for each listener: No listener" in reply.text
        assert "per_listener" not in reply.text
    assert "clips.per_listener: " in api.put("/api/v1/studies/1", json={"design": design}).text


def test_errors_show_none_of_the_servers_paths(
    client, api, db, settings, experiment, run_jobs, monkeypatch
):
    def fail(work):
        raise IsoglossError(f"{settings.data_dir}/corpora/1.wav is damaged")

    monkeypatch.setitem(JOB_KINDS, "test", JobKind("test", "short", fail))
    job = JOB_KINDS["test"].enqueue(db)
    models.set_published(db, experiment.model, True)
    os.truncate(settings.data_dir / experiment.model.file, 1000)
    audio = {"audio": (DEMO / "audio" / "synthetic-m7-us.opus").read_bytes()}
    queued = api.post("/api/v1/classifications", files=audio).headers["location"]
    run_jobs()
    assert job.error == "corpora/1.wav is damaged"
    for reply in (api.get(queued), client.post("/classify", files=audio)):
        assert "cannot be used" in reply.text and str(settings.data_dir) not in reply.text


@pytest.mark.parametrize("text", ["Post to /api/v1/classify", "/mnt/srv/data/a.wav: not found"])
def test_other_paths_are_left_as_they_are(text):
    assert without_paths(text, Path("/srv/data")) == text
