import stat
import zipfile

import pytest
from sqlalchemy import delete, event, select, update
from typer.testing import CliRunner

from app import folders
from app.accounts import service as accounts
from app.backup import service
from app.backup.rows import count_rows
from app.cli import main
from app.corpora.importing import import_corpus
from app.corpora.tables import StoredCorpus, StoredRecording
from app.listening.tables import Answer, Listener, Trial
from app.schema import metadata, open_database
from app.settings import Settings
from app.studies import service as studies
from app.studies.files import demo_design
from engine.errors import IsoglossError
from tests.app.processes import environment


def run(settings, *words):
    return CliRunner(env=environment(settings)).invoke(main, list(map(str, words)))


def everything(settings):
    """Every row, and the bytes of every file that is worth keeping."""
    engine = open_database(settings).engine
    with engine.connect() as connection:
        rows = {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
        }
    engine.dispose()
    files = {
        file.relative_to(settings.data_dir): file.read_bytes()
        for file in settings.data_dir.glob("*/**/*")
        if file.is_file() and file.relative_to(settings.data_dir).parts[0] not in ("cache", "locks")
    }
    return rows, files


def add_listener(db, study, key):
    db.add(listener := Listener(study_id=study.id, key_digest=key, about={"age": 30}))
    db.flush()
    db.add(trial := Trial(listener_id=listener.id, block="test", kind="clip", number=1))
    db.flush()
    times = {"plays": 1, "heard_seconds": 2.5, "response_seconds": 4.0}
    db.add(Answer(trial_id=trial.id, answer="Ynys Môn", extra={}, **times))
    db.commit()


@pytest.fixture
def elsewhere(tmp_path):
    return Settings(data_dir=tmp_path / "elsewhere")


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "backups/lab.zip"


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_restored_backup_is_the_same_installation(
    request, kind, experiment, db, settings, saved, tmp_path
):
    study = studies.create(db, settings, experiment.corpus, demo_design(), experiment)
    studies.open_study(db, settings, study)
    add_listener(db, study, "key")
    departed = accounts.add(db, "Departed")
    db.delete(departed)
    db.commit()
    backed_up = run(settings, "backup", saved)
    assert "corpora 1, models 1, studies 1, listeners 1, answers 1" in backed_up.stdout
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert list(saved.parent.iterdir()) == [saved]

    url = request.getfixturevalue("postgres_url") if kind == "postgresql" else ""
    elsewhere = Settings(data_dir=tmp_path / "elsewhere", database_url=url)
    assert run(elsewhere, "restore", saved).exit_code == 0
    assert everything(elsewhere) == everything(settings)
    with open_database(elsewhere).session() as restored:
        assert accounts.add(restored, "Newcomer").id == departed.id + 1


def test_rows_written_during_a_backup_are_wholly_left_out(corpus, db, settings, saved, monkeypatch):
    study = studies.create(db, settings, corpus, demo_design())
    copy_rows, keys = service.copy_rows, iter(range(999))

    def while_listeners_arrive(source, target):
        event.listen(source, "after_execute", lambda *_: add_listener(db, study, str(next(keys))))
        copy_rows(source, target)

    monkeypatch.setattr(service, "copy_rows", while_listeners_arrive)
    rows = service.back_up(settings, saved).rows
    assert rows["listeners"] == rows["trials"] == rows["answers"] == 0
    assert count_rows(db.connection())["answers"] > 10


def test_a_corpus_deleted_during_a_backup_is_wholly_left_out(
    corpus, small_corpus, db, settings, saved, elsewhere
):
    doomed = [import_corpus(db, settings, small_corpus, "Withdrawn")]

    def delete_part_way(stage, share):
        if share > 0.1 and doomed:
            db.execute(delete(StoredCorpus).filter_by(id=doomed[0].id))
            folders.commit_and_remove(db, settings, [doomed.pop().folder])

    assert service.back_up(settings, saved, delete_part_way).rows["corpora"] == 1
    service.restore(elsewhere, saved)
    assert everything(elsewhere) == everything(settings)


def test_a_file_already_lost_is_reported_and_the_rest_is_saved(corpus, db, settings, saved):
    (settings.data_dir / (lost := db.scalar(select(StoredRecording.file)))).unlink()
    result = run(settings, "backup", saved)
    assert (result.exit_code, lost in result.stderr) == (1, True)
    assert len(zipfile.ZipFile(saved).namelist()) == len(["isogloss.db", "ledger.json"]) + 23


def test_nothing_is_overwritten(corpus, settings, saved):
    service.back_up(settings, saved)
    assert "already exists" in run(settings, "backup", saved).stderr
    assert "already holds data" in run(settings, "restore", saved).stderr


def test_the_wrong_data_folder_makes_no_empty_backup(elsewhere, saved):
    assert "nothing to back up" in run(elsewhere, "backup", saved).stderr
    elsewhere.data_dir.mkdir()
    assert "nothing to back up" in run(elsewhere, "backup", saved).stderr
    assert not saved.exists()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9000] + b"spoilt" + data[-8994:],
        lambda data: b"",
    ],
)
def test_a_damaged_backup_restores_nothing(corpus, settings, saved, elsewhere, spoil):
    service.back_up(settings, saved)
    saved.write_bytes(spoil(saved.read_bytes()))
    assert "damaged or cut short" in run(elsewhere, "restore", saved).stderr
    rows, files = everything(elsewhere)
    assert not files and not any(rows.values())


def test_a_row_cannot_name_a_file_outside_the_data_folder(corpus, db, settings, saved):
    db.execute(update(StoredCorpus).values(folder="../backups"))
    db.commit()
    with pytest.raises(IsoglossError, match="outside the data folder"):
        service.back_up(settings, saved)
