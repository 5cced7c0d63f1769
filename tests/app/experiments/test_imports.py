"""Models and experiments that were made on the command line, and then imported."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import select

from app.corpora.importing import import_corpus
from app.experiments.orm import Experiment
from app.experiments.service import folder_of
from app.platform.settings import DEMO_CORPUS, Settings
from app.studies.clips import clips_of
from app.studies.orm import ClipScore, StoredClip
from app.workflows.backup.service import back_up, restore
from engine.core.fingerprints import fingerprints
from engine.corpus.check import load_corpus
from engine.experiments.folder import read_results, read_score_table
from engine.formats import model_file
from engine.training.model import Model
from tests.app.installations import everything, run
from tests.app.small_corpus import LABELS, members_of, zipped
from tests.app.studies.scripted import ScriptedListener, opened, quick_design

RELEASED = Path(__file__).parents[2] / "formats/1"
EVERY_CLIP = {"clips": {"per_label": 8}}


@pytest.fixture
def made(_evaluated):
    """An experiment's folder from another installation, with a model of all its speakers."""
    return next(_evaluated.settings.data_dir.glob("experiments/*"))


@pytest.fixture
def fold(made):
    """A model that heard only some of the speakers, and the names of the others."""
    model = max(read_results(made).models, key=lambda model: len(model.speakers))
    return made / model.file, model.speakers


@pytest.fixture
def names(small_corpus):
    """Each speaker's name in the app, which is another speaker's name in the imports."""
    speakers = sorted({r.speaker for r in small_corpus.recordings})
    return dict(zip(speakers, speakers[1:] + speakers[:1], strict=True))


@pytest.fixture
def renamed(db, settings, small_corpus, names):
    recordings = (
        replace(r, id=f"{number}.wav", speaker=names[r.speaker])
        for number, r in enumerate(small_corpus.recordings)
    )
    return import_corpus(db, settings, replace(small_corpus, recordings=tuple(recordings)), "Ours")


def upload(api, kind, content, name="Lab"):
    return api.post(f"/api/v1/{kind}s/import", files={"file": content}, data={"name": name})


def imported(api, db, kind, content):
    reply = upload(api, kind, content).raise_for_status().json()
    return db.get(Experiment, reply.get("experiment_id", reply["id"]))


def scored_speakers(db):
    clips = db.execute(select(StoredClip, ClipScore.fold).join(ClipScore))
    return {clip.recording.speaker: fold for clip, fold in clips}


def test_a_released_model_is_imported_by_command_and_classifies(api, settings):
    done = run(settings, "model", "import", RELEASED / "acoustic.model", "--publish")
    assert done.output.startswith("Imported as model 1.")
    audio = (RELEASED / "unheard.opus").read_bytes()
    answer = api.post("/api/v1/classify", files={"audio": audio}).json()
    then = json.loads((RELEASED / "expected.json").read_text())["models"]["acoustic"]
    assert answer["probabilities"] == pytest.approx(then["fused"], abs=0.02)
    assert api.get("/api/v1/experiments").json()["total"] == 0


def test_a_model_scores_only_speakers_whose_audio_it_never_heard(
    app, api, client, db, settings, run_jobs, renamed, names, fold, tmp_path
):
    """It heard just one recording of one speaker here, which takes in their others."""
    path, unheard = fold
    model, study = Model.load(path), opened(db, settings, renamed, quick_design(**EVERY_CLIP))
    played = [clip.recording for clip in clips_of(db, study, practice=False)]
    extra = next(r for r in played if r.speaker == names[unheard[0]])
    fair = [r for r in played if r.speaker in {names[speaker] for speaker in unheard[1:]}]
    heard = [*model.heard_audio, *fingerprints([extra.digest])]
    labels = (*model.labels[:2], "<b>US")
    replace(model, labels=labels, heard_audio=np.array(heard)).save(tmp_path / "m")
    experiment = imported(api, db, "model", (tmp_path / "m").read_bytes())
    scorings = f"/api/v1/studies/{study.id}/scorings"
    api.post(scorings, json={"experiment_id": experiment.id}).raise_for_status()
    run_jobs()
    assert scored_speakers(db).keys() == {names[speaker] for speaker in unheard[1:]}
    unscored = api.get(scorings).json()["items"][0]["unscored"]
    assert {reason: len(clips) for reason, clips in unscored.items()} == {
        "the machine was trained on audio of the same speaker": len(played) - len(fair),
        "the machine was not trained on that label": sum(r.label == "US" for r in fair),
    }

    ScriptedListener(app, study).begin().finish()
    api.patch(f"/api/v1/models/{experiment.model_id}", json={"name": "Theirs"})
    page = client.get(f"/studies/{study.id}/comparison").text
    assert f"trained on {len(heard)} recordings of synthetic speech" in page
    assert api.get(f"/api/v1/experiments/{experiment.id}").json()["name"] == "Theirs"
    assert "&lt;b&gt;US" in page and "<b>US" not in page
    assert "had the same name as the clip" in page and f"<li>{extra.name}" in page
    assert "No audio of this corpus was recognised" not in page

    api.delete(f"/api/v1/models/{experiment.model_id}").raise_for_status()
    assert not db.scalar(select(ClipScore)) and not any(settings.data_dir.glob("experiments/*"))


