"""Formants against a known truth, and against Praat on real speech."""

import numpy as np
import pandas as pd
import parselmouth
import pytest

from engine.analysis.phones.alignment import Aligner
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.analysis.vowel_formants import VowelFormants
from engine.core.audio import Audio
from engine.corpus.check import load_corpus
from engine.experiments.vowel_space import vowel_charts
from engine.experiments.vowel_tokens import measure_speakers, tokens_of
from engine.frontend.channel import band_limit
from engine.phonetics.tiers import Alignment, Tier
from engine.phonetics.vowels import chart_vowels
from tests.voiced_vowels import FORMANTS, spoken

PRAAT_AT_8_KHZ = {"female": (3.5, 3850), "male": (4, 4000)}
"""Praat's advice, of five formants below 5,500 or 5,000 Hz, cut to the band."""


def measured(audio, alignment):
    vowels = chart_vowels(alignment)
    formants = Scheduler().get(VowelFormants(tuple(vowels)), Speech.of_audio(audio))
    return None if formants is None else tokens_of(vowels, formants)


@pytest.mark.parametrize(
    ("scale", "pitch", "rate"),
    [
        (0.92, 90, 8000),
        (1.0, 120, 8000),
        (1.17, 210, 8000),
        (1.0, 120, 44_100),
        (1.17, 210, 16_000),
        (1.35, 260, 16_000),
    ],
)
def test_known_formants_are_found_in_a_tract_of_any_size(scale, pitch, rate):
    tokens = measured(*spoken(scale=scale, pitch=pitch, rate=rate))
    errors = abs(
        np.array([t.nucleus - np.log(FORMANTS[t.vowel][:2]) for t in tokens]) - np.log(scale)
    )
    assert len(tokens) == 12
    assert np.median(errors) < 0.03 and errors[:, 0].max() < 0.15 and errors[:, 1].max() < 0.06


def test_a_diphthong_is_measured_at_both_ends():
    audio, _ = spoken({name: FORMANTS[name] for name in "ɑi"}, repeats=1)
    joined = Audio(np.delete(audio.samples, slice(4800, 7200)), audio.rate)
    (token,) = measured(joined, Alignment(phones=Tier.of([(0.15, 0.45, "AY")])))
    assert np.exp(token.nucleus) == pytest.approx(FORMANTS["ɑ"][:2], rel=0.08)
    assert np.exp(token.glide) == pytest.approx(FORMANTS["i"][:2], rel=0.08)


@pytest.mark.parametrize("noise", [0, 0.003])
@pytest.mark.parametrize("top", [400, 2000])
def test_a_band_without_room_for_f2_is_refused_even_when_noise_fills_it(top, noise):
    audio, alignment = spoken()
    samples = band_limit(audio, 0, top).samples
    samples += np.random.default_rng(0).normal(0, noise, len(samples))
    assert measured(Audio(samples, audio.rate), alignment) is None


def test_whispers_and_silence_give_no_formants():
    audio, alignment = spoken()
    hiss = np.random.default_rng(0).normal(size=len(audio.samples)) * (abs(audio.samples) > 1e-3)
    assert measured(Audio(hiss.astype(np.float32), audio.rate), alignment) == []
    assert measured(Audio(audio.samples * 0, audio.rate), alignment) is None


@pytest.fixture(scope="module")
def readers(shared, cached_runtime, tmp_path_factory):
    """Three women and three men: half from England, and half from the USA."""
    folder = shared / "corpora/speech-accent-archive"
    rows = pd.read_csv(folder / "regions.csv")
    groups = rows.assign(path=str(folder) + "/" + rows.path).groupby(["label", "sex"])
    counts = {("england", "female"): 2, ("england", "male"): 1}
    counts |= {("usa", "female"): 1, ("usa", "male"): 2}
    manifest = tmp_path_factory.mktemp("readers") / "manifest.csv"
    pd.concat(groups.get_group(key)[:n] for key, n in counts.items()).to_csv(manifest, index=False)
    speech = list(map(Speech.of_recording, load_corpus(manifest, training=False).recordings))
    scheduler = Scheduler(cached_runtime)
    return dict(zip(speech, scheduler.map(Aligner(), speech), strict=True)), scheduler


@pytest.mark.parametrize("sex", PRAAT_AT_8_KHZ)
def test_formants_agree_with_praats(readers, sex):
    alignments, scheduler = readers
    ours, praats = [], []
    for speech in (item for item in alignments if item.recording.sex == sex):
        vowels = [v._replace(word=k) for k, v in enumerate(chart_vowels(alignments[speech]))]
        wanted = VowelFormants(tuple(vowels))
        sound = parselmouth.Sound(scheduler.audio(speech, 8000).samples.astype(float), 8000)
        track = sound.to_formant_burg(0.01, *PRAAT_AT_8_KHZ[sex])
        for token in tokens_of(vowels, scheduler.get(wanted, speech)):
            ours.append(np.exp(token.nucleus))
            praats.append([track.get_value_at_time(k, wanted.times[token.word, 0]) for k in (1, 2)])
    differences = abs(np.array(ours) - praats)
    assert len(ours) > 100
    assert (np.nanmedian(differences, axis=0) < (15, 40)).all()
    assert ((differences < 0.1 * np.array(praats)).mean(axis=0) > 0.88).all()


def test_lot_and_thought_are_higher_in_england_than_in_the_usa(readers):
    alignments, scheduler = readers
    charts = vowel_charts(measure_speakers(list(alignments), alignments, scheduler))
    england, usa = ({v.vowel: v.f1.mean for v in chart.vowels} for chart in charts.values())
    assert england["ɑ"] < usa["ɑ"] - 30 and england["ɔ"] < usa["ɔ"] - 60
