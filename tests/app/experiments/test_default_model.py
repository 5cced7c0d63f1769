"""The default model is one that somebody chose."""

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import text

from app.experiments.models import service as models
from app.platform.database import Database
from app.platform.settings import MIGRATIONS
from app.studies.orm import Study
from app.workflows.demo import service as demo
from app.workflows.schema import open_database
from tests.app.copies import namesake
from tests.app.forms import form_on


@pytest.fixture
def both(db, settings, experiment, corpus):
    """Two published models, on two corpora. The second is the default, and has no files."""
    second = namesake(db, experiment)
    second.corpus, second.folder, second.model.file = corpus, "none", "none"
    for each in (experiment, second):
        models.set_published(db, each.model, True)
    return experiment, second


@pytest.mark.parametrize(
    "address",
    ["/models/2/withdraw", "/models/2/delete", "/experiments/2/delete", "/corpora/2/delete"],
)
def test_no_other_model_takes_the_place_of_the_default(both, client, api, db, address):
    def ask(path="classify", **data):
        return api.post(f"/api/v1/{path}", files={"audio": b"unread"}, data=data)

    assert form_on(client.get("/classify"), "/classify")["model"] == "2"
    assert client.post(address).is_success
    demo.publish(db, both[0])
    for refused in (ask(), ask("classifications")):
        assert refused.status_code == 409 and "choose by number from: 1" in refused.json()["error"]
    assert form_on(client.get("/classify"), "/classify")["model"] == ""
    assert "no default model" in client.get("/models").text
    assert ask("classifications", model=1).status_code == 202
    assert api.patch("/api/v1/models/1", json={"published": True}).json()["is_default"]
    assert ask("classifications").status_code == 202


def test_a_database_of_the_first_release_keeps_its_default_and_loses_its_paths(settings):
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS))
    made = "'2026-01-01 00:00:00'"
    rows = [
        "corpora (id, name, folder, digest, labels, synthetic, notes, created_at) "
        f"VALUES (1, 'c', '', '', '[]', false, '[]', {made})",
        "jobs (id, kind, lane, arguments, state, stage, share, error, created_at) VALUES (1, 'k', "
        f"'long', '{{}}', 'failed', '', 0, 'In /srv/a b/corpora/{'0' * 16}/1.wav: bad', {made})",
        "studies (id, corpus_id, title, design_json, labels, status, link, secret, set_size, "
        f"withdrawals, created_at) VALUES (1, 1, 'T', '', '[]', 'draft', '', '', 1, 0, {made})",
    ]
    for number, moment in enumerate([made, "'2026-02-01 00:00:00'", made, "NULL"], 1):
        rows += [
            "experiments (id, corpus_id, name, recipe, seed, erased_speakers, created_at) "
            f"VALUES ({number}, 1, 'e', 'quick', 0, 0, {made})",
            "models (id, experiment_id, name, file, labels, best, synthetic, published_at, "
            f"created_at) VALUES ({number}, {number}, '', '', '[]', '', false, {moment}, {made})",
        ]
    old = Database(settings)
    with old.engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0004")
        for row in rows:
            connection.exec_driver_sql(f"INSERT INTO {row}")
    old.engine.dispose()
    database = open_database(settings)
    with database.session() as db:
        assert models.choose(db, "").id == 2 and db.get(Study, 1).name == "T"
        assert db.scalar(text("SELECT error FROM jobs")) == f"In corpora/{'0' * 16}/1.wav: bad"
    database.engine.dispose()
