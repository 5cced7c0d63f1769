"""What has been erased or revoked stays so after a restore."""

import re
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import select

from app.accounts import keys
from app.accounts import service as accounts
from app.accounts.orm import Researcher, Token
from app.comparison.outside import add_systems, read_outside_scores, remove_system
from app.comparison.uploads.stored import delete_upload
from app.corpora.importing import import_corpus
from app.experiments import service as experiments
from app.experiments.models import service as models
from app.platform.database import now
from app.platform.settings import Settings
from app.studies import service as studies
from app.studies.clips import clips_of
from app.studies.listeners import recruitment
from app.studies.listeners.orm import Listener, ProlificSubmission
from app.workflows.backup.service import back_up, restore
from app.workflows.erasure.speakers import delete_corpus, erase_speaker
from app.workflows.erasure.studies import delete_study, erase_listener, erase_prolific_ids
from app.workflows.ledger import file as ledger_file
from app.workflows.ledger.kinds import KINDS
from app.workflows.schema import open_database
from app.workflows.upkeep import keep_up
from engine.core.errors import IsoglossError
from engine.corpus.recording import Corpus
from tests.app.installations import add_comparison, add_listener, everything, holding, run
from tests.app.small_corpus import zipped
from tests.app.studies.scripted import opened, quick_design

PASSWORD = "three blind mice run"
FIRST_RELEASE = Path(__file__).parents[2] / "formats/1/backup.zip"


@pytest.fixture
def fresh(tmp_path):
    return lambda name: Settings(data_dir=tmp_path / name)


@pytest.fixture
def saved(db, settings, researcher, tmp_path):
    """A backup with Leaver and Stayer, of whom Leaver has been removed since."""
    leaver, _ = (accounts.add(db, name) for name in ("Leaver", "Stayer"))
    back_up(settings, path := tmp_path / "backups/monday.zip")
    accounts.remove(db, leaver, own_origin=[])
    return path


def names_in(settings):
    return {row.name for row in everything(settings)[0]["researchers"]} - {"researcher"}


def test_every_kind_of_erasure_and_removal_is_done_again(
    client, db, settings, researcher, experiment, small_corpus, fresh, tmp_path
):
    corpus = experiment.corpus
    other = import_corpus(db, settings, Corpus(small_corpus.recordings[-2:]), "Other")
    study = opened(db, settings, corpus, quick_design(recruitment={"by": "invitations"}))
    doomed_study = studies.create(db, settings, corpus, quick_design())
    doomed_experiment = experiments.start(db, corpus, "quick")
    recruitment.invite(db, study, 2)
    leaving, staying = (add_listener(db, study, key, f"Reply {key}") for key in "ab")
    ids = {"prolific_pid": "PID-of-b", "prolific_study_id": "s", "session_id": "x"}
    db.add(ProlificSubmission(study_id=study.id, listener_id=staying.id, **ids))
    (scores := tmp_path / "scores.csv").write_text(
        "recording,system,answer\n"
        + "".join(f"{c.recording.name},{name},US\n" for c in clips_of(db, study) for name in "ab")
    )
    outside = add_systems(db, study, read_outside_scores(db, settings, study.id, scores)).systems
    add_comparison(db, "Pooled", leaving.pseudonym, staying.pseudonym)
    doomed_tables = add_comparison(db, "Doomed", "Ann")
    client.post("/corpora/uploads", files={"archive": ("a.zip", zipped({"a.txt": b""}))})
    leaver, changer = (accounts.add(db, name) for name in ("Leaver", "Changer"))
    accounts.set_password(db, changer, PASSWORD)
    for owner in (leaver, researcher, researcher):
        keys.create_token(db, owner, "a token")
    cookie = keys.issue(db, researcher, "cookie")
    back_up(settings, saved := tmp_path / "lab.zip")

    leaving.status = "complete"
    db.commit()
    erase_listener(db, leaving, by="researcher")
    erase_speaker(db, settings, corpus, "synthetic-f2")
    studies.close(db, study)
    erase_prolific_ids(db, study)
    recruitment.cancel_invitations(db, study, [2])
    remove_system(db, study, outside[0].id)
    delete_study(db, settings, doomed_study)
    experiments.delete(db, settings, doomed_experiment)
    models.delete(db, settings, experiment.model)
    delete_upload(db, settings, doomed_tables)
    delete_corpus(db, settings, other)
    assert client.delete("/api/v1/uploads/1").status_code == 204
    client.post("/account/tokens/2/revoke")
    client.post(f"/account/colleagues/{leaver.id}/delete")
    keys.redeem(db, cookie, "cookie")
    accounts.set_password(db, changer, PASSWORD + " again")

    ledger = settings.data_dir / "ledger.json"
    restored = restore(target := fresh("restored"), saved, ledger=ledger)
    assert restored.applied.done == dict.fromkeys(KINDS, 1) and not restored.faults
    (rows, files), (live_rows, live_files) = everything(target), everything(settings)
    assert sorted(files.values()) == sorted(live_files.values())
    assert {t: len(r) for t, r in rows.items()} == {t: len(r) for t, r in live_rows.items()}
    for table in ("corpora", "recordings", "listeners", "departures", "invitations", "tokens"):
        assert sorted(rows[table]) == sorted(live_rows[table])
    assert rows["outside_scores"] and rows["outside_scores"] == live_rows["outside_scores"]
    assert rows["passes"] == live_rows["passes"] and rows["studies"][0].status == "closed"
    assert not any(row.password_hash for row in rows["researchers"])
    for text in ("synthetic-f2", leaving.pseudonym, "Reply a", "PID-of-b", "Leaver"):
        assert not holding(target, text) and text not in ledger.read_text()


