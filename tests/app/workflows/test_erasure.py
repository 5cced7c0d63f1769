import json
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from app.comparison.orm import StoredComparison
from app.comparison.uploads.stored import JUDGEMENTS, SCORES, erased_counts, upload_inputs
from app.corpora.importing import import_corpus
from app.corpora.service import recordings_of
from app.experiments import service as experiments
from app.platform.jobs.orm import Job
from app.studies import service as studies
from app.studies.clips import clips_of
from app.studies.design.files import demo_design
from app.workflows import scoring
from app.workflows.schema import metadata
from engine.training.model import Model
from tests.app.small_corpus import files_in, members_of, zipped

KINDS = ("corpora", "experiments", "studies", "cache")


@pytest.fixture
def study(db, settings, experiment):
    study = studies.create(db, settings, experiment.corpus, demo_design(), experiment)
    scoring.open_study(db, settings, study)
    return study


def test_erasing_a_speaker_leaves_no_trace_and_names_the_models(
    client, db, settings, run_jobs, experiment, study
):
    run_jobs()
    speaker = clips_of(db, study)[0].recording.speaker
    theirs = [r for r in recordings_of(db, study.corpus_id) if r.speaker == speaker]
    doomed = {settings.data_dir / r.file for r in theirs}
    doomed |= {settings.data_dir / c.file for c in clips_of(db, study) if c.recording in theirs}
    cached = {p for p in files_in(settings, "cache") if p.parent.name in {r.digest for r in theirs}}
    before, old_folder = files_in(settings, *KINDS), experiments.folder_of(experiment, settings)
    address = f"/corpora/{study.corpus_id}/erase?speaker={speaker}"

    warning = client.get(address).text
    assert "3 recordings" in warning and study.title in warning and experiment.name in warning
    assert experiment.name in client.post(address).text
    db.expire_all()
    rewritten = {path for path in before if path.is_relative_to(old_folder)}
    new_folder = experiments.folder_of(experiment, settings)
    kept = before - rewritten | {new_folder / path.relative_to(old_folder) for path in rewritten}
    assert cached and files_in(settings, *KINDS) == kept - doomed - cached
    run_jobs()
    for path in settings.data_dir.rglob("*"):
        assert not path.is_file() or speaker.encode() not in path.read_bytes(), path
    assert len(recordings_of(db, study.corpus_id)) == 21
    for page in ("/models", f"/experiments/{experiment.id}"):
        assert "1 speaker since erased" in client.get(page).text
    for page in (f"/studies/{study.id}", f"/studies/{study.id}/comparison"):
        assert client.get(page).status_code == 200


def test_notes_and_errors_no_longer_name_an_erased_speaker(api, db, settings, experiment):
    corpus = experiment.corpus
    theirs, *rest = recordings_of(db, corpus.id)
    other = next(recording for recording in rest if recording.speaker != theirs.speaker)
    erased = theirs.name
    note = f"The text of {erased}, {other.name} was not used. See {theirs.speaker!r}."
    file = experiments.folder_of(experiment, settings) / "results.json"
    noted = {"notes": [note], "left_out": {"accdist-corr": note}}
    file.write_text(json.dumps(json.loads(file.read_bytes()) | noted))
    for path in (models := list(file.parent.rglob("*.safetensors"))):
        model = Model.load(path)
        replace(model, about=model.about | noted).save(path)
    db.add(job := Job(kind="experiment", lane="long", arguments={}, state="failed", error=note))
    corpus.notes = [note]
    db.commit()

    api.delete(f"/api/v1/corpora/{corpus.id}/recordings", params={"speaker": theirs.speaker})
    db.expire_all()
    results = experiments.results_of(experiment, settings)
    assert {*results.notes, *results.left_out.values(), *corpus.notes, job.error} == {
        f"The text of (erased), {other.name} was not used. See (erased)."
    }
    folder = experiments.folder_of(experiment, settings)
    models = [folder / path.relative_to(file.parent) for path in models]
    assert len(models) > 2 and not any(erased.encode() in m.read_bytes() for m in models)
    assert Model.load(models[0]).about["left_out"] == results.left_out
    name = other.name
    api.delete(f"/api/v1/corpora/{corpus.id}")
    db.expire_all()
    assert name not in job.error


def test_an_erasure_stops_training_and_names_other_copies(api, db, settings, corpus, small_corpus):
    copy = import_corpus(db, settings, small_corpus, "Copy")
    experiment = experiments.start(db, corpus, "quick")
    address = f"/api/v1/corpora/{corpus.id}/recordings"
    assert api.delete(address, params={"speaker": "nobody"}).status_code == 404
    erased = api.delete(address, params={"speaker": "synthetic-f2"}).json()
    assert (erased["recordings"], erased["corpora"], erased["models"]) == (3, [copy.id], [])
    db.expire_all()
    assert experiment.job.state == "cancelled"


