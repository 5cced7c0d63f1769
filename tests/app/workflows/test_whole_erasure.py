"""An erasure happens whole or not at all, whatever fails, and says truly what it reached."""

import errno
import io
import itertools
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import openpyxl
import pytest
from sqlalchemy import select, update

from app.comparison.orm import StoredComparison
from app.comparison.uploads import erasure as comparison_erasure
from app.comparison.uploads import row_removal
from app.comparison.uploads.stored import JUDGEMENTS, SCORES, erased_counts, upload_inputs
from app.corpora.importing import import_corpus
from app.experiments import service as experiments
from app.platform import storage
from app.studies import service as studies
from app.studies.clips import clips_of
from app.studies.design.files import demo_design
from app.studies.listeners.orm import Listener
from app.studies.listeners.service import count_erased
from app.studies.orm import Scoring, StoredClip
from app.workflows.erasure.speakers import erase_speaker
from app.workflows.erasure.studies import erase_listener
from app.workflows.upkeep import keep_up
from engine.corpus.recording import Corpus
from engine.training.model import Model
from tests.app.installations import TWO_SCORES, add_comparison, add_listener, everything, holding
from tests.app.platform.test_failures import failing_commits
from tests.app.processes import environment
from tests.app.small_corpus import DEMO
from tests.app.studies.scripted import opened

SPEAKER = "synthetic-f2"
ERASE = f"/corpora/1/erase?speaker={SPEAKER}"
TINY = """
systems = ["gmm-ubm"]
background.components = 2
protocol = { inner_folds = 2, control = false, %s }
"""


@pytest.fixture
def draft(db, settings, corpus):
    return studies.create(db, settings, corpus, demo_design())


def test_a_full_disk_at_any_write_or_a_failed_commit_changes_nothing(
    client, database, db, settings, experiment, monkeypatch
):
    add_comparison(db, "Pilot", "Ann")
    before, fsync = everything(settings), os.fsync
    with failing_commits(database):
        assert client.post(ERASE).status_code == 503
    keep_up(database)
    assert everything(settings) == before

    for room in itertools.count(step=2):  # Every file that is written is synced.
        writes = itertools.count()

        def limited(descriptor, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            fsync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", limited)
            reply = client.post(ERASE)
        if reply.status_code == 200:
            break
        assert "disk is full" in reply.text and everything(settings) == before
    assert room > 10 and not holding(settings, SPEAKER)


def test_a_file_that_cannot_be_removed_yet_does_not_deny_the_erasure(
    client, database, settings, experiment, monkeypatch
):
    def busy(*_):
        raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))

    with monkeypatch.context() as patch:
        patch.setattr(storage, "remove", busy)
        assert "has been erased" in client.post(ERASE).text
    assert holding(settings, SPEAKER)
    keep_up(database)
    assert not holding(settings, SPEAKER)


def test_a_kill_on_either_side_of_the_commit_leaves_all_or_nothing(
    database, db, settings, experiment
):
    def kill_at(moment):
        script = f"""
import os
from sqlalchemy import event
from app.workflows.erasure.speakers import StoredCorpus, erase_speaker
from app.workflows.schema import Settings, open_database
db = open_database(Settings()).session()
event.listen(db, {moment!r}, lambda _: os._exit(9))
erase_speaker(db, Settings(), db.get(StoredCorpus, 1), {SPEAKER!r})
"""
        killed = subprocess.run([sys.executable, "-c", script], env=environment(settings))
        assert killed.returncode == 9
        keep_up(database)

    add_comparison(db, "Pilot", "Ann")
    before = everything(settings)
    kill_at("before_commit")
    assert everything(settings) == before
    kill_at("after_commit")
    db.expire_all()
    assert not holding(settings, SPEAKER) and experiment.erased_speakers == 1
    assert len(list(settings.data_dir.glob("corpora/*/*"))) == 21
    ledger = json.loads((settings.data_dir / "ledger.json").read_bytes())
    assert [entry["kind"] for entry in ledger["entries"]] == ["speaker"]