@pytest.mark.parametrize("where", ["file", "folder", "backup", "beside", "target"])
def test_a_restore_uses_a_later_ledger_that_it_is_given_or_finds(
    settings, saved, fresh, tmp_path, where
):
    target, source = fresh("restored"), settings.data_dir / "ledger.json"
    if where in ("backup", "beside"):
        back_up(settings, source := (saved.parent if where == "beside" else tmp_path) / "later.zip")
    elif where == "target":
        target.data_dir.mkdir()
        source = shutil.copy(source, target.data_dir)
    given = {"file": source, "folder": settings.data_dir, "backup": source}.get(where)
    said = run(target, "restore", saved, *(["--ledger", given] if given else [])).stdout
    assert names_in(target) == {"Stayer"} and "again: colleague 1." in said
    date, by = re.search(r"up to date as of (.*) UTC, from (.*)\. Repeat", said).groups()
    removed = everything(settings)[0]["ledger"][0].at.replace(microsecond=0)
    assert removed <= datetime.fromisoformat(date).replace(tzinfo=UTC) <= now()
    assert by == str(source) and "No ledger covers" not in said


def test_an_entry_that_never_reached_the_file_is_found_and_is_written_later(
    database, db, settings, saved, fresh, monkeypatch
):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(ledger_file, "write_durably", full)
        accounts.remove(db, accounts.named(db, "Stayer"), own_origin=[])
    if database.engine.name == "sqlite":
        restore(fresh("from the folder"), saved, ledger=settings.data_dir)
        assert not names_in(fresh("from the folder"))
    keep_up(database)
    restore(fresh("from the file"), saved, ledger=settings.data_dir / "ledger.json")
    assert not names_in(fresh("from the file"))


def test_another_installations_ledger_is_refused_or_passed_over(saved, fresh):
    with open_database(foreign := fresh("foreign")).session() as db:
        _, second, third = (accounts.add(db, name) for name in ("researcher", "Leaver", "Stayer"))
        for colleague in (second, third):
            accounts.remove(db, colleague, own_origin=[])
    with pytest.raises(IsoglossError, match="another installation"):
        restore(fresh("refused"), saved, ledger=foreign.data_dir)
    back_up(foreign, saved.with_name("foreign.zip"))
    (target := fresh("restored")).data_dir.mkdir()
    theirs = Path(shutil.copy(foreign.data_dir / "ledger.json", target.data_dir)).read_bytes()
    assert restore(target, saved).applied.newest == saved
    assert names_in(target) == {"Leaver", "Stayer"}
    assert [path.read_bytes() for path in target.data_dir.glob("ledger-*.json")] == [theirs]