def test_an_erasure_reaches_uploads_that_were_never_imported(
    api, settings, run_jobs, corpus, small_manifest
):
    def upload(members):
        return api.post("/api/v1/uploads", files={"archive": zipped(members)}).json()["id"]

    everyone = members_of(small_manifest.parent)
    rows = everyone["manifest.csv"].splitlines(keepends=True)
    others = {name: data for name, data in everyone.items() if "-f2-" not in name}
    whole, faulty = upload(everyone), upload(others)
    without = upload(others | {"manifest.csv": b"".join(r for r in rows if b"-f2" not in r)})
    run_jobs()
    unread = upload({"notes.txt": b""})
    assert "synthetic-f2" in api.get(f"/api/v1/uploads/{faulty}").text

    erased = api.delete(f"/api/v1/corpora/{corpus.id}/recordings?speaker=synthetic-f2").json()
    assert (erased["discarded_uploads"], erased["unchecked_uploads"]) == ([whole], [unread])
    assert "synthetic-f2" not in api.get(f"/api/v1/uploads/{faulty}").text
    assert not any("-f2-" in path.name for path in files_in(settings, "uploads"))
    assert api.post(f"/api/v1/uploads/{without}/import").status_code == 202


def test_an_erasure_takes_the_speakers_rows_from_uploaded_tables(client, db, settings, corpus):
    def uploaded(name, speaker):
        (folder := settings.data_dir / "comparisons" / name).mkdir(parents=True)
        (folder / SCORES).write_text(
            "recording;speaker;label;system;p_US;p_Scottish\n"
            f"audio/synthetic-f2-us.flac;{speaker};US;mine;0,75;0,25\n"
            "b.wav;s2;Scottish;mine;0,125;0,875\n"
        )
        (folder / JUDGEMENTS).write_text(
            "A title\nListener,Recording,Answer\n"
            "Ann,SYNTHETIC-F2-US.wav,US\nAnn,synthetic-f2-scottish,US\nAnn,b,Scottish\n",
            "utf-16",
        )
        db.add(stored := StoredComparison(name=name, folder=f"comparisons/{name}"))
        db.commit()
        return stored

    ours, unrelated = uploaded("Pilot", "synthetic-f2"), uploaded("Unrelated", "s1")
    address = f"/corpora/{corpus.id}/erase?speaker=synthetic-f2"
    warning = client.get(address).text
    assert "“Pilot”" in warning and "Unrelated" not in warning
    client.post(address)
    db.expire_all()
    left = upload_inputs(settings, ours).evidence
    assert [(one.recording, one.answer) for one in left.judgements] == [("b.wav", "Scottish")]
    assert list(left.clips) == ["b.wav"] and not any("left out" in note for note in left.notes)
    assert len(upload_inputs(settings, unrelated).evidence.judgements) == 2
    assert len(files_in(settings, "comparisons")) == 4 + 1
    assert erased_counts(settings.data_dir / ours.folder) == {"speakers": 1, "listeners": 0}


def test_deleting_a_corpus_takes_all_that_was_made_from_it(client, db, settings, experiment, study):
    address = f"/corpora/{study.corpus_id}/delete"
    warning = client.get(address).text
    assert "24 recordings" in warning and study.title in warning and experiment.name in warning
    client.post(address)
    assert not files_in(settings, *KINDS)
    filled = {
        name
        for name, t in metadata.tables.items()
        if db.scalar(select(func.count()).select_from(t))
    }
    assert filled == {"researchers", "passes", "jobs", "ledger"}


def test_a_comparison_that_an_erasure_empties_goes_too(client, db, settings, corpus):
    (folder := settings.data_dir / "comparisons/only").mkdir(parents=True)
    (folder / SCORES).write_text(
        "recording,speaker,label,system,p_US,p_Scottish\nsynthetic-f2-us,synthetic-f2,US,mine,1,0\n"
    )
    (folder / JUDGEMENTS).write_text("listener,recording,answer\nAnn,synthetic-f2-us,US\n")
    db.add(StoredComparison(name="Only", folder="comparisons/only"))
    db.commit()
    client.post(f"/corpora/{corpus.id}/erase?speaker=synthetic-f2")
    assert not db.scalars(select(StoredComparison)).all()
    assert not list((settings.data_dir / "comparisons").iterdir())
