"""What any earlier release stored must still open, and mean the same."""

import json
import zipfile
from dataclasses import fields
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.testclient import TestClient
from safetensors import safe_open

from app.accounts import keys
from app.accounts import service as accounts
from app.platform.settings import Settings
from app.server.application import create_app
from app.studies.listeners.judgements import judgements
from app.studies.orm import Study
from app.workflows.backup.service import restore
from app.workflows.schema import metadata
from engine.core.stored import CLASSES, current_format
from engine.formats.audio.decoding import decode
from engine.training.model import Model

HERE = Path(__file__).parent
VERSIONS = sorted(path.parent.name for path in HERE.glob("*/expected.json"))
MODEL_VERSIONS = [version for version in VERSIONS if version.isdigit()]
with_models = pytest.mark.parametrize("samples", MODEL_VERSIONS, indirect=True)


@pytest.fixture(params=VERSIONS)
def samples(request):
    return HERE / request.param


@pytest.fixture
def expected(samples):
    return json.loads((samples / "expected.json").read_text())


def test_every_model_format_has_samples():
    assert {str(version + 1) for version in range(current_format())} <= set(VERSIONS)


@with_models
@pytest.mark.parametrize(
    "name", ["acoustic", "phonetic", pytest.param("pretrained", marks=pytest.mark.pretrained)]
)
def test_a_model_gives_the_answers_that_it_gave(samples, expected, name):
    answer = Model.load(samples / f"{name}.model").classify(
        decode(samples / "unheard.opus"),
        runtime=Settings().runtime(cache=False),
        transcript=expected["transcript"],
    )
    then = expected["models"][name]
    assert answer.systems == {system: pytest.approx(p, abs=0.02) for system, p in then.items()}


@with_models
def test_a_model_of_pretrained_encoders_opens_without_them(samples, expected):
    model = Model.load(samples / "pretrained.model")
    assert {*model.scorers, model.best} == set(expected["models"]["pretrained"])


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_database_still_serves_its_study_and_model(request, samples, expected, tmp_path, kind):
    if kind == "sqlite":  # Unpacked, a backup is that release's own data folder.
        zipfile.ZipFile(samples / "backup.zip").extractall(tmp_path)
        settings = Settings(data_dir=tmp_path)
    else:
        settings = Settings(data_dir=tmp_path, database_url=request.getfixturevalue("postgres_url"))
        restore(settings, samples / "backup.zip")
    app = create_app(settings)
    with app.state.database.session() as db:
        assert compare_metadata(MigrationContext.configure(db.connection()), metadata) == []
        found = judgements(db, study := db.get(Study, 1))
        assert study.design.clips.follow_experiment == (samples.name not in ("1", "2"))
        cookies = {keys.COOKIE: keys.issue(db, accounts.first(db), "cookie")}
    assert sorted([j.listener, j.recording, j.answer] for j in found) == sorted(
        expected["judgements"]
    )
    with TestClient(app, cookies=cookies) as browser:
        answer = browser.post(
            "/api/v1/classify",
            files={"audio": (samples / "unheard.opus").read_bytes()},
            headers={"Authorization": f"Bearer {expected['token']}"},
        )
        assert set(answer.json()["probabilities"]) == {"Scottish", "US"}
        for path in (expected["link"], "/corpora/1", "/experiments/1", "/studies/1/comparison"):
            assert browser.get(path).status_code == 200, path


def test_a_stored_class_that_no_sample_holds_has_its_released_fields():
    """If this fails, give the class an upgrade step, and put it in the new format's samples."""
    sampled = set()
    for path in HERE.glob("*/*.model"):
        with safe_open(path, "np") as file:
            sampled |= {item["type"] for item in json.loads(file.metadata()["isogloss"])["objects"]}
    assert {tag: [f.name for f in fields(CLASSES[tag].cls)] for tag in set(CLASSES) - sampled} == {
        "abstainer": ["labels"],
        "cosine-tables": ["measurer", "names", "examples", "metric"],
        "discriminant": ["projection", "targets"],
        "em-state": ["gmm", "floor", "iterations"],
        "hlda": ["projection"],
        "model-map": [
            "profiler",
            "scores",
            "profiles",
            "truth",
            "speakers",
            "longest",
            "audio",
            "audio_speakers",
        ],
        "profile-part": ["source", "centre", "projection"],
        "profiler": ["parts"],
        "prosodic-analysis": ["low_hz", "high_hz"],
        "prosodic-supervectors": ["analysis", "types", "measure_means", "measure_spreads"],
        "prosody": ["vectors", "linear"],
        "syllable-types": ["centre", "projection", "mixture", "means", "shares"],
        "unit-tokeniser": ["units"],
        "warp-chooser": ["front_end", "factors", "reference"],
        "whitened-unit-cepstra": ["aligner", "front_end", "context", "only_vowels", "standardise"],
    }
