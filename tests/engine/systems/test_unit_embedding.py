"""Encodings are simulated, so that what sets the labels apart is known."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from engine.analysis.bandwidth import Bandwidth
from engine.analysis.encoders.encoder import EncodedFrames, EncoderSettings, Encoding
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import whitening
from engine.corpus.recording import Recording
from engine.phonetics.tiers import Tier
from engine.systems.neural.embedding import Embedding
from engine.systems.neural.pooled import PooledFrames
from engine.systems.neural.stretches import telling_stretches
from engine.systems.neural.unit_embedding import UnitEmbedding
from engine.systems.training_set import Pool, TrainingSet

WIDTH, SOUNDS, RUN = 40, 12, 15
RNG = np.random.default_rng(0)
CENTRES, ACCENT, TOPIC = 3 * RNG.normal(size=(SOUNDS, WIDTH)), *RNG.normal(size=(2, WIDTH))


@dataclass
class Simulation:
    """Each speaker says every sound for 0.6 s, in their own order and their own voice."""

    monkeypatch: pytest.MonkeyPatch

    def __post_init__(self):
        self.frames, self.sounds, self.scheduler = {}, {}, Scheduler()
        patch = self.monkeypatch.setattr
        patch(EncoderSettings, "pinned", lambda *_: "simulated")
        patch(Bandwidth, "compute", lambda *_: 4000.0)
        patch(PooledFrames, "frames", lambda _, speech, __: self.frames[speech.digest])
        patch(EncodedFrames, "compute", lambda _, speech, __: self.encoding(speech))

    def encoding(self, speech):
        return Encoding(self.frames[speech.digest], np.arange(SOUNDS * RUN))

    def speak(self, count, change):
        """`change` gives what a speaker of label 0 or 1 adds to the frames of these sounds."""
        speech = []
        for number in range(len(self.frames), len(self.frames) + count):
            rng, name = np.random.default_rng(number), f"{number:064}"
            self.sounds[name] = sounds = np.repeat(rng.permutation(SOUNDS), RUN)
            frames = CENTRES[sounds] + rng.normal(size=(len(sounds), WIDTH))
            self.frames[name] = (frames + change(number % 2, sounds, rng)).astype(np.float32)
            facts = {"speaker": name, "label": "ab"[number % 2], "digest": name, "seconds": 7.2}
            speech.append(Speech.of_recording(Recording(id=name, path=Path(name), **facts)))
        return speech

    def fit(self, system, speech):
        pool = Pool(speech, self.scheduler)
        return system.fit(TrainingSet(speech=speech, labels=("a", "b"), pool=pool))

    def accuracy(self, scorer, speech):
        answers = scorer.score(speech, self.scheduler).argmax(axis=1)
        return np.mean(answers == np.arange(len(speech)) % 2)


@pytest.fixture
def simulation(monkeypatch):
    return Simulation(monkeypatch)


def one_vowel(strength):
    def change(label, sounds, rng):
        voice = rng.normal(size=WIDTH)
        return voice + strength * label * np.outer(sounds == 0, ACCENT)

    return change


def test_a_shift_in_one_sound_is_found_and_pointed_to_where_pooling_misses_it(simulation):
    train, test = (simulation.speak(40, one_vowel(0.4)) for _ in range(2))
    scorer = simulation.fit(UnitEmbedding(units=24), train)
    assert simulation.accuracy(scorer, test) > 0.95
    assert simulation.accuracy(simulation.fit(Embedding(), train), test) < 0.8
    for speech in test[:6]:
        explanation = scorer.explain(speech, simulation.scheduler)
        middle = explanation["stretches"][0]["start"] + 0.3
        assert explanation["resembles"] == speech.recording.label
        assert simulation.sounds[speech.digest][round(middle / 0.04)] == 0


def test_emphasis_finds_a_shift_that_the_other_sounds_would_hide(simulation):
    train, test = simulation.speak(60, one_vowel(0.13)), simulation.speak(300, one_vowel(0.13))
    plain, emphasised = (
        simulation.accuracy(simulation.fit(UnitEmbedding(units=24, emphasis=power), train), test)
        for power in (0, 2)
    )
    assert emphasised > plain + 0.03


def test_the_supervector_is_the_methods_and_its_frames_terms_add_up_to_the_score(simulation):
    scorer = simulation.fit(UnitEmbedding(units=8), simulation.speak(10, one_vowel(1)))
    (speech,), units = simulation.speak(1, one_vowel(1)), scorer.units
    encoding = simulation.encoding(speech)
    frames = encoding.frames - encoding.frames.mean(axis=0, dtype=float)
    points = frames @ units.projection
    cosines = points @ units.mixture.means.T / np.linalg.norm(points, axis=1, keepdims=True)
    expected = [
        weights @ (frames - mean) / (weights.sum() + 1) @ units.whitening
        for weights, mean in zip(softmax(20 * cosines, axis=1).T, units.means, strict=True)
    ]
    np.testing.assert_allclose(units.supervector(encoding), expected, atol=1e-4)
    terms = units.terms(encoding, scorer.linear.weights[:, 1])
    score = scorer.score([speech], simulation.scheduler)[0, 1]
    assert terms.sum() + scorer.linear.offsets[1] == pytest.approx(score, abs=1e-3)


def test_speech_with_no_frames_gets_no_score_and_spoils_no_other(simulation):
    train = simulation.speak(12, one_vowel(1))
    simulation.frames[train[0].digest] = np.empty((0, WIDTH), np.float32)
    scorer = simulation.fit(UnitEmbedding(units=8), train)
    scores = scorer.score(train, simulation.scheduler)
    assert np.isnan(scores[0]).all() and np.isfinite(scores[1:]).all()
    assert scorer.explain(train[0], simulation.scheduler) == {}


def test_compensation_keeps_pooling_right_when_the_words_change(simulation):
    def saying(topic):
        def change(label, sounds, rng):
            words = rng.normal(topic, 2, SOUNDS)[sounds]
            words += topic - words.mean()  # So only excerpts show that words matter.
            return np.outer(words, TOPIC) + label * 0.15 * (ACCENT + 2 * TOPIC)

        return change

    train, test = simulation.speak(40, saying(0)), simulation.speak(40, saying(0.4))
    plain = Embedding(penalty=0.5)
    assert simulation.accuracy(simulation.fit(plain, train), test) < 0.7
    assert simulation.accuracy(simulation.fit(replace(plain, compensate=True), train), test) > 0.9


def test_whitening_inverts_the_shrunk_covariance():
    rows = RNG.normal(size=(500, 6)) @ RNG.normal(size=(6, 6))
    covariance = rows.T @ rows / 500
    matrix = whitening(rows)
    shrunk = covariance + 0.5 * np.diag(covariance.diagonal())
    np.testing.assert_allclose(matrix @ matrix.T, np.linalg.inv(shrunk), atol=1e-4)


@given(st.integers(0, 999), st.integers(1, 200))
def test_stretches_are_in_the_speech_apart_and_strongest_first(seed, frames):
    support = np.random.default_rng(seed).normal(size=frames)
    stretches = telling_stretches(support, Tier(), frames * 0.04)
    weights = [stretch["weight"] for stretch in stretches]
    assert weights == sorted(weights, reverse=True) and sum(weights) < 1.001
    times = [
        time for s in sorted(stretches, key=lambda s: s["start"]) for time in (s["start"], s["end"])
    ]
    assert times == sorted(times) and all(0 <= time <= frames * 0.04 + 0.005 for time in times)


def test_a_stretch_is_named_by_the_words_in_it():
    words = Tier.of([(0, 1.05, "please"), (1.05, 1.2, "call"), (1.2, 2.4, "stella")])
    support = np.r_[np.zeros(25), np.ones(15), np.zeros(20)]
    assert telling_stretches(support, words, 2.4) == [
        {"start": 1.0, "end": 1.6, "weight": 1.0, "words": "call stella"}
    ]
