"""What the encoder is given, and which weights it runs."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from engine.analysis.conditioning import RATE
from engine.analysis.encoders import loading
from engine.analysis.encoders.encoder import EncodedFrames, EncoderSettings, Encoding
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import cpu
from engine.compute.runtime import Runtime
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.corpus.samples import load_audio
from engine.frontend.settings import FrontEnd
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.hub import TINY
from tests.sounds import babble


@pytest.fixture(scope="module")
def frames():
    return EncodedFrames(EncoderSettings(model=TINY).pinned(cpu()), FrontEnd())


@pytest.fixture
def encoded_seconds(monkeypatch):
    from engine.analysis.encoders.networks import EncoderNetwork

    seconds, encode = [], EncoderNetwork.frames

    def counting(network, pieces, *rest):
        seconds.extend(len(samples) / RATE for samples in pieces)
        return encode(network, pieces, *rest)

    monkeypatch.setattr(EncoderNetwork, "frames", counting)
    return seconds


def test_times_map_to_rows_across_pauses():
    encoding = Encoding(np.arange(5)[:, None], np.array([2, 3, 7, 8, 9]))
    steps = np.array([0, 2.5, 4.1, 6.9, 7.25, 12])
    np.testing.assert_allclose(encoding.rows_at(0.04 * steps), [0, 0.5, 2, 2, 2.25, 5])
    cut = encoding.cut(0.12, 0.36)
    assert (cut.frames.ravel().tolist(), cut.positions.tolist()) == ([1, 2, 3], [0, 4, 5])


@pytest.mark.pretrained
def test_pauses_are_not_encoded_and_frames_keep_their_times(frames, encoded_seconds):
    pause = np.random.default_rng(0).normal(0, 3e-4, 8000 * 6).astype(np.float32)
    audio = Audio(np.r_[babble(0), pause, babble(1)], 8000)
    times = 0.04 * Scheduler().get(frames, Speech.of_audio(audio)).positions
    assert 3.6 < sum(encoded_seconds) == pytest.approx(0.04 * len(times))
    assert not ((times > 2.2) & (times < 7.8)).any() and times[-1] > 9.7


@pytest.mark.pretrained
def test_auto_encodes_a_recording_once_and_recognises_no_words(
    accents, encoded_seconds, monkeypatch
):
    kept = [replace(r, transcript=None) for r in accents.recordings[:9]]
    text = f"base = 'auto'\nbackground.components = 4\nencoder.model = '{TINY}'"
    monkeypatch.setattr("engine.analysis.phones.sphinx.in_worker", None)
    monkeypatch.setattr("engine.analysis.encoders.transcriber.WhisperNetwork.transcripts", None)
    corpus, runtime = replace(accents, recordings=tuple(kept)), Runtime(cpu())
    model = train(corpus, parse_recipe(text, "auto"), seed=0, runtime=runtime)
    assert {"gmm-svm", "unit-embedding"} < set(model.scorers)
    assert sum(seconds > 5 for seconds in encoded_seconds) == len(kept)
    assert len(encoded_seconds) <= 2 * len(kept)  # With a short cut of each, for calibration.
    encoded_seconds.clear()
    answer = model.classify(load_audio(accents.recordings[-1]), runtime=runtime)
    assert len(encoded_seconds) == 1 and answer.explanation["unit-embedding"]["stretches"]


@pytest.mark.pretrained
def test_one_upload_gets_every_core_and_the_same_frames(frames, monkeypatch):
    import torch

    from engine.analysis.encoders import networks

    threads, pair_means = [], networks._pair_means
    monkeypatch.setattr(
        networks,
        "_pair_means",
        lambda *a: threads.append(torch.get_num_threads()) or pair_means(*a),
    )
    speech = Speech.of_audio(Audio(babble(0, seconds=6), 8000))
    one, two = (Scheduler(Runtime(cpu(n))).get(frames, speech).frames for n in (1, 2))
    assert threads == [1, 2]
    assert np.linalg.norm(one - two) < 0.01 * np.linalg.norm(one)


@pytest.mark.pretrained
def test_frames_of_another_precision_are_not_taken_from_the_cache(
    frames, accents, encoded_seconds, tmp_path, monkeypatch
):
    speech = Speech.of_recording(accents.recordings[0]).cut(0, 2)
    for precision in ("float32", "bfloat16", "float32"):
        monkeypatch.setattr(loading, "precision", lambda device, name=precision: name)
        Scheduler(Runtime(cpu(), tmp_path)).get(frames, speech)
    assert len(encoded_seconds) == 2


@pytest.mark.pretrained
def test_a_model_keeps_its_revision_when_the_hub_moves_on(tmp_path, monkeypatch):
    import transformers

    repository = tmp_path / "models--lab--encoder"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(loading, "_load", loading._load.__wrapped__)

    def publish(commit, copy_of=None):
        folder = repository / "snapshots" / commit
        if copy_of:
            shutil.copytree(folder.with_name(copy_of), folder)
        else:
            config = transformers.WhisperConfig(encoder_layers=1, decoder_layers=1, d_model=12)
            transformers.WhisperModel(config).save_pretrained(folder)
            transformers.WhisperFeatureExtractor().save_pretrained(folder)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit)

    def encode(encoder):
        speech = Speech.of_audio(Audio(babble(0), 8000))
        return Scheduler().get(EncodedFrames(encoder, FrontEnd()), speech).frames

    publish(first := "a" * 40)
    before = encode(pinned := EncoderSettings(model="lab/encoder").pinned(cpu()))
    publish("b" * 40)
    assert pinned.revision == first
    np.testing.assert_array_equal(encode(pinned), before)
    with pytest.raises(IsoglossError, match="no longer has the weights"):
        encode(replace(pinned, revision=None))
    with pytest.raises(IsoglossError, match="is not a revision"):
        encode(replace(pinned, revision="../other"))

    publish("c" * 40, copy_of=first)  # Only a later commit of the same weights is to be had.
    shutil.rmtree(repository / "snapshots" / first)
    np.testing.assert_array_equal(encode(pinned), before)
