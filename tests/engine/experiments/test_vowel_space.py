"""Normalising and averaging vowels, and the charts that an experiment gives."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine.analysis import vowel_formants
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.corpus.check import load_corpus
from engine.experiments.experiment import evaluate
from engine.experiments.vowel_space import vowel_charts
from engine.experiments.vowel_tokens import SpeakerVowels, Token, measure_speakers
from engine.formats.annotations.textgrid import write_textgrid
from engine.frontend.channel import band_limit
from engine.training.recipe import parse_recipe
from tests.sounds import write_manifest
from tests.voiced_vowels import FORMANTS, spoken

FRONTED = FORMANTS | {"u": (340, 1500, 2300)}
NO_GLIDE = np.full(2, np.nan)


def speaker(label, formants=FORMANTS, scale=1.0, vowels="ieæɑou" * 2, word="word"):
    tokens = [Token(v, word, np.log(formants[v][:2]) + np.log(scale), NO_GLIDE) for v in vowels]
    return SpeakerVowels(label, tokens)


def means(chart):
    return {vowel.vowel: np.array([vowel.f1.mean, vowel.f2.mean]) for vowel in chart.vowels}


def test_neither_a_tracts_size_nor_the_vowels_that_were_said_move_a_chart():
    """The first label's speakers are smaller, and some of each said only front or back vowels."""
    said = ["ieæɑou" * 2, "ieæ" * 3, "ɑou" * 3, "i" * 20 + "eæɑou", "ieæɑou" * 2, "iæɑu" * 2]
    speakers = [
        speaker(label, scale=size * (1 + k / 30), vowels=vowels)
        for label, size in [("a", 1.2), ("b", 0.9)]
        for k, vowels in enumerate(said * 2)
    ]
    average = stats.gmean([1.2, 0.9]) * stats.gmean(1 + np.arange(12) / 30)
    for chart in vowel_charts(speakers).values():
        assert len(chart.vowels) == 6
        for vowel in chart.vowels:
            expected = average * np.array(FORMANTS[vowel.vowel][:2])
            assert means(chart)[vowel.vowel] == pytest.approx(expected, abs=0.1)
            assert vowel.f1.deviation == vowel.f2.deviation == 0


def test_means_are_over_speakers_and_what_is_left_out_is_counted():
    def with_i(f2):
        """The lowered /e/ keeps the speaker's scale as it was."""
        return FORMANTS | {"i": (300, f2), "e": (430, 2000 * 2250 / f2), "y": (300, 1800)}

    f2s = [2150, 2200, 2250, 2300, 2400]
    speakers = [speaker("a", with_i(f2), word=f"word{f2 // 2300}") for f2 in f2s[:-1]]
    speakers.append(speaker("a", with_i(f2s[-1]), vowels="iiiiiieæɑouy", word="private"))
    speakers[0].tokens.append(Token("i", "word", np.log([300, 900]), NO_GLIDE))
    speakers += [speaker("a", vowels="ieæ"), speaker("a", vowels="ie" * 9)]
    chart = vowel_charts([*speakers, SpeakerVowels("a", [], narrow=True)])["a"]
    (i,) = (vowel for vowel in chart.vowels if vowel.vowel == "i")
    assert (i.f2.mean, i.speakers, i.tokens, i.words) == (np.mean(f2s), 5, 14, ["word0"])
    assert i.f2.interval == pytest.approx(stats.ttest_1samp(f2s, 0).confidence_interval(), abs=0.1)
    assert (chart.speakers, chart.sparse_speakers, chart.narrow_speakers) == (5, 2, 1)
    assert (chart.outliers, chart.rare_vowels) == (1, ["y"])


def test_a_label_may_lose_its_only_speaker_with_the_outliers():
    lone = speaker("a", vowels="iiieeææ")
    lone.tokens.append(Token("i", "word", np.log([300, 900]), NO_GLIDE))
    assert vowel_charts([lone, speaker("b")])["a"].sparse_speakers == 1


@given(st.integers(0, 10**6))
def test_any_tokens_give_a_chart_that_accounts_for_every_speaker(seed):
    rng = np.random.default_rng(seed)

    def token(label):
        nucleus, glide = np.log(rng.uniform((180, 500), (1300, 3600), (2, 2)))
        vowel = rng.choice(list({"a": "aeio", "b": "aeu", "c": "xyz"}[label]))
        return Token(str(vowel), "", nucleus, glide if rng.random() < 0.6 else NO_GLIDE)

    labels = rng.choice(list("abc"), rng.integers(1, 15)).tolist()
    speakers = [SpeakerVowels(x, [token(x) for _ in range(rng.integers(20))]) for x in labels]
    charts = vowel_charts(speakers)
    assert charts.keys() == set(labels)
    for label, chart in charts.items():
        assert chart.speakers + chart.sparse_speakers == labels.count(label)
        assert all(3 <= vowel.speakers <= chart.speakers for vowel in chart.vowels)


def test_an_experiment_charts_the_users_own_alignments(tmp_path, cached_runtime, monkeypatch):
    """Those who front /u/ have shorter tracts and 8 kHz files. The third label was low-passed."""
    rows = [["path", "speaker", "label", "alignment"]]
    voices = {
        "back": (FORMANTS, 0.95, 100, 16_000),
        "front": (FRONTED, 1.12, 170, 8000),
        "muffled": (FORMANTS, 1.0, 120, 8000),
    }
    for label, (formants, scale, pitch, rate) in voices.items():
        for k in range(6):
            audio, alignment = spoken(
                formants, scale=scale + k / 80, pitch=pitch, rate=rate, seed=k
            )
            audio = band_limit(audio, 0, 1500 if label == "muffled" else rate)
            soundfile.write(tmp_path / f"{label}{k}.wav", audio.samples, rate)
            write_textgrid(tmp_path / f"{label}{k}.TextGrid", alignment, audio.seconds)
            rows.append([f"{label}{k}.wav", f"{label}{k}", label, f"{label}{k}.TextGrid"])
    corpus = load_corpus(write_manifest(tmp_path, rows))
    recipe = parse_recipe(
        'systems = ["accdist-corr"]\nprotocol = {folds = 3, inner_folds = 2, control = false}',
        "test",
    )
    results, _ = evaluate(corpus, recipe, seed=0, runtime=cached_runtime)
    back, front, muffled = (results.explanations[label].vowel_chart for label in voices)
    ratios = {vowel: means(front)[vowel] / means(back)[vowel] for vowel in FORMANTS}
    f1, f2 = np.transpose([ratios[vowel] for vowel in "ieæɑo"])
    assert f1 == pytest.approx(1, abs=0.05) and f2 == pytest.approx(1, abs=0.03)
    assert ratios["u"][1] == pytest.approx(1500 / 950, rel=0.04)
    assert (muffled.vowels, muffled.narrow_speakers) == ([], 6)

    monkeypatch.setattr(vowel_formants, "measure_formants", None)
    (tmp_path / "back0.wav").unlink()
    speech = list(map(Speech.of_recording, corpus.recordings[:2]))
    alignments = dict.fromkeys(speech, alignment)
    cached = measure_speakers(speech, alignments, Scheduler(cached_runtime))
    assert [len(one.tokens) for one in cached] == [12, 12]
    assert measure_speakers(speech[:1], alignments, Scheduler())[0].tokens == []