def test_speakers_are_ruled_out_by_name_when_none_of_their_audio_is_recognised(
    app, api, db, settings, run_jobs, corpus, fold, tmp_path
):
    """The model heard some speakers, but in audio that was cut or decoded differently."""
    path, unheard = fold
    model = Model.load(path)
    replace(model, heard_audio=model.heard_audio + 1).save(tmp_path / "m")
    experiment = imported(api, db, "model", (tmp_path / "m").read_bytes())
    study = opened(db, settings, corpus, quick_design(**EVERY_CLIP))
    scorings = f"/api/v1/studies/{study.id}/scorings"
    api.post(scorings, json={"experiment_id": experiment.id}).raise_for_status()
    run_jobs()
    assert scored_speakers(db).keys() == set(unheard)
    unscored = api.get(scorings).json()["items"][0]["unscored"]
    assert list(unscored) == ["the machine was trained on a speaker of the same name"]
    ScriptedListener(app, study).begin().finish()
    methods = api.get(f"/api/v1/studies/{study.id}/comparison/methods.txt").text
    assert "No audio of this corpus was recognised" in methods
    assert "had not been trained on its speaker" not in methods


def test_an_experiment_has_its_report_and_scores_each_speaker_with_their_fold(
    api, client, db, settings, run_jobs, renamed, names, made
):
    members = {f"out/{name}": content for name, content in members_of(made).items()}
    experiment = imported(api, db, "experiment", zipped(members | {"__MACOSX/out/._x": b""}))
    results = read_results(made)
    assert f"{results.best_system.accuracy:.1%}" in client.get(experiment.address).text
    assert "Second minus first" in client.get("/experiments/compare?first=1&second=1").text
    opened(db, settings, renamed, quick_design(**EVERY_CLIP), experiment)
    run_jobs()
    folds = {names[speaker]: model.fold for model in results.models for speaker in model.speakers}
    assert scored_speakers(db) == folds


def test_erasure_and_deletion_reach_imports_and_a_restore_repeats_them(
    api, client, db, settings, renamed, names, made, fold, tmp_path
):
    path, (speaker, *_) = fold
    assert run(settings, "experiment", "import", made).output == "Imported as experiment 1.\n"
    for file in (made / "final.safetensors", path):
        imported(api, db, "model", file.read_bytes())
    assert not back_up(settings, tmp_path / "before.zip").faults

    theirs = {"speaker": names[speaker]}
    assert "imported model" in client.get(f"/corpora/{renamed.id}/erase", params=theirs).text
    erased = api.delete(f"/api/v1/corpora/{renamed.id}/recordings", params=theirs).json()
    assert erased["models"] == [1]
    assert [m["erased_speakers"] for m in api.get("/api/v1/models").json()["items"]] == [1, 0]
    restored = Settings(data_dir=tmp_path / "restored")
    assert not restore(restored, tmp_path / "before.zip", ledger=settings.data_dir).faults
    for place in (settings, restored):
        (folder,) = (path.parent for path in place.data_dir.glob("experiments/*/scores.csv"))
        assert {row.speaker for row in read_score_table(folder).rows} == names.keys() - {speaker}
        assert speaker not in (folder / "results.json").read_text()

    # The mark goes with the file to another installation.
    again = upload(api, "model", api.get("/api/v1/models/1/file").content).json()
    assert again["erased_speakers"] == 1
    unrelated = Model.load(path)
    replace(unrelated, heard_audio=fingerprints(["other audio"])).save(tmp_path / "unrelated")
    kept = imported(api, db, "model", (tmp_path / "unrelated").read_bytes())
    assert client.get(f"/corpora/{renamed.id}/delete").text.count("The imported") == 4
    refusal = api.delete(f"/api/v1/corpora/{renamed.id}")
    assert refusal.status_code == 409 and refusal.json()["error"].count("the imported") == 4
    api.delete(f"/api/v1/corpora/{renamed.id}?imports=true").raise_for_status()
    assert db.scalars(select(Experiment)).all() == [kept]
    assert list(settings.data_dir.glob("experiments/*")) == [folder_of(kept, settings)]


