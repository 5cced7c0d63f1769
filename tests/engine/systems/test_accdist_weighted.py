"""The steps of `accdist-weighted`, each against a known truth."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.feature_selection import f_classif

from engine.compute.device import ONE_CORE
from engine.frontend.settings import FrontEnd
from engine.phonetics.units import Unit
from engine.systems.phonetic import accdist_weighted
from engine.systems.phonetic.accdist_weighted import (
    AccdistWeighted,
    nuisance_directions,
    pair_weights,
)
from engine.systems.phonetic.compensated_tables import WhitenedUnitCepstra

UNITS = 20
TRUTH = np.arange(300) % 3


def tables_with_one_telling_unit(rng):
    """Only the first unit's distances depend on the label."""
    tables = rng.normal(size=(len(TRUTH), UNITS * (UNITS - 1) // 2))
    tables[:, : UNITS - 1] += 0.4 * rng.normal(size=(3, UNITS - 1))[TRUTH]
    return tables.astype(np.float32)


def test_weights_follow_the_f_ratio_and_find_the_unit_that_differs(monkeypatch):
    monkeypatch.setattr(accdist_weighted, "_VARIANCE_FLOOR", 0)
    tables = tables_with_one_telling_unit(np.random.default_rng(0))
    weights, ratios = pair_weights(tables, TRUTH, 3), f_classif(tables.astype(float), TRUTH)[0]
    of_unit = squareform(ratios).mean(axis=1)
    expected = squareform(np.sqrt(ratios)) * np.outer(of_unit, of_unit)
    assert squareform(weights) == pytest.approx(expected, rel=1e-3, abs=1e-4)
    assert weights[: UNITS - 1].mean() > 10 * weights[UNITS - 1 :].mean()


def test_a_planted_session_direction_is_found_and_no_longer_moves_the_scores():
    rng = np.random.default_rng(0)
    tables = tables_with_one_telling_unit(rng)
    session = np.linalg.qr(rng.normal(size=(tables.shape[1], 1)))[0].T.astype(np.float32)
    tables += 30 * rng.normal(size=(len(TRUTH), 1)).astype(np.float32) * session
    assert abs(nuisance_directions(tables, TRUTH, 3, 1) @ session.T) > 0.99

    system = AccdistWeighted(weighted=False, eigenchannels=1)
    linear = system._linear(tables.copy(), TRUTH, 3, ONE_CORE)
    found = nuisance_directions(tables, TRUTH, 3, 1)
    assert found @ linear.weights == pytest.approx(0, abs=1e-5)


def test_weighting_helps_where_most_pairs_are_noise():
    tables = tables_with_one_telling_unit(np.random.default_rng(1))
    accuracies = []
    for weighted in (False, True):
        system = AccdistWeighted(weighted=weighted, eigenchannels=0)
        linear = system._linear(tables[:90].copy(), TRUTH[:90], 3, ONE_CORE)
        accuracies.append(np.mean(linear.score(tables[90:]).argmax(axis=1) == TRUTH[90:]))
    assert accuracies[1] > accuracies[0] + 0.05


@pytest.mark.parametrize("seed", range(3))
def test_whitening_undoes_most_of_a_linear_change_of_voice(seed):
    rng = np.random.default_rng(seed)
    phones = [Unit(f"word {n}", n, n + 1, "AA", "word") for n in range(300)]
    cepstra, seconds = rng.normal(size=(300, 8)), rng.uniform(0.05, 0.2, 300)
    other_voice = cepstra @ (np.eye(8) + 0.2 * rng.normal(size=(8, 8))) + rng.normal(size=8)

    def disagreement(standardise):
        measurer = WhitenedUnitCepstra(None, FrontEnd(), "word", False, standardise)
        voices = (measurer._measured(phones, c, seconds).vectors for c in (cepstra, other_voice))
        first, second = (pdist([v[unit.name] for unit in phones], "cosine") for v in voices)
        return np.abs(first - second).mean()

    assert disagreement(True) < disagreement(False) / 3
