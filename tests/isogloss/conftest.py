import pandas as pd
import pytest

import isogloss
from tests.isogloss.material import RECIPE, write_corpus


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def corpus(manifest):
    return isogloss.load_corpus(manifest)


@pytest.fixture(scope="session")
def results(corpus):
    return isogloss.evaluate(corpus, RECIPE, seed=3)


@pytest.fixture(scope="session")
def model(corpus):
    return isogloss.train(corpus, RECIPE)


@pytest.fixture
def frame(manifest, monkeypatch):
    monkeypatch.chdir(manifest.parent)
    return pd.read_csv(manifest)
