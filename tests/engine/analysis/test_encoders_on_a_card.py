"""Batches, half precision and the self-test: on a stand-in, and on a real card if there is one."""

# ruff: noqa: E402

import logging
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pytest
from typer.testing import CliRunner

torch = pytest.importorskip("torch", reason="needs the neural extra")
transformers = pytest.importorskip("transformers", reason="needs the neural extra")

from app.cli import main
from engine.analysis.conditioning import RATE
from engine.analysis.encoders import card as cards
from engine.analysis.encoders import loading
from engine.analysis.encoders.encoder import EncodedFrames, EncoderSettings
from engine.analysis.encoders.recognisers import CtcTokens, RecognisedText
from engine.analysis.scheduler import BATCH_SECONDS, Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import cpu
from engine.compute.runtime import Runtime
from engine.core.audio import Audio
from engine.core.errors import DeviceError
from engine.formats.audio.decoding import decode, resample
from engine.frontend.settings import FrontEnd
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.hub import TINY

AUTO = replace(cpu(1), gpu_allowed=True)
CUDA = replace(AUTO, gpu_required=True)
WAV2VEC2 = "facebook/wav2vec2-base-960h"


@dataclass(frozen=True, eq=False)
class StandInCard(cards.Card):
    """The CPU, running the card's own code. It counts transfers, and can run out of memory."""

    limits: dict = field(default_factory=lambda: {"free": 1 << 30, "rows": 10**6})
    calls: Counter = field(default_factory=Counter)
    batches: list = field(default_factory=list)

    def free_bytes(self):
        return self.limits["free"]

    def upload(self, array):
        if len(array) > self.limits["rows"]:
            raise torch.OutOfMemoryError("CUDA out of memory")
        self.calls["uploads"] += 1
        if array.dtype == np.int64:
            self.batches.append(len(array))
        return super().upload(array)

    def download(self, tensor):
        self.calls["downloads"] += 1
        return super().download(tensor)


class OldCard(StandInCard):
    def upload(self, array):
        raise RuntimeError(
            "CUDA error: no kernel image is available for execution on the device\nA"
        )


class WrongCard(StandInCard):
    def download(self, tensor):
        return super().download(tensor) * (np.nan if torch.is_autocast_enabled("cpu") else 1)


@pytest.fixture
def install(monkeypatch):
    for cached in ("_examine", "_warn"):
        monkeypatch.setattr(cards, cached, cache(getattr(cards, cached).__wrapped__))
    monkeypatch.setattr(loading, "_load", cache(loading._load.__wrapped__))

    def install(kind=StandInCard):
        card = kind("Stand-in", torch.device("cpu"))
        monkeypatch.setattr(cards, "_first_card", lambda: card)
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        return card

    return install


@pytest.fixture
def stand_in(install):
    card = install()
    assert cards.card_for(AUTO) is card
    card.calls.clear()
    return card


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def card(request):
    if request.param == "stand-in":
        return request.getfixturevalue("stand_in")
    if not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")
    return cards.card_for(CUDA)


@pytest.fixture
def exact(monkeypatch):
    """Float32 throughout, since rounding would break the near ties of a random model."""
    monkeypatch.setattr(torch, "autocast", lambda *_: nullcontext())


def small_model(folder, kind, **options):
    torch.manual_seed(0)
    if kind == "whisper":
        sizes = {"encoder_layers": 2, "decoder_layers": 1, "d_model": 12, "init_std": 0.2}
        config = transformers.WhisperConfig(encoder_ffn_dim=24, decoder_ffn_dim=24, **sizes)
        model, extractor = transformers.WhisperModel(config), transformers.WhisperFeatureExtractor()
    else:
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
        sizes |= {"intermediate_size": 32, "conv_dim": [8] * 7, "initializer_range": 0.2}
        config = transformers.AutoConfig.for_model(kind, **sizes, **options)
        model = transformers.AutoModelForCTC.from_config(config)
        # As they are made, these weights would drown the audio in their biases.
        torch.nn.init.normal_(model.base_model.feature_projection.projection.weight)
        extractor = transformers.Wav2Vec2FeatureExtractor()
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return str(folder)


def noises(*seconds):
    """At different levels, so that statistics taken over a whole batch would show."""
    rng = np.random.default_rng(0)
    return [rng.normal(0, rng.uniform(0.01, 0.2), int(s * RATE)).astype("f4") for s in seconds]


