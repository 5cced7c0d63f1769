"""The phone, ACCDIST and encoder systems from end to end, on a little synthetic speech."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from engine.analysis.encoders import loading
from engine.analysis.encoders.encoder import EncodedFrames, EncoderSettings
from engine.analysis.encoders.recognisers import CtcTokens
from engine.analysis.phones import sphinx
from engine.analysis.phones.alignment import Aligner
from engine.analysis.phones.recognition import RecognisedPhones
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import cpu
from engine.compute.runtime import Runtime
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.corpus.samples import load_audio
from engine.experiments.experiment import evaluate
from engine.formats.annotations.textgrid import write_textgrid
from engine.formats.audio.decoding import decode, resample
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Alignment
from engine.systems.registry import SYSTEMS
from engine.training.model import MISMATCH, UNFAMILIAR, Model
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.engine.experiments.folders import held_out_models
from tests.hub import TINY
from tests.sounds import babble, encode

WAV2VEC2 = "facebook/wav2vec2-base-960h"
PROTOCOL = "\n[protocol]\nfolds = 3\ninner_folds = 2\ncontrol = false\n"
CLASSIC = 'systems = ["prlm-1", "prlm-2", "accdist-corr", "accdist-svm", "accdist-free"]'
NEURAL = (
    'systems = ["embedding", "aligned-embedding", "unit-embedding"]\n'
    f'[encoder]\nmodel = "{TINY}"\nrecogniser = "{TINY}"'
)


@pytest.fixture(scope="module")
def corpus(accents):
    speakers = sorted({r.speaker for r in accents.recordings})[2:8]
    kept = [r for r in accents.recordings if r.speaker in speakers]
    return replace(accents, recordings=tuple(r for r in kept if r.label in accents.labels[:2]))


@pytest.fixture(scope="module")
def run(corpus, cached_runtime, tmp_path_factory):
    def run(recipe, on=corpus):
        out = tmp_path_factory.mktemp("out")
        parsed = parse_recipe(recipe + PROTOCOL, "test")
        return evaluate(on, parsed, seed=0, out=out, runtime=cached_runtime).results, out

    return run


@pytest.fixture(scope="module")
def classic(run):
    return run(CLASSIC)


@pytest.fixture(scope="module")
def neural(run):
    return run(NEURAL)


def changed(corpus, change):
    return replace(corpus, recordings=tuple(map(change, corpus.recordings)))


def encoded(encoder, audio):
    wanted = EncodedFrames(replace(encoder, pauses=True), FrontEnd())
    return Scheduler(Runtime(cpu())).get(wanted, Speech.of_audio(audio)).frames


def unheard(corpus, out):
    recording = corpus.recordings[0]
    return recording, Model.load(held_out_models(out)[recording.speaker])


def test_accents_are_told_apart_explained_and_mapped(classic, corpus):
    results, _ = classic
    for name in ("accdist-corr", "accdist-svm", "fused"):
        assert results.systems[name].accuracy > 0.8, name
    assert results.systems["phonotactic-fused"].accuracy > 0.7
    assert results.systems["accdist-svm"].text and not results.systems["prlm-1"].text
    first, second = (results.explanations[label].vowel_pairs[0] for label in corpus.labels)
    assert first.words == second.words and first.effect == -second.effect
    assert all(word in corpus.recordings[0].transcript.lower() for word in first.words)
    assert len(results.map.points) == len(corpus.recordings)


def test_a_second_run_decodes_nothing(classic, run, monkeypatch):
    monkeypatch.setattr(sphinx, "in_worker", None)
    assert run(CLASSIC)[0] == classic[0]


def test_without_the_right_transcript_the_other_systems_answer(classic, corpus, cached_runtime):
    recording, model = unheard(corpus, classic[1])
    wrong = "When the sunlight strikes raindrops in the air, they act as a prism."
    right, none, mismatched = (
        model.classify(load_audio(recording), runtime=cached_runtime, transcript=transcript)
        for transcript in (recording.transcript, None, wrong)
    )
    assert right.label == none.label == recording.label
    assert right.systems.keys() - none.systems.keys() == {"accdist-corr", "accdist-svm"}
    assert right.explanation["accdist-svm"]["vowel_pairs"]
    assert mismatched.probabilities == none.probabilities
    assert MISMATCH in mismatched.flags and MISMATCH not in right.flags + none.flags


def test_huckvales_word_context_is_a_setting(run):
    results, _ = run('[accdist-corr]\ncontext = "word"\ncepstra = 20\nstandardise = false')
    assert results.systems["accdist-corr"].accuracy > 0.8


def test_weighted_tables_are_explained_saved_and_need_no_words(
    run, corpus, cached_runtime, tmp_path
):
    results, out = run(recipe := 'systems = ["accdist-weighted"]')
    assert results.systems["accdist-weighted"].accuracy > 0.9
    assert all(results.explanations[label].vowel_pairs for label in corpus.labels)
    recording, model = unheard(corpus, out)
    audio = load_audio(recording)
    answer = model.classify(audio, runtime=cached_runtime, transcript=recording.transcript)
    assert answer.label == recording.label == answer.explanation["accdist-weighted"]["resembles"]

    def with_phones_alone(recording):
        alignment = Scheduler(cached_runtime).get(Aligner(), Speech.of_recording(recording))
        path = tmp_path / f"{recording.path.stem}.TextGrid"
        write_textgrid(path, Alignment(phones=alignment.phones), recording.seconds)
        return replace(recording, transcript=None, alignment=path)

    results, _ = run(recipe, changed(corpus, with_phones_alone))
    assert results.systems["accdist-weighted"].accuracy > 0.8


def test_files_serve_as_well_as_the_built_in_tools(classic, run, corpus, cached_runtime, tmp_path):
    scheduler = Scheduler(cached_runtime)

    def with_files(recording):
        speech = Speech.of_recording(recording)
        with (tmp_path / "all.ctm").open("a") as file:
            for start, end, phone in scheduler.get(RecognisedPhones(FrontEnd()), speech):
                file.write(f"{recording.path.stem} 1 {start} {end - start} {phone}\n")
        path = tmp_path / f"{recording.path.stem}.TextGrid"
        write_textgrid(path, scheduler.get(Aligner(), speech), recording.seconds)
        return replace(recording, transcript=None, alignment=path)

    recipe = f"systems = ['prlm-files-2', 'accdist-svm']\n[phones]\nfiles = '{tmp_path}/all.ctm'"
    results, out = run(recipe, changed(corpus, with_files))
    recording, model = unheard(corpus, out)
    saved = model.score([Speech.of_recording(recording)], scheduler)
    assert np.isnan(saved["prlm-files-2"]).all() and np.isfinite(saved["fused"]).all()
    for theirs, ours in (("prlm-files-2", "prlm-2"), ("accdist-svm", "accdist-svm")):
        expected = classic[0].systems[ours].cllr
        assert results.systems[theirs].cllr == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("transcript", "reason"),
    [(None, "needs a transcript or alignment"), ("Пожалуйста, позвоните", "English lexicon")],
)
def test_accdist_is_left_out_with_its_reason(run, corpus, transcript, reason):
    other = changed(corpus, lambda r: replace(r, transcript=transcript))
    results, _ = run('systems = ["prlm-1"]\noptional = ["accdist-svm"]', other)
    assert reason in results.left_out["accdist-svm"]


def test_one_wrong_transcript_is_named_and_sinks_nothing_else(run, corpus):
    odd = corpus.recordings[0]
    other = changed(corpus, lambda r: replace(r, transcript="yes") if r is odd else r)
    results, _ = run(CLASSIC, other)
    assert any(odd.id in note and "does not match" in note for note in results.notes)
    assert [results.systems[name].unscored for name in ("accdist-svm", "fused")] == [1, 0]


def test_without_the_extra_the_results_say_what_it_would_add(run, monkeypatch):
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    results, _ = run('systems = ["prlm-1"]\noptional = ["embedding", "aligned-embedding"]')
    assert all("neural extra" in why for why in results.left_out.values())
    assert list(results.left_out) == ["embedding", "aligned-embedding"]


def test_recipes_that_name_files_or_other_models_can_be_told():
    assert not any(system.outside_sources() for system in SYSTEMS.values())
    recipe = parse_recipe("systems = ['accdist-svm']\nphones.lexicon = 'own.dict'", "test")
    assert recipe.systems["accdist-svm"].outside_sources() == ["own.dict"]


@pytest.mark.pretrained
def test_the_encoder_systems_tell_accents_apart_and_name_words(neural, corpus):
    results, _ = neural
    for name in ("embedding", "aligned-embedding", "unit-embedding"):
        assert results.systems[name].accuracy > 0.8 and results.systems[name].pretrained
    words = results.explanations[corpus.labels[0]].words
    assert words and all(one.word in corpus.recordings[0].transcript.lower() for one in words)
    assert all(5 <= one.speakers <= 6 for one in words)


@pytest.mark.pretrained
def test_another_rate_codec_and_level_give_the_same_answer(
    neural, corpus, cached_runtime, tmp_path
):
    recording, model = unheard(corpus, neural[1])
    narrow = resample(load_audio(recording), 8000)
    quiet = resample(load_audio(recording), 44_100).samples / 20
    mp3 = decode(encode(tmp_path / "quiet.mp3", quiet, 44_100, "libmp3lame"))
    a, b = (
        model.classify(audio, runtime=cached_runtime, transcript=recording.transcript)
        for audio in (narrow, mp3)
    )
    assert a.probabilities == pytest.approx(b.probabilities, abs=0.05) and not b.flags


@pytest.mark.pretrained
def test_words_are_recognised_where_there_is_no_transcript(neural, corpus, cached_runtime):
    recording, model = unheard(corpus, neural[1])
    found = model.classify(load_audio(recording), runtime=cached_runtime)
    about = found.explanation["aligned-embedding"]
    assert about["transcript"] == "recognised" and about["heard"].startswith("after")
    assert about["resembles"] == recording.label


@pytest.mark.pretrained
def test_systems_side_by_side_repeat_no_work_and_answer_as_one_core_does(
    neural, corpus, monkeypatch
):
    recording, model = unheard(corpus, neural[1])
    audio, calls, in_worker = load_audio(recording).cut(0, 4), [], sphinx.in_worker
    monkeypatch.setattr(sphinx, "in_worker", lambda f, *a: calls.append(f) or in_worker(f, *a))
    alone = model.classify(audio, runtime=Runtime(cpu(1)))
    needed = len(calls)
    together = model.classify(audio, runtime=Runtime(cpu(4)))
    assert together.probabilities == pytest.approx(alone.probabilities, abs=1e-6)
    assert len(calls) == 2 * needed > 0


@pytest.mark.pretrained
def test_music_is_flagged(neural, corpus, cached_runtime):
    time = np.arange(2400) / 8000
    pitches = 220 * 2 ** (np.random.default_rng(0).integers(0, 24, 24) / 12)
    notes = [np.exp(-9 * time) * np.sin(2 * np.pi * hz * time) ** 3 for hz in pitches]
    tune = Audio(0.3 * np.concatenate(notes).astype(np.float32), 8000)
    assert UNFAMILIAR in unheard(corpus, neural[1])[1].classify(tune, runtime=cached_runtime).flags


@pytest.mark.pretrained
def test_an_encoder_takes_any_length_and_matches_its_own_forward_pass():
    import torch
    import transformers

    noise = np.random.default_rng(0).normal(0, 0.1, 16_000 * 31).astype(np.float32)
    for seconds, count in ((0.01, 1), (31, 775)):
        audio = Audio(noise[: round(seconds * 16_000)], 16_000)
        frames = encoded(EncoderSettings(model=TINY, layers=(1,)).pinned(cpu()), audio)
        assert frames.shape == (count, 384) and np.isfinite(frames).all()

    network = loading.load("layers", TINY, cpu())
    (ours,) = network(noise[:480_000], [2])
    spectra = network.extractor(noise[:480_000], sampling_rate=16_000, return_tensors="pt")
    with torch.inference_mode():
        theirs = transformers.AutoModel.from_pretrained(TINY).encoder(
            spectra.input_features, output_hidden_states=True
        )
    expected = theirs.hidden_states[2][0].numpy().reshape(750, 2, -1).mean(axis=1)
    assert np.linalg.norm(ours - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.pretrained(WAV2VEC2)
def test_a_wav2vec2_model_tokenises_and_encodes(shared):
    import transformers

    name = WAV2VEC2
    audio = decode(shared / "corpora/speech-accent-archive/audio/english254.opus").cut(0, 3)
    tokens = Scheduler().get(CtcTokens(name, FrontEnd()), Speech.of_audio(audio)).labels
    letters = transformers.AutoTokenizer.from_pretrained(name).convert_ids_to_tokens(
        [int(token) for token in tokens]
    )
    assert "|CALL|STELLA|" in "".join(letters)
    assert encoded(EncoderSettings(model=name).pinned(cpu()), audio).shape == (75, 768)
    assert loading.depth(name) == loading.load("layers", name, cpu()).depth
    # The checkpoint lacks one tensor. A model file must still accept it when it is loaded again.
    first = loading.load("ctc", name, cpu())
    assert type(first)(name, first.revision, None).fingerprint == first.fingerprint


@pytest.mark.pretrained
def test_a_model_that_cannot_be_had_gets_a_clear_message(corpus, cached_runtime, tmp_path):
    for setting, message in (
        (f"model = '{tmp_path}/absent'", "is not a folder here, and could not be downloaded"),
        (f"model = '{tmp_path}'", "cannot be used"),
        (f"model = '{TINY}'\nlayers = [9]", "has 4 layers"),
    ):
        recipe = parse_recipe(f"systems = ['embedding']\n[encoder]\n{setting}", "test")
        with pytest.raises(IsoglossError, match=message):
            train(corpus, recipe, seed=0, runtime=cached_runtime, progress=pytest.fail)


def test_a_recogniser_with_no_vocabulary_is_refused(tmp_path):
    transformers = pytest.importorskip("transformers")
    config = transformers.WhisperConfig(encoder_layers=1, decoder_layers=1, d_model=12)
    transformers.WhisperForConditionalGeneration(config).save_pretrained(tmp_path)
    transformers.WhisperFeatureExtractor().save_pretrained(tmp_path)
    with pytest.raises(IsoglossError, match="tokeniser's files are missing"):
        loading.load("transcriber", str(tmp_path), cpu())


@pytest.mark.pretrained
def test_a_folder_is_found_from_anywhere_and_other_weights_are_refused(tmp_path, monkeypatch):
    import transformers

    def save():
        sizes = {"encoder_layers": 1, "decoder_layers": 1, "d_model": 12}
        transformers.WhisperModel(transformers.WhisperConfig(**sizes)).save_pretrained(folder)

    transformers.WhisperFeatureExtractor().save_pretrained(folder := tmp_path / "own")
    save()
    monkeypatch.chdir(tmp_path)
    encoder = EncoderSettings(model="own").pinned(cpu())
    monkeypatch.chdir(folder)
    audio = Audio(babble(0), 8000)
    assert encoded(encoder, audio).shape == (50, 12)
    save()
    with pytest.raises(IsoglossError, match="no longer has the weights"):
        encoded(encoder, audio)


@pytest.mark.pretrained
def test_encoding_leaves_the_users_threads_and_logging_as_they_were(monkeypatch):
    import torch
    from transformers import logging

    def state():
        return torch.get_num_threads(), logging.get_verbosity(), logging.is_progress_bar_enabled()

    monkeypatch.setattr(loading, "_load", loading._load.__wrapped__)
    original = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        before = state()
        network = loading.load("layers", TINY, cpu())
        list(cpu(2).map(lambda samples: network(samples, [1]), [babble(0)] * 4))
        network(babble(0), [1])
        with ThreadPoolExecutor(1) as new_thread:
            assert state() == new_thread.submit(state).result() == before
        assert before[1] != logging.ERROR
    finally:
        torch.set_num_threads(original)
