"""Requests generated from the API's own schema, valid and not."""

from pathlib import Path

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from app.experiments.models import service as models
from tests.app.small_corpus import members_of, zipped
from tests.app.studies.scripted import ScriptedListener, opened

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.fixture
def filled(app, stranger, db, settings, run_jobs, experiment):
    """An app in which the first of everything exists."""
    study = opened(db, settings, experiment.corpus, experiment=experiment)
    ScriptedListener(app, study).begin().finish()
    run_jobs()
    models.set_published(db, experiment.model, True)
    return app


def test_schemathesis_finds_no_server_error_and_no_reply_unlike_the_schema(
    filled, api, live_server
):
    schema = schemathesis.openapi.from_dict(filled.openapi())
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 35
    # Deletions go last, and that of the corpus last of all.
    operations.sort(key=lambda o: (o.method == "delete", o.path == "/api/v1/corpora/{corpus_id}"))
    for operation in operations:
        cases = [
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        ]

        @hypothesis.settings(max_examples=8, suppress_health_check=list(hypothesis.HealthCheck))
        @hypothesis.given(hypothesis.strategies.one_of(cases), hypothesis.strategies.booleans())
        def send(case, existing):
            if existing:
                case.path_parameters |= {k: 1 for k in case.path_parameters if k.endswith("_id")}
            headers = {"Authorization": api.headers["Authorization"]}
            case.call_and_validate(
                base_url=live_server, headers=headers, checks=CHECKS, timeout=300
            )

        send()


def test_every_operation_is_typed_and_shares_one_kind_of_error(app):
    error = {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorReply"}}}
    for path, operations in app.openapi()["paths"].items():
        for operation in operations.values():
            replies = operation["responses"]
            assert path.startswith("/api/v1/") and operation["security"], path
            assert replies["4XX"]["content"] == error and "422" not in replies, path
            for status, reply in replies.items():
                typed = reply.get("content", {}).get("application/json", {"schema": status})
                assert typed.get("schema") or len(reply["content"]) > 1, path


def test_the_manuals_script_runs(api, live_server, small_manifest, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "api.md").read_text(encoding="utf-8")
    (tmp_path / "corpus.zip").write_bytes(zipped(members_of(small_manifest.parent)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SITE", live_server)
    monkeypatch.setenv("TOKEN", api.headers["Authorization"].split()[1])
    exec(manual.split("```python")[1].split("```")[0], {})
    assert api.get("/api/v1/models/1").json()["published_at"]