def transformers_frames(name, pieces, layer):
    """Each piece alone, in float32, through the model's own forward pass."""
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
    if whisper := model.config.model_type == "whisper":
        model, positions = model.encoder, model.encoder.embed_positions.weight
    for samples in pieces:
        inputs = extractor(samples, sampling_rate=RATE, padding="longest", return_tensors="pt")
        inputs = inputs[extractor.model_input_names[0]]
        if whisper:  # It insists on the length in its configuration, so that is changed.
            vars(model.config)["max_source_positions"] = inputs.shape[2] / 2
            table = positions[: (inputs.shape[2] + 1) // 2]
            model.embed_positions = torch.nn.Embedding.from_pretrained(table)
        with torch.inference_mode():
            states = model(inputs, output_hidden_states=True).hidden_states[layer][0].numpy()
        pairs = np.array([states[k : k + 2].mean(axis=0) for k in range(0, len(states), 2)])
        yield np.pad(pairs, [(0, -(-len(samples) // 640) - len(pairs)), (0, 0)], "edge")


def frame_errors(name, pieces, layer):
    ours = loading.load("layers", name, AUTO).frames(pieces, [layer], AUTO)
    pairs = zip(ours, transformers_frames(name, pieces, layer), strict=True)
    errors = [np.linalg.norm(a - b, axis=1) / np.linalg.norm(b, axis=1) for a, b in pairs]
    return np.concatenate(errors)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("whisper", {}),
        ("wav2vec2", {"feat_extract_norm": "group"}),
        ("wav2vec2", {"feat_extract_norm": "layer", "do_stable_layer_norm": True}),
        ("hubert", {}),
        ("wavlm", {}),
        ("data2vec-audio", {}),
    ],
)
def test_padding_and_half_precision_change_no_frame(card, tmp_path, kind, options):
    name = small_model(tmp_path, kind, **options)
    assert frame_errors(name, noises(0.61, 1, 0.53, 0.777, 1, 0.2), 1).max() < 0.02
    if isinstance(card, StandInCard):
        assert card.batches == ([2, 1, 1, 1, 1] if kind == "data2vec-audio" else [5, 1])


@pytest.fixture
def sentences(shared):
    folder = shared / "corpora/speech-accent-archive/audio"
    audio = resample(decode(folder / "english254.opus"), RATE)
    return [audio.cut(0, seconds).samples for seconds in (1.9, 3, 2.43)]


@pytest.mark.pretrained
def test_whisper_in_batches_matches_transformers_in_float32(card, sentences):
    assert frame_errors(TINY, sentences, 3).max() < 0.02


@pytest.mark.parametrize(
    ("name", "layer"),
    [
        pytest.param(TINY, 3, marks=pytest.mark.pretrained),
        pytest.param(WAV2VEC2, 9, marks=pytest.mark.pretrained(WAV2VEC2)),
    ],
)
def test_bfloat16_on_a_cpu_matches_transformers_in_float32(
    install, sentences, monkeypatch, name, layer
):
    """A processor without bfloat16 emulates it, slowly."""
    monkeypatch.setattr(cards, "_first_card", lambda: None)
    monkeypatch.setattr("engine.analysis.encoders.network.has_bfloat16", lambda: True)
    assert 0.002 < np.percentile(frame_errors(name, sentences[:1], layer), 95) < 0.03


@pytest.mark.gpu
@pytest.mark.pretrained(TINY, WAV2VEC2)
@pytest.mark.parametrize("card", ["real"], indirect=True)
def test_the_real_models_agree_on_a_real_card(card, sentences):
    assert np.percentile(frame_errors(WAV2VEC2, sentences, 9), 95) < 0.05
    speech = [Speech.of_audio(Audio(samples, RATE)) for samples in sentences]
    texts = RecognisedText(TINY, FrontEnd()).arrays_of_each(speech, Scheduler(Runtime(AUTO)))
    assert all(b"please call" in arrays["text"].tobytes().lower() for arrays in texts)
    letters = transformers.AutoTokenizer.from_pretrained(WAV2VEC2).convert_ids_to_tokens
    for tokens in loading.load("ctc", WAV2VEC2, AUTO).tokens(sentences, AUTO):
        assert "|CALL|STE" in "".join(letters([int(token) for *_, token in tokens]))


def test_a_batch_gives_each_recording_its_own_ctc_tokens(stand_in, exact, tmp_path):
    wanted = CtcTokens(small_model(tmp_path, "wav2vec2"), FrontEnd())
    speech = [Speech.of_audio(Audio(samples, RATE)) for samples in noises(0.6, 1, 0.8)]
    (on_card := Scheduler(Runtime(AUTO))).precompute([wanted], speech)
    for item in speech:
        alone, batched = Scheduler(Runtime(AUTO)).get(wanted, item), on_card.get(wanted, item)
        assert len(alone) > 3 and list(batched) == list(alone)
    assert stand_in.batches == [3, 1, 1, 1]


@pytest.mark.pretrained
def test_a_batch_gives_each_recording_its_own_transcript(stand_in, exact, tmp_path):
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "d_model": 12, "encoder_ffn_dim": 12}
    config = transformers.WhisperConfig(init_std=1.0, max_source_positions=100, **sizes)
    torch.manual_seed(0)
    transformers.WhisperForConditionalGeneration(config).save_pretrained(tmp_path)
    transformers.WhisperFeatureExtractor(chunk_length=2).save_pretrained(tmp_path)
    for part in (transformers.GenerationConfig, transformers.AutoTokenizer):
        part.from_pretrained(TINY).save_pretrained(tmp_path)
    network, pieces = loading.load("transcriber", str(tmp_path), AUTO), noises(0.2, 1, 0.6)
    alone = [network.transcripts([piece], AUTO)[0] for piece in pieces]
    assert len(set(alone)) == 3 and network.transcripts(pieces, AUTO) == alone


def test_what_overflows_half_precision_is_done_again_in_float32(card, tmp_path):
    model = transformers.AutoModel.from_pretrained(small_model(tmp_path / "plain", "whisper"))
    with torch.no_grad():
        model.encoder.layers[0].fc1.weight *= 1e5
        model.encoder.layers[0].fc2.weight /= 1e5
    model.save_pretrained(folder := tmp_path / "large")
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    assert frame_errors(str(folder), noises(1, 0.7), 1).max() < 0.01
    if isinstance(card, StandInCard):
        assert card.batches == [2, 2]


def test_a_thousand_recordings_take_few_passes_and_transfers(stand_in, tmp_path, monkeypatch):
    """Recordings and the scheduler's blocks are both a thirtieth of their usual length."""
    monkeypatch.setattr("engine.analysis.scheduler.BATCH_SECONDS", BATCH_SECONDS / 30)
    encoder = EncoderSettings(model=small_model(tmp_path, "whisper"), pauses=True).pinned(AUTO)
    wanted, passes = EncodedFrames(encoder, FrontEnd(rate=RATE)), []
    network = loading.load("layers", encoder.model, AUTO)
    network.model.conv1.register_forward_hook(lambda *_: passes.append(1))
    lengths = np.random.default_rng(0).uniform(0.1, 0.3, 1000)
    speech = [Speech.of_audio(Audio(samples, RATE)) for samples in noises(*lengths)]
    (scheduler := Scheduler(Runtime(AUTO))).precompute([wanted], speech)
    scheduler.precompute([wanted], speech)
    assert sum(stand_in.batches) == 1000
    print(f"{len(passes)} forward passes, {dict(stand_in.calls)}")
    # A clip at a time, each recording costs one of each.
    assert max(len(passes), *stand_in.calls.values()) <= 1000 / 20
    alone = Scheduler(Runtime(AUTO)).get(wanted, speech[617]).frames
    np.testing.assert_allclose(scheduler.get(wanted, speech[617]).frames, alone, atol=0.02)


def test_batches_fit_the_free_memory_and_halve_when_it_runs_out(stand_in, tmp_path):
    network = loading.load("layers", small_model(tmp_path, "whisper"), AUTO)
    pieces = noises(*[1] * 16)

    def batches(**limits):
        stand_in.limits.update(limits)
        stand_in.batches.clear()
        np.testing.assert_allclose(network.frames(pieces, [1], AUTO), whole, atol=0.02)
        return stand_in.batches

    whole = network.frames(pieces, [1], AUTO)
    assert batches(rows=5) == [4, 4, 4, 4]
    assert batches(rows=16, free=1 << 20) == [3, 3, 3, 3, 3, 1]
    with pytest.raises(DeviceError, match="too little free memory to encode 1 s"):
        batches(rows=0)


def test_training_encodes_in_batches_and_caches_half_precision_apart(stand_in, accents, tmp_path):
    name = small_model(tmp_path / "model", "whisper")
    recipe = parse_recipe(f"systems = ['embedding']\nencoder.model = '{name}'", "test")
    corpus = replace(accents, recordings=accents.recordings[:9])
    for device in (cpu(1), AUTO, AUTO):
        train(corpus, recipe, seed=0, runtime=Runtime(device, tmp_path / "cache"))
    assert 9 <= sum(stand_in.batches) <= 18 and len(stand_in.batches) <= 4


@pytest.mark.parametrize(
    ("kind", "reason"),
    [(OldCard, "no kernel image is available"), (WrongCard, "float16 differs from the CPU")],
)
def test_a_failing_card_is_left_under_auto_and_refused_under_cuda(
    install, kind, reason, accents, tmp_path, caplog, monkeypatch
):
    install(kind)
    name = small_model(tmp_path, "whisper")
    with caplog.at_level(logging.WARNING):
        assert loading.load("layers", name, AUTO).card is None
        assert loading.precision(AUTO) == loading.precision(cpu())
    (warning,) = (text for text in caplog.messages if "encoders on the CPU" in text)
    assert reason in warning and "\n" not in warning

    text = f"base = 'auto'\nbackground.components = 4\nencoder.model = '{name}'"
    corpus = replace(accents, recordings=accents.recordings[:9])
    with pytest.raises(DeviceError, match=f"set to cuda, but PyTorch .*{reason}"):
        train(corpus, parse_recipe(text, "auto"), seed=0, runtime=Runtime(CUDA))

    monkeypatch.setattr("engine.hardware.selection.choose_device", lambda choice: AUTO)
    report = CliRunner().invoke(main, ["doctor"])
    assert report.exit_code == 0 and "Encoders: on the CPU" in report.stdout
    assert reason in report.stdout


def test_cpu_never_looks_for_a_card_and_doctor_names_one_that_works(install, monkeypatch):
    card = install()
    assert cards.card_for(cpu()) is None and not card.calls
    monkeypatch.setattr("engine.hardware.selection.choose_device", lambda choice: AUTO)
    assert (
        "Encoders: on the GPU (Stand-in) in float16" in CliRunner().invoke(main, ["doctor"]).stdout
    )