@pytest.mark.parametrize(
    "names",
    [
        ["results.json"],
        ["scores.csv", "models/fold-1.safetensors"],
        ["results.json", "scores.csv", "final.safetensors"],
    ],
)
def test_a_damaged_file_neither_blocks_an_erasure_nor_keeps_the_speaker(
    client, db, settings, experiment, names
):
    folder = experiments.folder_of(experiment, settings)
    (folder / "models/fold-2.safetensors").unlink()
    sound = {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")} - set(names)
    for name in names:
        (folder / name).write_bytes((folder / name).read_bytes()[:-9] + SPEAKER.encode())
    assert ", ".join(names) in client.get(ERASE).text
    assert ", ".join(names) in client.post(ERASE).text
    db.expire_all()
    folder = experiments.folder_of(experiment, settings)
    assert {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")} == sound
    assert not holding(settings, SPEAKER) and "1 speaker" in experiment.model_erasure_mark


def test_a_damaged_upload_goes_only_if_it_may_hold_them(client, db, settings, draft):
    listener = add_listener(db, draft, "key")
    tables = {
        "Speaker": (SCORES, b'\xff\x00"synthetic-f2-us'),
        "Lost": (SCORES, None),
        "Listener": (JUDGEMENTS, f'listener,recording,answer\n{listener.pseudonym},"b\nAnn,b,"US'),
        "Other": (JUDGEMENTS, "a,b\n1,2"),
    }
    for name, (table, content) in tables.items():
        folder = settings.data_dir / add_comparison(db, name, "Ann").folder
        if table == JUDGEMENTS:
            (folder / SCORES).write_text(TWO_SCORES.replace(SPEAKER, "s1"))
        (folder / table).unlink()
        if content:
            (folder / table).write_bytes(content if table == SCORES else content.encode())
    assert client.get(ERASE).text.count("whose tables are damaged") == 2
    assert client.post(ERASE).text.count("had a damaged table") == 2
    erase_listener(db, listener, by="listener")
    assert db.scalars(select(StoredComparison.name)).all() == ["Other"]
    assert not holding(settings, listener.pseudonym)


def test_a_comparison_still_opens_when_a_label_loses_its_last_speaker(api, corpus):
    files = {
        "scores": f"recording,speaker,label,system,answer\n{SPEAKER}-us,{SPEAKER},US,m,US\n"
        "b,s2,Scottish,m,US\n",
        "judgements": f"listener,recording,answer\nAnn,{SPEAKER}-us,US\nAnn,b,US\nBo,b,Scottish\n",
    }
    api.post("/api/v1/comparisons", files={name: text.encode() for name, text in files.items()})
    api.delete("/api/v1/corpora/1/recordings", params={"speaker": SPEAKER})
    left = api.get("/api/v1/comparisons/1").json()
    assert (left["labels"], left["listeners"]["confusion"]) == (
        ["Scottish", "US"],
        [[1, 1], [0, 0]],
    )


def test_each_experiment_says_only_what_it_made_of_the_speaker(
    api, client, db, settings, run_jobs, small_corpus, tmp_path
):
    speakers = sorted({recording.speaker for recording in small_corpus.recordings})
    trainer, bystander, tested = speakers[0], speakers[3], speakers[4]
    recordings = [
        replace(r, split="test" if r.speaker >= tested else "train")
        for r in small_corpus.recordings
    ]
    corpus = import_corpus(db, settings, Corpus(tuple(recordings), True), "Split")
    chosen = (
        f"train.speaker = {json.dumps(speakers[:3])}, test.speaker = {json.dumps(speakers[4:])}"
    )
    protocols = (chosen, 'fusion_data = "test-halves"')
    plain, halves = (experiments.start(db, corpus, "", recipe_text=TINY % p) for p in protocols)
    run_jobs()
    assert (plain.job.error, halves.job.error) == (None, None)

    def erase(speaker):
        reply = api.delete("/api/v1/corpora/1/recordings", params={"speaker": speaker}).json()
        db.expire_all()
        assert reply["tested_experiments"] == ([plain.id] if speaker == tested else [])
        return reply["experiments"], reply["models"]

    def downloaded_marks(experiment):
        results = api.get(f"/api/v1/experiments/{experiment.id}/results.json").json()
        file = tmp_path / "model"
        file.write_bytes(api.get(f"/api/v1/models/{experiment.model_id}/file").content)
        assert "erased" not in " ".join(results["notes"])
        return results.get("erasure_mark", ""), Model.load(file).about.get("erasure_mark", "")

    warning = client.get(f"/corpora/1/erase?speaker={tested}").text
    assert warning.count("trained no model on them") == warning.count("came partly from") == 1
    assert erase(tested) == ([halves.id], [])  # The halves calibrate each other's fold models.
    assert (plain.erased_speakers, plain.erased_test_speakers) == (0, 1)
    assert (halves.erased_speakers, halves.erased_test_speakers) == (1, 0)
    assert api.get(f"/api/v1/models/{halves.model_id}").json()["erased_speakers"] == 0
    assert plain.model_erasure_mark == halves.model_erasure_mark == ""
    assert downloaded_marks(plain) == (plain.erasure_mark, "") and "1 test" in plain.erasure_mark

    done = client.post(f"/corpora/1/erase?speaker={speakers[5]}").text.partition("Only tested")
    assert f'/experiments/{halves.id}"' in done[0] and f'/experiments/{plain.id}"' in done[2]
    erase(bystander)
    assert (plain.erased_speakers, plain.erased_test_speakers) == (0, 2)
    assert erase(trainer) == ([plain.id, halves.id], [plain.model_id, halves.model_id])
    for experiment, count in ((plain, "1 speaker"), (halves, "2 speakers")):
        mark = f"The model was trained on {count} since erased."
        assert downloaded_marks(experiment) == (experiment.erasure_mark, mark)


def test_a_study_counts_speakers_of_its_test_clips_and_is_still_scored(
    db, settings, run_jobs, experiment
):
    corpus = experiment.corpus
    study, practised = (opened(db, settings, corpus, experiment=experiment) for _ in range(2))
    draft = studies.create(db, settings, corpus, demo_design())
    recording = next(c.recording for c in clips_of(db, study) if c.role != "practice")
    db.add(StoredClip(study_id=draft.id, recording=recording, role="core", seconds=1))
    db.execute(update(StoredClip).filter_by(study_id=practised.id).values(role="practice"))
    db.commit()
    erase_speaker(db, settings, corpus, recording.speaker)
    run_jobs()
    assert [one.erased_speakers for one in (study, practised, draft)] == [1, 0, 0]
    assert db.scalar(select(Scoring).filter_by(study_id=study.id)).about


def test_audio_that_waits_to_be_classified_outlasts_an_erasure(api, run_jobs, experiment):
    api.patch("/api/v1/models/1", json={"published": True})
    audio = min(DEMO.glob("audio/*")).read_bytes()
    queued = api.post("/api/v1/classifications", files={"audio": audio})
    api.delete("/api/v1/corpora/1/recordings", params={"speaker": SPEAKER})
    run_jobs()
    assert api.get(queued.headers["location"]).json()["result"]["erased_speakers"] == 1


def test_erasing_a_listener_first_names_the_uploads_that_hold_them(client, db, draft):
    name = add_listener(db, draft, "key").pseudonym
    add_comparison(db, "Pooled", name, "Ann")
    warning = client.get(f"/studies/{draft.id}/listeners/{name}/erase").text
    assert "Their rows in the comparison “Pooled”" in warning


def as_workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def as_text(rows, delimiter, encoding):
    lines = (delimiter.join(f'"{cell}"' for cell in row) + "\r\n" for row in rows)
    return "".join(lines).encode(encoding)


@pytest.mark.parametrize("form", ["utf-8-sig", "cp1252", "utf-16", "xlsx"])
def test_a_withdrawal_reaches_uploaded_tables(api, db, settings, draft, form, monkeypatch):
    first, second, third = (add_listener(db, draft, key) for key in "abc")
    rows = [
        ["Recording", "Note", "Listener", "Answer"],
        ["b.wav", "My own\nwords; in, two lines", first.pseudonym.lower(), "US"],
        ["b.wav", "Zoë’s\nstay", "Zoë", "Scottish"],
        ["synthetic-f2-us", "", first.pseudonym.lower(), "US"],
        ["b.wav", "", second.pseudonym, "US"],
    ]
    content = as_workbook(rows) if form == "xlsx" else as_text(rows, ";", form)
    api.post("/api/v1/comparisons", files={"judgements": content, "scores": TWO_SCORES.encode()})
    uploaded, earlier = db.scalar(select(StoredComparison)), add_comparison(db, "Earlier")
    (settings.data_dir / earlier.folder / JUDGEMENTS).write_bytes(content)  # As 0.1.0 kept it.
    unrelated = add_comparison(db, "Unrelated", "Ann")
    add_comparison(db, "Theirs alone", first.pseudonym)

    erase_listener(db, first, by="listener")
    monkeypatch.delattr(row_removal, "read_table")  # Which takes many seconds over a large table.
    erase_listener(db, second, by="researcher")
    erase_listener(db, third, by="listener")
    for stored in (uploaded, earlier):
        left = upload_inputs(settings, stored).evidence.judgements
        assert [(one.listener, one.answer) for one in left] == [("Zoë", "Scottish")]
        assert erased_counts(settings.data_dir / stored.folder) == {"speakers": 0, "listeners": 2}
    assert db.scalars(select(StoredComparison).order_by("id")).all() == [
        uploaded,
        earlier,
        unrelated,
    ]
    assert unrelated.folder == "comparisons/Unrelated"
    for text in (first.pseudonym, first.pseudonym.lower(), "My own", "two lines"):
        assert not holding(settings, text)


@pytest.mark.parametrize("address", ["/studies/1/delete", "/corpora/1/delete"])
def test_deleting_a_study_takes_its_listeners_from_uploaded_tables(
    client, db, settings, draft, address
):
    names = [add_listener(db, draft, key).pseudonym for key in "ab"]
    stored = add_comparison(db, "Pooled", *names, "Ann")
    assert "The listeners’ rows in the comparison “Pooled”" in client.get(address).text
    client.post(address)
    db.expire_all()
    assert {one.listener for one in upload_inputs(settings, stored).evidence.judgements} == {"Ann"}
    assert "The rows of 2 listeners were erased" in upload_inputs(settings, stored).erasures[0]


def test_erasures_at_once_each_happen_once(database, db, settings, draft, monkeypatch):
    first, second = (add_listener(db, draft, key) for key in "ab")
    stored = add_comparison(db, "Pooled", first.pseudonym, second.pseudonym, "Ann")
    together, lock_all = threading.Barrier(3), comparison_erasure._lock_all

    def once_all_have_written(db):
        together.wait(60)
        return lock_all(db)

    def withdraw(number):
        with database.session() as own:
            erase_listener(own, listener := own.get(Listener, number), by="listener")
            return listener.status

    monkeypatch.setattr(comparison_erasure, "_lock_all", once_all_have_written)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(withdraw, [first.id, first.id, second.id])) == ["active"] * 3
    db.expire_all()
    assert count_erased(db, draft.id) == {"listener": 2}
    assert {one.listener for one in upload_inputs(settings, stored).evidence.judgements} == {"Ann"}
    assert erased_counts(settings.data_dir / stored.folder)["listeners"] == 2
    assert list(settings.data_dir.glob("comparisons/*")) == [settings.data_dir / stored.folder]
