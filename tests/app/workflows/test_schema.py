import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text
from sqlalchemy.exc import IntegrityError

from app.accounts.orm import Token
from app.corpora.orm import StoredRecording
from app.experiments.orm import Experiment
from app.platform.settings import Settings
from app.workflows.schema import metadata, open_database
from engine.core.errors import IsoglossError
from engine.core.fingerprints import as_hex, fingerprints


def test_migrations_make_exactly_the_tables(database):
    def ours(name, kind, parents):
        return not (kind == "table" and name.startswith("huey_"))

    with database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": ours})
        assert compare_metadata(context, metadata) == []


def test_foreign_keys_are_enforced_once_it_is_migrated(db):
    db.add(Token(researcher_id=99, name="orphan", digest=""))
    with pytest.raises(IntegrityError):
        db.commit()


def test_several_can_open_a_new_database_at_once(settings):
    with ThreadPoolExecutor(3) as pool:
        databases = list(pool.map(open_database, [settings] * 3))
    for database in databases:
        with database.session() as db:
            assert db.scalar(text("SELECT count(*) FROM alembic_version")) == 1
        database.engine.dispose()


def test_a_database_from_a_later_release_is_refused(db, settings):
    db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    db.commit()
    with pytest.raises(IsoglossError, match="later release"):
        open_database(settings)


@pytest.mark.parametrize("url", ["isogloss.db", "mysql://localhost/x"])
def test_an_unusable_address_is_explained(tmp_path, url):
    with pytest.raises(IsoglossError, match="must begin with"):
        open_database(Settings(data_dir=tmp_path, database_url=url))


def test_a_file_that_is_no_database_is_explained(tmp_path):
    (tmp_path / "isogloss.db").write_text("some notes " * 100)
    with pytest.raises(IsoglossError, match="not a database"):
        open_database(Settings(data_dir=tmp_path))


def test_an_upgrade_does_not_reuse_the_number_of_a_deleted_experiment(tmp_path):
    zipfile.ZipFile(Path(__file__).parents[2] / "formats/1/backup.zip").extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "isogloss.db")) as old, old:
        old.execute("UPDATE sqlite_sequence SET seq = 7 WHERE name = 'experiments'")
    with open_database(Settings(data_dir=tmp_path)).session() as db:
        db.add(experiment := Experiment(name="Next", recipe="quick", seed=0))
        db.commit()
        assert experiment.id == 8 and db.scalar(text("SELECT count(*) FROM models")) == 1


def test_an_upgrade_gives_each_recording_the_fingerprint_that_models_know(tmp_path):
    zipfile.ZipFile(Path(__file__).parents[2] / "formats/1/backup.zip").extractall(tmp_path)
    with open_database(Settings(data_dir=tmp_path)).session() as db:
        rows = db.scalars(select(StoredRecording)).all()
    expected = as_hex(fingerprints(row.digest for row in rows))
    assert rows and [row.fingerprint for row in rows] == expected
