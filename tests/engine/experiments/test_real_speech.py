from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from engine.corpus.check import load_corpus
from engine.corpus.samples import load_audio
from engine.experiments.experiment import evaluate
from engine.formats.audio.decoding import digest
from engine.systems.registry import SYSTEMS
from engine.training.recipe import load_recipe, parse_recipe

ACOUSTIC = [name for name, system in SYSTEMS.items() if system.family == "acoustic"]
EVERY_ACOUSTIC_SYSTEM = f"""
systems = {ACOUSTIC}
background = {{components = 32, iterations = 2}}
gmm-unigram.tokeniser = "mlm"
gmm-svm-gmm.compensation.domain = "both"
gmm-fisher.vtln = {{enabled = true, steps = 1, limit = 1.08, components = 8, iterations = 1}}
gmm-fisher.hlda = {{enabled = true, components = 8, iterations = 2}}
protocol = {{folds = 3, inner_folds = 2}}
"""


@pytest.fixture(scope="module")
def regions(shared):
    return load_corpus(shared / "corpora/speech-accent-archive/regions.csv")


def test_the_quick_recipe_tells_regions_apart(regions, cached_runtime, tmp_path):
    results, _ = evaluate(
        regions, load_recipe("quick"), seed=0, out=tmp_path, runtime=cached_runtime
    )
    found = results.systems["gmm-ubm"]
    assert found.accuracy >= 0.56
    assert found.cllr - found.min_cllr < 0.1
    assert results.control.uar < 0.35
    assert results.text_control.uar == pytest.approx(1 / 6, abs=0.03)
    assert results.text_control.cllr == pytest.approx(1, abs=1e-3)


def test_labels_shuffled_by_speaker_leave_acoustic_systems_at_chance(
    regions, cached_runtime, tmp_path
):
    """Each speaker gives three recordings, so a speaker on both sides would be recognised."""
    speakers = regions.recordings[::2][:90]
    labels = np.random.default_rng(0).permutation(list("abc") * 30)
    pieces = [
        replace(r, id=f"{r.id}@{start}", label=str(label), start=start, end=start + 4, seconds=4.0)
        for r, label in zip(speakers, labels, strict=True)
        for start in (1.0, 5.0, 9.0)
    ]
    pieces = [replace(r, digest=digest(load_audio(r))) for r in pieces]
    recipe = parse_recipe(EVERY_ACOUSTIC_SYSTEM, "all")

    def run(recordings):
        corpus = replace(regions, recordings=tuple(recordings))
        return evaluate(
            corpus, recipe, seed=0, out=tmp_path, runtime=cached_runtime
        ).results.systems

    most = 0.44  # Chance is a third, give or take 0.05 with 90 speakers.
    honest = run(pieces)
    assert len(honest) == len(ACOUSTIC) + 2
    for name, found in honest.items():
        assert found.accuracy < most, name
        assert 0.97 < found.cllr < 1.1, name
    leaking = run(replace(r, speaker=r.id) for r in pieces)
    assert leaking["fused"].accuracy > most


def test_the_control_notices_when_the_noise_gives_the_label_away(regions, cached_runtime, tmp_path):

    rng, rows = np.random.default_rng(0), ["path,speaker,label"]
    for index, recording in enumerate(regions.recordings[:24]):
        audio = load_audio(recording).cut(0, 6)
        speech = np.pad(audio.samples / audio.samples.std(), audio.rate)
        noise = lfilter([1, (0.7, -0.7)[index % 2]], 1, rng.normal(0, 0.03, len(speech)))
        soundfile.write(tmp_path / f"{index}.wav", (speech + noise) / 30, audio.rate)
        rows.append(f"{index}.wav,s{index},microphone-{index % 2}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    recipe = parse_recipe("background.components = 4\nprotocol.folds = 3", "tiny")
    corpus = load_corpus(tmp_path / "manifest.csv")
    results, _ = evaluate(corpus, recipe, seed=0, out=tmp_path / "out", runtime=cached_runtime)
    assert results.control.accuracy > 0.9
    assert list(results.systems) == ["gmm-ubm"]
