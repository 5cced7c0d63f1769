import json
import pickle

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from engine.analysis import cache
from engine.analysis.features import FeatureFrames
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import cpu
from engine.compute.runtime import Runtime
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.corpus.samples import load_audio
from engine.formats.audio.decoding import resample
from engine.frontend.settings import FrontEnd
from engine.training.model import Model
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.sounds import babble

RUNTIME = Runtime(cpu())


@pytest.fixture(scope="module")
def path(accents, cached_runtime, tmp_path_factory):
    recipe = parse_recipe("background.components = 32", "small")
    file = tmp_path_factory.mktemp("model") / "accents.model"
    train(accents, recipe, seed=0, runtime=cached_runtime).save(file)
    return file


@pytest.fixture(scope="module")
def classify(path):
    model = Model.load(path)
    return lambda audio, **options: model.classify(audio, runtime=RUNTIME, **options)


@pytest.fixture(scope="module")
def audio(accents):
    return load_audio(accents.recordings[0])


def test_rate_gain_and_padding_hardly_change_the_answer(classify, audio, accents):
    plain = classify(audio)
    assert (plain.label, plain.flags, plain.synthetic) == (accents.recordings[0].label, [], True)
    for other in (
        resample(audio, 44_100),
        Audio(audio.samples / 30, audio.rate),
        Audio(np.pad(audio.samples, 20 * audio.rate), audio.rate),
    ):
        assert classify(other).probabilities == pytest.approx(plain.probabilities, abs=0.02)


def test_short_or_strange_sound_is_flagged_beside_its_label(classify, audio):
    assert "very short" in classify(audio.cut(1, 2.5)).flags
    strange = classify(Audio(babble(0, seconds=8), 8000))
    assert strange.flags == ["unfamiliar speech"]
    assert strange.label in strange.probabilities


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(16_000), np.ones(16_000), np.ones(10)])
def test_no_speech_gets_no_label(classify, samples):
    with pytest.raises(IsoglossError, match="No speech"):
        classify(Audio(samples.astype(np.float32), 8000))


def test_a_subset_of_labels_keeps_their_odds(classify, audio, accents):
    _, a, b = accents.labels
    everything, some = classify(audio).probabilities, classify(audio, labels=[b, a]).probabilities
    assert some == pytest.approx(
        {k: everything[k] / (everything[a] + everything[b]) for k in (a, b)}
    )
    with pytest.raises(IsoglossError, match="no label 'welsh'"):
        classify(audio, labels=[a, "welsh"])


def test_a_model_file_names_no_speaker(path, accents):
    assert not any(r.speaker.encode() in path.read_bytes() for r in accents.recordings)


@pytest.mark.parametrize(
    "damage", ["empty", "half", "all but a byte", "pickle", "other tensors", "flipped"]
)
def test_a_damaged_or_foreign_file_is_refused(path, tmp_path, damage):
    whole, bad = path.read_bytes(), tmp_path / "bad.model"
    if damage == "other tensors":
        save_file({"weights": np.zeros(3)}, bad)
    else:
        contents = {
            "empty": b"",
            "half": whole[: len(whole) // 2],
            "all but a byte": whole[:-1],
            "pickle": pickle.dumps({}),
            "flipped": whole[:-2000] + bytes(1000) + whole[-1000:],
        }
        bad.write_bytes(contents[damage])
    with pytest.raises(IsoglossError, match=r"bad\.model is not an Isogloss model, or is damaged"):
        Model.load(bad)


def test_no_change_to_a_files_header_goes_unnoticed(path, tmp_path):
    """The header holds the labels, the settings, and each array's type and shape."""
    whole, bad = path.read_bytes(), tmp_path / "bad.model"
    end = whole.index(b"}}", whole.rindex(b"data_offsets"))
    edits = [whole.replace(b"Caribbean", b"Carribean"), whole.replace(b'"F32"', b'"I32"', 1)]
    for place in np.random.default_rng(0).choice(end, 200, replace=False):
        edits.append(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
    for edit in edits:
        bad.write_bytes(edit)
        with pytest.raises(IsoglossError, match=r"bad\.model"):
            Model.load(bad)


def test_a_later_format_asks_for_an_upgrade(path, tmp_path):
    with safe_open(path, "np") as file:
        document = json.loads(file.metadata()["isogloss"]) | {"format": 99}
    save_file(load_file(path), tmp_path / "later", {"isogloss": json.dumps(document)})
    with pytest.raises(IsoglossError, match="Upgrade Isogloss"):
        Model.load(tmp_path / "later")


def test_the_cache_is_keyed_by_settings_mends_itself_and_forgets(accents, tmp_path):
    recording = accents.recordings[0]
    speech = Speech.of_recording(recording)
    scheduler = Scheduler(Runtime(cpu(), tmp_path))
    frames = scheduler.get(FeatureFrames(FrontEnd()), speech).frames
    (file,) = tmp_path.rglob("*.safetensors")
    assert (
        scheduler.get(FeatureFrames(FrontEnd(cepstra=9)), speech).frames.shape[1]
        == frames.shape[1] - 10
    )
    assert len(scheduler.get(FeatureFrames(FrontEnd()), speech.cut(0, 3)).frames) < 300
    whole = file.read_bytes()
    file.write_bytes(whole[:1000])
    np.testing.assert_array_equal(scheduler.get(FeatureFrames(FrontEnd()), speech).frames, frames)
    assert file.read_bytes() == whole
    cache.forget(tmp_path, recording.digest)
    assert not list(tmp_path.rglob("*.safetensors"))