@pytest.mark.parametrize("same_names", [True, False])
def test_a_released_experiment_loses_an_erased_speakers_scores(api, db, settings, same_names):
    """It lists no hashes of tested audio, so without names their whole fold has to go."""
    with zipfile.ZipFile(RELEASED / "backup.zip") as backup:
        members = {n: backup.read(n) for n in backup.namelist() if n.startswith("experiments/")}
    experiment = imported(api, db, "experiment", zipped(members))
    first, second = read_results(folder_of(experiment, settings)).models
    demo, speakers = load_corpus(DEMO_CORPUS), {*first.speakers, *second.speakers}
    speaker, suffix = min(first.speakers), "" if same_names else "x"
    theirs = [r for r in demo.recordings if r.label in LABELS and r.speaker in speakers]
    ours = [replace(r, id=r.id + suffix, speaker=r.speaker + suffix) for r in theirs]
    corpus = import_corpus(db, settings, replace(demo, recordings=tuple(ours)), "Ours")
    api.delete(f"/api/v1/corpora/{corpus.id}/recordings", params={"speaker": speaker + suffix})
    db.expire_all()
    left = {row.speaker for row in read_score_table(folder_of(experiment, settings)).rows}
    assert left == {*second.speakers, *(first.speakers if same_names else ())} - {speaker}
    assert experiment.erased_speakers == 1


def test_a_bad_file_is_refused_and_leaves_nothing(api, client, settings, made, fold, tmp_path):
    members, path = members_of(made), fold[0]
    results, model = json.loads(members["results.json"]), Model.load(path)
    first, second = (entry["file"] for entry in results["models"][:2])

    def saved(root):
        model_file.write(tmp_path / "m", root)
        return (tmp_path / "m").read_bytes()

    def changed(**changes):
        return zipped(members | {"results.json": json.dumps(results | changes)})

    neural = Model.load(RELEASED / "pretrained.model")
    outside = replace(neural, about=neural.about | {"recipe": model.about["recipe"]})
    settings.max_upload_mb, before = 20, everything(settings)
    for kind, content, reason in [
        ("model", b"", "The file is not an Isogloss model"),
        ("model", path.read_bytes()[:-9], "damaged or incomplete"),
        ("model", saved(model.back_end), "not an Isogloss model"),
        ("model", saved(replace(model, about={})), "not a model that Isogloss wrote"),
        ("model", saved(outside), "names files or models of its own"),
        ("model", zipped(members), "import it as an experiment"),
        ("experiment", path.read_bytes(), "not a zip file"),
        ("experiment", path.read_bytes(), "as a model"),
        ("experiment", zipped(members | {first: members[second]}), "different experiment or fold"),
        ("experiment", zipped({"notes.txt": b""}), "holds no results.json"),
        ("experiment", zipped({"big": bytes(21 * 2**20)}), "larger than the limit of 20 MB"),
        ("experiment", zipped(members | {"scores.csv": members["scores.csv"][:-9]}), "scores.csv"),
        ("experiment", changed(cuts={"x": {}}), "results.json is missing or damaged"),
        ("experiment", changed(labels=["a"]), "a different experiment"),
        ("experiment", changed(models=[{"fold": 1, "file": "../x", "speakers": []}]), "damaged"),
        ("experiment", zipped({n: members[n] for n in ("results.json", "scores.csv")}), "missing"),
    ]:
        reply = upload(api, kind, content)
        assert reply.status_code == 422 and reason in reply.json()["error"], reason
    assert "not a zip" in client.post("/experiments/import", files={"file": b"x"}).text
    rows, files = everything(settings)
    assert files == before[1] and not rows["experiments"] and not rows["jobs"]
