"""What is said of a label rests on most of its speakers."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from engine.analysis.speech import Speech
from engine.corpus.recording import Recording
from engine.experiments.tested import Explainer
from engine.systems.corpus_checks import supported
from engine.systems.neural.aligned_embedding import WordEvidence
from engine.systems.phonetic.accdist import _shared_pairs
from engine.systems.phonetic.vowel_evidence import VowelEvidence


@pytest.fixture
def speech():
    """Twenty speakers of a, then twenty of b."""
    recordings = (
        Recording(id="", path=Path(), speaker=f"s{n}", label="ab"[n // 20], digest="", seconds=1)
        for n in range(40)
    )
    return [Speech.of_recording(recording) for recording in recordings]


@pytest.fixture
def distances():
    """Of three pairs. The first differs hugely, but only 4 speakers of a have it."""
    distances = np.random.default_rng(0).normal(size=(40, 3))
    distances[:20] += [9, 1, 0]
    distances[4:20, 0] = distances[:3, 1] = np.nan
    return distances


def test_a_pronunciation_that_few_used_explains_nothing(speech, distances):
    tables = SimpleNamespace(
        examples=[("AA", "bath"), ("AE", "cat"), ("IY", "see")],
        of=lambda own, scheduler: distances[[speech.index(one) for one in own]],
    )
    found = Explainer(("a", "b"), speech, {"vowel_pairs": VowelEvidence(tables)}).to_json(None)
    for label in "ab":
        assert ["bath", "cat"] not in [pair["words"] for pair in found[label]["vowel_pairs"]]
    first, (own, others) = found["a"]["vowel_pairs"][0], (distances[3:20, 1], distances[20:, 1])
    pooled = np.sqrt((16 * own.var(ddof=1) + 19 * others.var(ddof=1)) / 35)
    assert first["effect"] == round((own.mean() - others.mean()) / pooled, 2)
    assert (first["speakers"], first["other_speakers"], found["a"]["speakers"]) == (17, 20, 20)


def test_a_model_explains_only_by_pairs_that_the_label_shares(speech, distances):
    assert _shared_pairs(distances, speech, "ab").tolist() == [[False, True, True], [True] * 3]


def test_a_word_that_few_said_is_not_listed_and_takes_nothing_from_the_shares(speech):
    first = WordEvidence([(speech[0].recording, {"rare": 3.0, "store": 1.0})])
    later = WordEvidence([(item.recording, {"store": 0.0}) for item in speech[1:12]])
    explainer = Explainer(("a", "b"), speech, {"words": first.merged(later)})
    words = explainer.to_json(None)["a"]["words"]
    assert words == [{"word": "store", "weight": 0.25, "speakers": 12}]


@pytest.mark.parametrize(("everyone", "least"), [(3, 3), (4, 4), (8, 5), (48, 24)])
def test_the_least_support(everyone, least):
    assert supported(least, everyone) and not supported(least - 1, everyone)
