from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.errors import IsoglossError
from engine.corpus.folds import assign_folds
from engine.corpus.manifest import read_manifest
from engine.corpus.recording import Recording


def recording(speaker, label, sex=None):
    return Recording(
        id="", path=Path(), speaker=f"s{speaker}", label=label, sex=sex, digest="", seconds=1
    )


def spread(folds, recordings, count):
    """How many more of these recordings' speakers the fullest fold has than the emptiest."""
    counts = Counter(folds[speaker] for speaker in {r.speaker for r in recordings})
    return max(counts.values()) - min(counts[fold] for fold in range(count))


people = st.lists(
    st.tuples(st.sampled_from("abcd"), st.sampled_from(["female", "male"]), st.integers(1, 4)),
    min_size=5,
    max_size=60,
)


@given(people, st.integers(2, 5), st.integers(0, 99), st.randoms())
def test_folds_are_even_and_ignore_row_order(people, count, seed, random):
    rows = [recording(i, label, sex) for i, (label, sex, n) in enumerate(people) for _ in range(n)]
    folds = assign_folds(rows, count, seed)
    assert spread(folds, rows, count) <= 1
    for row in rows:
        assert spread(folds, [r for r in rows if r.label == row.label], count) <= 1
        alike = [r for r in rows if (r.label, r.sex) == (row.label, row.sex)]
        assert spread(folds, alike, count) <= 1
        assert spread(folds, [r for r in rows if r.sex == row.sex], count) <= 2
    random.shuffle(rows)
    assert assign_folds(rows, count, seed) == folds


@given(st.lists(st.sets(st.sampled_from("abcde"), min_size=1), min_size=3, max_size=20))
def test_training_never_lacks_a_label_when_speakers_have_several(label_sets):
    rows = [recording(i, label) for i, labels in enumerate(label_sets) for label in labels]
    folds = assign_folds(rows, 3, 0)
    for label in "abcde":
        own = [folds[r.speaker] for r in rows if r.label == label]
        assert len(own) < 3 or len(set(own)) >= 2


def test_seeds_give_different_partitions():
    rows = [recording(i, "ab"[i % 2]) for i in range(30)]
    folds = [assign_folds(rows, 3, seed) for seed in range(5)]
    assert len({frozenset(s for s in f if f[s] == f["s0"]) for f in folds}) == 5


def test_real_folds_hold_about_as_many_recordings_of_each_label(shared):
    rows = [
        e.recording for e in read_manifest(shared / "corpora/common-voice/languages.csv").entries
    ]
    folds = assign_folds(rows, 3, 0)
    counts = Counter((r.label, folds[r.speaker]) for r in rows)
    assert len(counts) == 36
    assert all(25 <= count <= 42 for count in counts.values())


def test_more_folds_than_speakers():
    with pytest.raises(IsoglossError, match="2 speakers cannot be put into 3 folds"):
        assign_folds([recording(0, "a"), recording(1, "b")], 3, 0)