def test_a_restore_of_a_restore_joins_both_ledgers_and_knows_what_it_lacks(
    db, settings, saved, fresh, tmp_path
):
    accounts.remove(db, late := accounts.add(db, "Late"), own_origin=[])
    first = restore(copy := fresh("copy"), saved).applied.ledger
    with open_database(copy).session() as own:
        assert accounts.add(own, "Newcomer").id == late.id
        back_up(copy, second := tmp_path / "of the copy.zip")
        accounts.remove(own, accounts.named(own, "Stayer"), own_origin=[])

    alone = restore(fresh("alone"), second).applied.ledger
    assert [gap.start for gap in alone.gaps] == [first.good_to]
    assert names_in(fresh("alone")) == {"Leaver", "Stayer", "Newcomer"}

    back_up(settings, tmp_path / "of the original.zip")
    assert not restore(fresh("both"), second, ledger=copy.data_dir).applied.ledger.gaps
    assert names_in(fresh("both")) == {"Newcomer"}


def test_a_damaged_ledger_is_never_taken_for_an_empty_one(database, settings, saved, fresh):
    ledger = settings.data_dir / "ledger.json"
    ledger.write_text(re.sub('(?<="fingerprint": ").', "x", ledger.read_text()))
    (target := fresh("restored")).data_dir.mkdir()
    assert "is damaged" in run(target, "restore", saved, "--ledger", ledger).stderr
    assert "does not exist" in run(target, "restore", saved, "--ledger", "nowhere").stderr
    shutil.copy(ledger, target.data_dir)
    assert "is damaged" in run(target, "restore", saved).stderr
    assert not names_in(target)

    keep_up(database)
    saved.with_name("cut short.zip").write_bytes(saved.read_bytes()[:100])
    result = run(fresh("mended"), "restore", saved, "--ledger", ledger)
    assert names_in(fresh("mended")) == {"Stayer"} and "cut short.zip cannot be" in result.stderr


def test_a_server_that_starts_on_an_empty_database_keeps_the_ledger(settings, saved, fresh):
    (target := fresh("database lost")).data_dir.mkdir()
    shutil.copy(settings.data_dir / "ledger.json", target.data_dir)
    with (database := open_database(target)).session() as db:
        accounts.first(db)
    keep_up(database)
    restore(fresh("restored"), saved, ledger=target.data_dir)
    assert names_in(fresh("restored")) == {"Stayer"}


def test_a_backup_from_before_ledgers_takes_its_installations_later_one(fresh, tmp_path):
    with zipfile.ZipFile(FIRST_RELEASE) as sample:
        sample.extractall((upgraded := fresh("upgraded")).data_dir)
        with zipfile.ZipFile(saved := tmp_path / "old.zip", "w") as redated:
            for name in sample.namelist():
                redated.writestr(zipfile.ZipInfo(name, (2020, 6, 15, 12, 0, 0)), sample.read(name))
    alone = run(fresh("alone"), "restore", saved)
    assert alone.exit_code == 0 and "as of 2020-06-1" in alone.stdout
    assert "No ledger covers" not in alone.stdout

    with open_database(upgraded).session() as db:
        erase_listener(db, db.scalar(select(Listener)), by="listener")
        db.delete(db.scalar(select(Token)))
        db.delete(db.scalar(select(Researcher)))
        db.commit()
    said = run(fresh("restored"), "restore", saved, "--ledger", upgraded.data_dir).stdout
    assert "listeners 1," in said and "listener 1, " in said and "token 1" in said
    assert "No ledger covers 2020-06-1" in said
