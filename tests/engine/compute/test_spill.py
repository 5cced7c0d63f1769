import gc

import numpy as np
import pytest

from engine.compute import spill
from engine.compute.device import ONE_CORE
from engine.compute.spill import LazySequence, SpillCache
from engine.gmm import em
from engine.gmm.shards import Shards


@pytest.fixture
def room(monkeypatch):
    def leave(count):
        gc.collect()
        used = sum(cache._bytes for cache in spill._caches)
        monkeypatch.setattr(spill, "MEMORY_BYTES", used + count)

    return leave


def test_what_memory_cannot_hold_comes_back_from_a_file_with_no_name(room, tmp_path):
    room(250)
    cache, values = SpillCache(tmp_path), [np.full(100, k, np.uint8) for k in range(6)]
    for key, value in enumerate(values):
        cache.put(key, value)
    assert [cache[key] is value for key, value in enumerate(values)] == [True] * 2 + [False] * 4
    np.testing.assert_array_equal(
        list(LazySequence(cache.__getitem__, range(6))[::-2]), values[::-2]
    )
    assert not list(tmp_path.iterdir())


def test_without_a_folder_nothing_touches_the_disk(room):
    room(0)
    cache, value = SpillCache(None), np.ones(100)
    cache.put(0, value)
    assert cache[0] is value


def test_shards_on_disk_are_loaded_once_and_train_as_one_array_does(room, tmp_path):
    room(0)
    rng, loads = np.random.default_rng(0), []
    frames = (rng.normal(size=(3000, 2)) + 6 * rng.integers(2, size=(3000, 2))).astype(np.float32)
    parts = np.split(frames, [7, 7, 1200])
    loaders = [(lambda _, part=part: loads.append(1) or part, len(part)) for part in parts]
    shards = Shards.of(loaders, ONE_CORE, tmp_path)
    rows = np.array([0, 6, 7, 7, 1199, 1200, 2999])
    np.testing.assert_array_equal(shards.subset(rows).gather(), frames[rows])

    options = {"initialisation": "k-means", "iterations": 3, "device": ONE_CORE}
    ours, theirs = (
        em.train(source, 4, rng=np.random.default_rng(0), **options) for source in (shards, frames)
    )
    np.testing.assert_allclose(ours.means, theirs.means, atol=1e-3)
    assert len(loads) == len(parts)
