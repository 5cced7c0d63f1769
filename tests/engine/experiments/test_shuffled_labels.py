"""With labels shuffled by speaker, every registered system and every fusion falls to chance."""

from dataclasses import replace

import numpy as np
import pytest

from engine.analysis.phones.recognition import RecognisedPhones
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.corpus.check import load_corpus
from engine.experiments.experiment import evaluate
from engine.frontend.settings import FrontEnd
from engine.scoring.back_end import RESERVED
from engine.systems.registry import SYSTEMS
from engine.training import partitions
from engine.training.recipe import parse_recipe
from tests.hub import TINY

pytestmark = pytest.mark.pretrained(TINY)

SPEAKERS = 36
MOST = 0.56
"""Chance is a third, give or take 0.08."""


@pytest.fixture(scope="module")
def corpus(shared, tmp_path_factory):
    """Each speaker's opening words, twice: both share one analysis, and a leak is plain to see."""
    folder = shared / "corpora/speech-accent-archive"
    words = "Please call Stella. Ask her to bring these things with her from the store."
    labels = np.random.default_rng(0).permutation(list("abc") * (SPEAKERS // 3))
    lines = (folder / "regions.csv").read_text().splitlines()[1::5]
    rows = [
        f"{folder / line.split(',')[0]},s{number},{label},4.5,{words}"
        for number, (line, label) in enumerate(zip(lines, labels, strict=False))
    ]
    manifest = tmp_path_factory.mktemp("shuffled") / "manifest.csv"
    manifest.write_text("\n".join(["path,speaker,label,end,transcript", *rows]))
    once = load_corpus(manifest)
    again = [replace(r, id=f"{r.id} again") for r in once.recordings]
    return replace(once, recordings=(*once.recordings, *again))


@pytest.fixture(scope="module")
def recipe(corpus, cached_runtime, tmp_path_factory):
    """A small CTC model with random weights will do: its tokens differ by recording."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("inputs")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "conv_dim": [16] * 7}
    config = transformers.Wav2Vec2Config(num_hidden_layers=1, num_attention_heads=2, **sizes)
    torch.manual_seed(0)
    transformers.Wav2Vec2ForCTC(config).save_pretrained(folder / "ctc")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder / "ctc")
    speech = {r.path.stem: Speech.of_recording(r) for r in corpus.recordings}
    (folder / "phones.ctm").write_text(
        "".join(
            f"{name} 1 {start} {end - start} {phone}\n"
            for name, one in speech.items()
            for start, end, phone in Scheduler(cached_runtime).get(
                RecognisedPhones(FrontEnd()), one
            )
        )
    )
    text = f"""
        systems = {list(SYSTEMS)}
        background = {{components = 16, iterations = 1}}
        phones = {{ctc = '{folder}/ctc', files = '{folder}/phones.ctm'}}
        encoder = {{model = '{TINY}', recogniser = '{TINY}'}}
        protocol = {{folds = 2, inner_folds = 2, control = false}}
    """
    return parse_recipe(text, "everything")


@pytest.fixture
def run(corpus, recipe, cached_runtime, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.scoring.intervals.RESAMPLES", 10)

    def run():
        systems = evaluate(
            corpus, recipe, seed=0, out=tmp_path, runtime=cached_runtime
        ).results.systems
        assert systems.keys() == {*SYSTEMS, *RESERVED}
        assert all(own.speakers > 0.8 * SPEAKERS for own in systems.values())
        return {name: own.accuracy for name, own in systems.items()}

    return run


def test_every_system_and_fusion_is_at_chance(run):
    assert {name: accuracy for name, accuracy in run().items() if accuracy >= MOST} == {}


def test_each_would_show_it_if_test_speakers_were_trained_on(run, monkeypatch):
    honest = partitions._partition

    def leaking(corpus, *rest):
        partition = honest(corpus, *rest)
        return replace(partition, train=corpus.recordings, calibrate=corpus.recordings)

    monkeypatch.setattr(partitions, "_partition", leaking)
    assert {name: accuracy for name, accuracy in run().items() if accuracy < MOST} == {}
