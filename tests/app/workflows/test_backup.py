import os
import re
import stat
import time
import zipfile
from dataclasses import replace

import pytest
from sqlalchemy import delete, event, select, update

from app.accounts import service as accounts
from app.corpora.importing import import_corpus
from app.corpora.orm import StoredCorpus, StoredRecording
from app.platform import storage
from app.platform.settings import Settings
from app.studies import service as studies
from app.studies.clips import clips_of
from app.studies.design.files import demo_design
from app.workflows import scoring
from app.workflows.backup import service
from app.workflows.backup.checking import FileChecker
from app.workflows.backup.rows import count_rows, snapshot
from app.workflows.erasure.speakers import erase_speaker
from app.workflows.erasure.studies import erase_listener
from app.workflows.schema import open_database
from app.workflows.upkeep import keep_up
from engine.core.errors import IsoglossError
from engine.core.progress import no_progress
from engine.corpus.recording import Corpus
from engine.corpus.samples import load_audio
from engine.formats.annotations.textgrid import write_textgrid
from engine.formats.audio.decoding import digest
from engine.phonetics.tiers import Alignment, Tier
from tests.app.installations import add_comparison, add_listener, everything, holding, run
from tests.app.small_corpus import members_of, zipped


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
    scoring.open_study(db, settings, study)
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
            storage.commit_and_remove(db, settings, [doomed.pop().folder])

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


def test_each_missing_or_damaged_file_is_named_by_backup_and_restore(
    experiment, db, settings, saved, elsewhere
):
    def flip(path):
        data = bytearray(path.read_bytes())
        data[-100] ^= 0x40
        path.write_bytes(data)

    def halve(path):
        os.truncate(path, path.stat().st_size // 2)

    def lose_last_row(path):
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))

    study = studies.create(db, settings, experiment.corpus, demo_design(), experiment)
    scoring.open_study(db, settings, study)
    clips, recordings = clips_of(db, study), db.scalars(select(StoredRecording.file)).all()
    tables = [add_comparison(db, name, "Ann").folder for name in ("first", "second")]
    spoilt = {
        recordings[0]: halve,
        recordings[1]: lambda path: path.write_bytes((path.parent / "9.audio").read_bytes()),
        clips[0].file: halve,
        clips[1].file: os.unlink,
        f"{experiment.folder}/scores.csv": lose_last_row,
        f"{experiment.folder}/models/fold-1.safetensors": flip,
        f"{experiment.folder}/models/fold-2.safetensors": os.unlink,
        experiment.model.file: halve,
        f"{tables[0]}/Scores": halve,
        f"{tables[1]}/Judgements": os.unlink,
    }
    for path, spoil in spoilt.items():
        spoil(settings.data_dir / path)
    expected = {
        (path, "missing" if how is os.unlink else "damaged") for path, how in spoilt.items()
    }
    for result in (run(settings, "backup", saved), run(elsewhere, "restore", saved)):
        assert result.exit_code == 1
        assert set(re.findall(r"(\S+) is (missing|damaged) \(", result.stderr)) == expected

    for path in (settings.data_dir / experiment.folder).glob("*.*"):
        path.unlink()
    faults = service.back_up(settings, saved.with_name("again.zip")).faults
    assert f"{experiment.folder}/results.json is missing (experiment 1)" in map(str, faults)


def test_other_samples_mean_damage_unless_the_decoder_has_changed(corpus, db, settings):
    def faults():
        return [fault.path for fault in FileChecker(settings).faults(db, no_progress)]

    first = db.scalar(select(StoredRecording))
    first.digest = "0" * 64
    assert faults() == [first.file]
    db.execute(update(StoredRecording).values(digest="0" * 64))
    assert faults() == []


def test_a_waiting_upload_is_checked_too(api, db, settings, run_jobs, small_manifest):
    api.post("/api/v1/uploads", files={"archive": zipped(members_of(small_manifest.parent))})
    run_jobs()
    assert not FileChecker(settings).faults(db, no_progress)
    next(settings.data_dir.glob("uploads/**/*.flac")).unlink()
    assert [fault.owner for fault in FileChecker(settings).faults(db, no_progress)] == ["upload 1"]


@pytest.mark.parametrize("moment", ["files", "rows"])
def test_what_is_erased_during_a_backup_is_not_in_it(
    corpus, db, settings, saved, monkeypatch, moment
):
    study = studies.create(db, settings, corpus, demo_design())
    leaving = [add_listener(db, study, "leaving", "A secret reply")]
    add_listener(db, study, "staying", "An open reply")
    copy_rows = service.copy_rows

    def erase(now):
        if now == moment and leaving:
            erase_listener(db, leaving.pop(), by="listener")
            if moment == "files":
                erase_speaker(db, settings, corpus, "synthetic-f2")

    def copy_then_erase(source, target):
        copy_rows(source, target)
        erase("rows")

    monkeypatch.setattr(service, "copy_rows", copy_then_erase)
    contents = service.back_up(
        settings, saved, lambda stage, share: "audio" in stage and share > 0.9 and erase("files")
    )
    rows = zipfile.ZipFile(saved).read("isogloss.db")
    assert b"An open reply" in rows and b"A secret reply" not in rows
    assert contents.files == contents.rows["recordings"] == (21 if moment == "files" else 24)
    assert not contents.faults and not holding(settings, "A secret reply")


def test_a_withdrawal_waits_for_no_reader_and_leaves_no_trace_after_it(
    corpus, database, db, settings
):
    study = studies.create(db, settings, corpus, demo_design())
    leaving = add_listener(db, study, "leaving", "A secret reply")
    with snapshot(database) as reader:
        assert count_rows(reader)["listeners"] == 1
        began = time.monotonic()
        erase_listener(db, leaving, by="listener")
        keep_up(database)
        add_listener(db, study, "next")
        assert time.monotonic() - began < 15  # SQLite would wait for 30 s.
        assert holding(settings, "A secret reply") or database.engine.name != "sqlite"
    keep_up(database)
    assert not holding(settings, "A secret reply")

    add_listener(db, study, "last")
    keep_up(database)  # With no new erasure, it leaves the write-ahead log alone.
    log = settings.data_dir / "isogloss.db-wal"
    assert database.engine.name != "sqlite" or log.stat().st_size


def test_a_stretch_of_a_file_and_its_alignment_are_checked(db, settings, small_corpus, tmp_path):
    words, phones = Tier.of([(0.2, 0.6, "a")]), Tier.of([(0.2, 0.6, "AH")])
    write_textgrid(grid := tmp_path / "a.TextGrid", Alignment(words, phones), 1.0)
    cut = replace(small_corpus.recordings[0], start=0.0, end=1.0, seconds=1.0, alignment=grid)
    import_corpus(db, settings, Corpus((replace(cut, digest=digest(load_audio(cut))),)), "Cut")
    assert not FileChecker(settings).faults(db, no_progress)
    os.truncate(settings.data_dir / (copy := db.scalar(select(StoredRecording.alignment))), 150)
    assert [fault.path for fault in FileChecker(settings).faults(db, no_progress)] == [copy]
