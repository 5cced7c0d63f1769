"""Encodings are simulated, so that the true string of sounds is known."""

import numpy as np
import pytest

from engine.analysis.encoders.encoder import Encoding
from engine.systems.neural.unit_ngrams import PrlmUnits
from tests.engine.systems.test_unit_embedding import CENTRES, RUN, SOUNDS, Simulation


@pytest.fixture
def simulation(monkeypatch):
    return Simulation(monkeypatch)


def in_order(label, sounds, rng):
    """Everyone says each sound once. One label has them in rising order, and the other falling."""
    rising = np.roll(np.sort(sounds), RUN * rng.integers(SOUNDS))
    return CENTRES[rising[::-1] if label else rising] - CENTRES[sounds] + rng.normal(size=40)


def test_bigrams_find_the_order_of_sounds_which_unigrams_cannot(simulation):
    train, test = simulation.speak(20, in_order), simulation.speak(60, in_order)
    unigrams, bigrams = (simulation.fit(PrlmUnits(order=n, units=SOUNDS), train) for n in (1, 2))
    assert simulation.accuracy(unigrams, test) < 0.7
    assert simulation.accuracy(bigrams, test) == 1


def test_a_run_is_one_token_and_a_pause_is_another(simulation):
    speech = simulation.speak(8, in_order)
    tokeniser = simulation.fit(PrlmUnits(units=SOUNDS), speech).tokeniser
    frames = CENTRES[[0, 0, 0, 1, 1, 1, 1, 0]].astype(np.float32)
    simulation.encoding = lambda _: Encoding(frames, np.array([0, 1, 2, 3, 4, 20, 21, 22]))
    tier = tokeniser.tier(speech[0], simulation.scheduler)
    assert tier.spans == pytest.approx(np.array([(0, 3), (3, 5), (20, 22), (22, 23)]) * 0.04)
    a, b = tier.labels[:2]
    assert a != b and tokeniser.compute(speech[0], simulation.scheduler) == [a, b, " ", b, a]
    simulation.encoding = lambda _: Encoding(frames[:1], np.array([0]))
    assert tokeniser.compute(speech[0], simulation.scheduler) == []
