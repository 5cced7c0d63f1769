from dataclasses import replace
from pathlib import Path

import pytest

from engine.compute.device import cpu
from engine.compute.runtime import Runtime
from engine.corpus.check import load_corpus

DEMO = Path(__file__).resolve().parents[2] / "app/workflows/demo/corpus/manifest.csv"


@pytest.fixture(scope="session")
def accents():
    """Three synthetic accents that are easy to tell apart, each read by ten voices."""
    corpus = load_corpus(DEMO)
    kept = tuple(r for r in corpus.recordings if r.label in corpus.labels[:3])
    return replace(corpus, recordings=kept)


@pytest.fixture(scope="session")
def cached_runtime(tmp_path_factory):
    return Runtime(cpu(), tmp_path_factory.mktemp("cache"))
