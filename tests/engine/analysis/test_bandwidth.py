from dataclasses import replace

import numpy as np
import pytest
import soundfile

from engine.analysis.bandwidth import Bandwidth, shared_band
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.audio import Audio
from engine.corpus.samples import load_audio
from engine.formats.audio.decoding import decode, digest, resample
from engine.frontend.channel import band_limit
from engine.systems.registry import SYSTEMS
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.hub import TINY


def measured(audio):
    return Scheduler().get(Bandwidth(), Speech.of_audio(audio))


@pytest.fixture(scope="module")
def wide(shared):
    return decode(shared / "corpora/common-voice/audio/ca_17698757.opus")


@pytest.mark.parametrize("top", [3400, 4000, 5500, 7100])
def test_a_known_edge_is_found_whatever_the_rate(wide, top):
    limited = band_limit(wide, 0, top)
    assert measured(wide) >= 7500
    assert top - 250 < measured(limited) == measured(resample(limited, 16_000)) <= top + 350


def test_quiet_telephone_speech_stored_at_a_high_rate_is_narrow(wide):
    stored = resample(resample(wide, 8000), 44_100).samples
    rounded = np.round(stored / abs(stored).max() * 1000).astype(np.float32) / 32768
    assert measured(Audio(rounded, 44_100)) <= 4250


def test_what_opus_mirrors_above_telephone_speech_is_no_wide_band(shared):
    """These recordings were all encoded from 8 kHz."""
    paths = sorted((shared / "corpora/speech-accent-archive/audio").glob("*.opus"))[1::60]
    assert max(measured(decode(path)) for path in paths) < 5000


def test_speech_that_really_ends_just_above_5_khz_is_wide(shared):
    paths = sorted((shared / "corpora/common-voice/audio").glob("*.opus"))[::100]
    wideband = [audio for audio in map(decode, paths) if measured(audio) >= 7000]
    assert len(wideband) >= 10
    assert min(measured(resample(audio, 11_025)) for audio in wideband) >= 5000


def test_no_sound_has_no_wide_band():
    assert measured(Audio(np.zeros(10, np.float32), 16_000)) < 5000


@pytest.mark.parametrize(
    ("widths", "expected"),
    [
        ({"a": [8000] * 50, "b": [8000] * 48 + [4000] * 2}, 7500),
        ({"a": [8000] * 50, "b": [7250] * 50}, 7000),
        ({"a": [8000] * 97, "b": [4000] * 3}, None),
        ({"a": [8000] * 45 + [4000] * 5, "b": [8000] * 45 + [4000] * 5}, None),
    ],
)
def test_a_corpus_gets_the_band_that_every_label_has(accents, monkeypatch, widths, expected):
    monkeypatch.setattr(Bandwidth, "compute", lambda _, speech, __: speech.seconds)
    speech = [
        Speech.of_recording(replace(accents.recordings[0], label=label, seconds=width))
        for label, group in widths.items()
        for width in group
    ]
    assert shared_band(speech, Scheduler()) == expected


@pytest.mark.parametrize(
    "setting",
    ["front_end.high_hz = 3800", "front_end.telephone = true", "encoder.high_hz = 3000"],
)
def test_a_band_that_the_recipe_chose_is_kept(setting):
    system = parse_recipe(f"systems = ['embedding']\n{setting}", "own").systems["embedding"]
    assert system.widened(7500) is system
    assert SYSTEMS["embedding"].widened(7500).encoder.high_hz == 7500


@pytest.mark.pretrained
def test_a_label_is_not_learned_from_the_few_recordings_that_lack_the_band(
    accents, cached_runtime, tmp_path
):
    """One recording is narrow. Whichever label it has, narrow speech must get the same scores."""
    odd, *others = [r for r in accents.recordings if r.label in accents.labels[:2]]
    narrow = resample(load_audio(odd), 8000)
    soundfile.write(path := tmp_path / "narrow.wav", narrow.samples, narrow.rate)
    odd = replace(odd, path=path, speaker="odd", digest=digest(decode(path)))
    text = f"systems = ['embedding']\nencoder.model = '{TINY}'\nprotocol.inner_folds = 2"
    scores = []
    for label in accents.labels[:2]:
        corpus = replace(accents, recordings=(replace(odd, label=label), *others))
        model = train(corpus, parse_recipe(text, "own"), seed=0, runtime=cached_runtime)
        assert "was trained on 1 narrower one" in model.about["notes"][0]
        scores.append(model.scorers["embedding"].score([Speech.of_audio(narrow)], Scheduler()))
    np.testing.assert_allclose(*scores, atol=1e-5)
    as_recorded, by_telephone = (
        model.classify(resample(load_audio(others[0]), rate), runtime=cached_runtime)
        for rate in (44_100, 8000)
    )
    assert as_recorded.label == by_telephone.label == others[0].label
    assert "narrow band" in by_telephone.flags and "narrow band" not in as_recorded.flags
