"""Makes the samples of a format version: python -m tests.formats.make VERSION

VERSION is a model format, such as 2, or a database revision, such as revision-0010, which needs no
models. Run it for a new version only. A released version's samples stand for users' files, and
never change. The speech is synthetic, and the listeners are scripted.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from app.accounts import keys
from app.accounts import service as accounts
from app.corpora.importing import import_corpus
from app.experiments import service as experiments
from app.experiments.models import service as models
from app.platform.settings import DEMO_CORPUS, Settings
from app.server.application import create_app
from app.studies.listeners.judgements import judgements
from app.workflows.backup.service import back_up
from engine.corpus.check import load_corpus
from engine.corpus.recording import Corpus
from engine.corpus.samples import load_audio
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.app.jobs import run_queued
from tests.app.studies.scripted import ScriptedListener, opened, quick_design

LABELS = ("Scottish", "US")
SMALL = """
background.components = 4
protocol = { folds = 2, inner_folds = 2 }
"""
MODELS = {
    "acoustic": """
        systems = ["gmm-ubm", "gmm-svm", "gmm-svm-gmm", "gmm-bigram", "gmm-fisher", "ivector"]
        ivector.rank = 3
        gmm-svm.compensation = { domain = "feature", eigenchannels = 1 }
        gmm-ubm.background.gender_dependent = true
    """,
    "phonetic": """
        systems = ["prlm-2", "accdist-corr", "accdist-svm"]
        accdist-corr.units = 20
        accdist-svm.units = 20
    """,
    "pretrained": """
        systems = ["embedding", "unit-embedding", "aligned-embedding"]
        unit-embedding.units = 8
        encoder.model = "openai/whisper-tiny"
        aligned-embedding.units = 8
    """,
}


def make(folder, settings):
    demo = load_corpus(DEMO_CORPUS).recordings
    speakers = sorted({recording.speaker for recording in demo})[1:9:2]
    corpus = Corpus(tuple(r for r in demo if r.label in LABELS and r.speaker in speakers), True)
    unheard = next(r for r in demo if r.label in LABELS and r.speaker not in speakers)
    shutil.copyfile(unheard.path, folder / "unheard.opus")
    expected = {"transcript": unheard.transcript, "models": {}}
    runtime = settings.runtime()
    for name, text in MODELS.items() if folder.name.isdigit() else ():
        model = train(corpus, parse_recipe(SMALL + text, name), seed=0, runtime=runtime)
        model.save(folder / f"{name}.model")
        answer = model.classify(load_audio(unheard), runtime=runtime, transcript=unheard.transcript)
        expected["models"][name] = answer.systems
    expected |= install(corpus, settings)
    back_up(settings, folder / "backup.zip")
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def install(corpus, settings):
    """A corpus, an experiment, its published model, and a study that two listeners have taken."""
    app = create_app(settings)
    with (database := app.state.database).session() as db:
        stored = import_corpus(db, settings, corpus, "Synthetic accents")
        experiment = experiments.start(db, stored, "", recipe_text='base = "quick"' + SMALL)
        run_queued(database)
        db.expire_all()
        models.set_published(db, experiment.model, True)
        study = opened(db, settings, stored, quick_design(), experiment)
        run_queued(database)
        for label in LABELS:
            ScriptedListener(app, study).begin().finish(
                lambda trial, label=label: {"answer": label}
            )
        return {
            "token": keys.create_token(db, accounts.first(db), "Sample"),
            "link": study.path,
            "judgements": [[j.listener, j.recording, j.answer] for j in judgements(db, study)],
        }


if __name__ == "__main__":
    (target := Path(__file__).parent / sys.argv[1]).mkdir()
    with TemporaryDirectory() as data:
        make(target, Settings(data_dir=data, database_url=""))
