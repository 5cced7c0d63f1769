from dataclasses import replace

import numpy as np
import pytest

from benchmarks.interval_coverage import Setting, simulate
from engine.comparison.evidence import Score, SystemScores
from tests.app.comparison.scripted import store_study
from tests.app.studies.fixtures import arrive, truth

__all__ = ["arrive", "truth"]


@pytest.fixture(scope="session")
def evidence():
    """12 listeners × 10 clips of 3 labels. The system `stubborn` always gives the first."""
    made = simulate(Setting(3, 30, 12, 10, core=2, skill=1), np.random.default_rng(0))
    stubborn = SystemScores(dict.fromkeys(made.clips, Score(made.labels[0], [0.8, 0.1, 0.1])), True)
    return replace(
        made, systems={"fused": made.systems["machine"], "stubborn": stubborn}, machine="fused"
    )


@pytest.fixture
def answered(db, evidence):
    return store_study(db, evidence)
