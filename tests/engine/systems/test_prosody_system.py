"""The prosodic recogniser, on voices that differ between labels only in melody or in rhythm."""

import numpy as np
import pytest
import soundfile

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.corpus.check import load_corpus
from engine.experiments.experiment import evaluate
from engine.frontend.pitch_track import RATE
from engine.training.model import Model
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.engine.frontend.test_prosody import phrase, spoken

STYLES = {
    "falling": ([0.18] * 6, -3),
    "rising": ([0.18] * 6, 3),
    "uneven": ([0.28, 0.08] * 3, -3),
}
RECIPE = 'systems = ["prosody"]\nprotocol = { folds = 2, inner_folds = 2, control = false }\n'


def voice(style, rng):
    lengths, slope = STYLES[style]
    hertz, tempo = rng.uniform(100, 220), rng.uniform(0.9, 1.1)
    phrases = [
        phrase(tempo * rng.uniform(0.9, 1.1, 6) * lengths, hertz=hertz, slope=slope)
        for _ in range(2)
    ]
    return spoken(*phrases, gain=rng.uniform(0.02, 0.3))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("melodies"), np.random.default_rng(0)
    rows = ["path,speaker,label"]
    for number, style in enumerate(list(STYLES) * 8):
        soundfile.write(folder / f"{number}.wav", voice(style, rng).samples, RATE)
        rows.append(f"{number}.wav,s{number},{style}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return load_corpus(folder / "manifest.csv")


def test_it_tells_melody_and_rhythm_apart_in_clear_speech_and_below_400_hz(corpus, cached_runtime):
    recipe = parse_recipe(RECIPE + "conditions.melody.high_hz = 400", "prosody")
    results = evaluate(corpus, recipe, seed=0, runtime=cached_runtime).results
    assert results.systems["prosody"].accuracy > 0.9 and not results.systems["prosody"].text
    melody = results.conditions["melody"]
    assert melody.systems["prosody"].accuracy > 0.9
    assert melody.trained_on_clear["prosody"].accuracy > 0.9


def test_a_saved_model_classifies_new_voices_and_refuses_one_syllable(
    corpus, cached_runtime, tmp_path
):
    trained = train(corpus, parse_recipe(RECIPE, "prosody"), seed=0, runtime=cached_runtime)
    trained.save(tmp_path / "model.safetensors")
    model, rng = Model.load(tmp_path / "model.safetensors"), np.random.default_rng(1)
    for style in STYLES:
        answer = model.classify(audio := voice(style, rng), runtime=cached_runtime)
        assert answer.label == style and answer == trained.classify(audio, runtime=cached_runtime)
    with pytest.raises(IsoglossError, match="more, or clearer, speech"):
        model.classify(spoken(phrase([0.4])), runtime=cached_runtime)
    nothing = Speech.of_audio(Audio(np.zeros(10, np.float32), RATE))
    assert np.isnan(model.scorers["prosody"].score([nothing], Scheduler())).all()
