"""The space of accents: what places a speaker, who their neighbours are, and what a model keeps."""

import base64
import csv
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from engine.core.fingerprints import as_hex, fingerprints
from engine.corpus.check import load_corpus
from engine.corpus.recording import Recording
from engine.corpus.samples import load_audio
from engine.experiments.experiment import evaluate
from engine.experiments.map_results import SpeakerMap
from engine.experiments.speaker_map import speaker_map
from engine.reports.classification import classification_text
from engine.reports.experiment.report import report_body
from engine.training import partitions
from engine.training.accent_space import AccentSpace
from engine.training.model import Model
from engine.training.model_map import speaker_names
from engine.training.recipe import parse_recipe
from engine.training.trainer import train

SMALL = """
systems = ["gmm-svm"]
background.components = 16
protocol = {folds = 3, inner_folds = 3, control = false}
"""


def recordings_of(speakers, labels):
    return [
        Recording(id=str(n), path=None, speaker=speaker, label=label, digest=str(n), seconds=1)
        for n, (speaker, label) in enumerate(zip(speakers, labels, strict=True))
    ]


def random_map(seed, count):
    """Some speakers have several labels, and some recordings have no scores."""
    rng = np.random.default_rng(seed)
    speakers = [f"s{number}" for number in (0, 1, 2, *rng.integers(count, size=2 * count))]
    recordings = recordings_of(speakers, rng.choice(list("abc"), len(speakers)).tolist())
    scores, profiles = rng.normal(size=(2, len(speakers), 3))
    scores[3::5] = np.nan
    return speaker_map(recordings, scores, profiles, "one")


def test_mixed_speech_lies_between_two_labels_and_the_profile_gives_a_second_axis():
    speakers = ["a1", "a1", "a2", "b1", "b2", "mixed", "mute"]
    chances = np.array([0.99, 0.999, 0.98, 0.001, 0.02, 0.5, np.nan])
    profiles = np.array([[1, 0], [1, 0], [-1, 0], [1, 0], [-1, 0], [0, 1], [0, 0]], float)
    recordings = recordings_of(speakers, [name[0] for name in speakers])
    plane = speaker_map(recordings, np.log([chances, 1 - chances]).T, profiles, "one")
    across = [point.speaker for point in sorted(plane.points, key=lambda point: point.x)]
    up = [point.speaker[-1] for point in sorted(plane.points, key=lambda point: point.y)]
    assert across == ["a1", "a2", "mixed", "b2", "b1"]
    assert "".join(up) in ("11d22", "22d11") and plane.variance[1] > 0.2


@given(st.integers(0, 1000), st.integers(3, 40))
def test_neighbours_are_the_nearest_other_speakers_in_the_whole_space(seed, count):
    rng = np.random.default_rng(seed)
    speakers = np.r_[0, 1, rng.integers(count // 2 + 1, size=count)]
    space = AccentSpace.of(*rng.normal(size=(2, len(speakers), 4)))
    distances = cdist(space.vectors, space.vectors)
    for row, neighbours in enumerate(space.neighbours(speakers)):
        others = set(speakers) - {speakers[row]}
        expected = sorted((distances[row, speakers == other].min(), other) for other in others)[:5]
        assert [speakers[index] for index, _ in neighbours] == [other for _, other in expected]
        assert [far for _, far in neighbours] == pytest.approx([far for far, _ in expected])


@given(st.integers(0, 1000), st.integers(3, 12))
def test_removing_a_speaker_leaves_the_others_their_other_neighbours(seed, count):
    def listed(plane):
        return [
            (point.speaker, plane.points[index].speaker, plane.points[index].label, distance)
            for point in plane.points
            for index, distance in zip(point.neighbours, point.distances, strict=True)
        ]

    before = random_map(seed, count)
    after = SpeakerMap(**before.without({"s1"}).model_dump())
    assert listed(after) == [row for row in listed(before) if "s1" not in row]
    for label, centre in after.centres.items():
        places = [(point.x, point.y) for point in after.points if point.label == label]
        assert centre == pytest.approx(np.mean(places, axis=0), abs=1e-4)
    assert before.without({point.speaker for point in before.points}) is None


def test_results_that_name_a_missing_neighbour_are_refused():
    stored = random_map(0, 5).model_dump()
    stored["points"][0]["neighbours"][0] = -1
    with pytest.raises(ValueError, match="not on the map"):
        SpeakerMap(**stored)


@pytest.fixture(scope="module")
def shuffled(shared, tmp_path_factory):
    """Sixty speakers' opening words, with two labels dealt at random."""
    folder = shared / "corpora/speech-accent-archive"
    rows = list(csv.DictReader(io.StringIO((folder / "two-groups.csv").read_text())))[::2]
    labels = np.random.default_rng(10).permutation(list("ab") * 30)
    lines = [
        f"{folder / row['path']},{row['speaker']},{label},{row['sex']},8"
        for row, label in zip(rows, labels, strict=True)
    ]
    manifest = tmp_path_factory.mktemp("shuffled") / "manifest.csv"
    manifest.write_text("\n".join(["path,speaker,label,sex,end", *lines]))
    return load_corpus(manifest)


def clustering(points):
    """0 where labels are mixed on the map, and 1 where they lie far apart."""
    return silhouette_score([(p.x, p.y) for p in points], [p.label for p in points])


def test_shuffled_labels_form_no_clusters_unless_they_leak(shuffled, cached_runtime, monkeypatch):
    def mapped():
        return evaluate(shuffled, recipe, seed=10, runtime=cached_runtime).results.map

    def leaking(corpus, *rest):
        partition = honest(corpus, *rest)
        return replace(partition, train=corpus.recordings, calibrate=corpus.recordings)

    monkeypatch.setattr("engine.scoring.intervals.RESAMPLES", 10)
    recipe, honest = parse_recipe(SMALL, "small"), partitions._partition
    plane = mapped()
    assert plane.same_label.chance == pytest.approx(29 / 59, abs=1e-4)
    assert plane.same_label.neighbours == pytest.approx(0.5, abs=0.1)
    assert plane.same_sex.neighbours < 0.8 and plane.variance[1] > 0.04
    model = train(shuffled, recipe, seed=10, runtime=cached_runtime)
    assert max(clustering(plane.points), clustering(model.map.points(model.labels))) < 0.05

    monkeypatch.setattr(partitions, "_partition", leaking)
    monkeypatch.setattr("engine.training.trainer.inner_folds", lambda p, *_: [(p.train, p.train)])
    leaked = mapped()
    assert leaked.same_label.neighbours > 0.9 and clustering(leaked.points) > 0.5


def test_the_report_carries_its_table_of_neighbours(accents, cached_runtime, monkeypatch):
    monkeypatch.setattr("engine.scoring.intervals.RESAMPLES", 10)
    results, _ = evaluate(accents, parse_recipe(SMALL, "small"), seed=0, runtime=cached_runtime)
    assert results.map.same_label.neighbours > 2 * results.map.same_label.chance
    (link,) = re.findall(r'href="data:text/csv;base64,([^"]+)"', report_body(results))
    rows = list(csv.DictReader(io.StringIO(base64.b64decode(link).decode("utf-8-sig"))))
    points = results.map.points
    assert [(row["Speaker"], row["Neighbour 5"], row["Notes"]) for row in rows] == [
        (point.speaker, points[point.neighbours[4]].speaker, "Synthetic speech") for point in points
    ]


def test_a_model_places_new_speech_and_holds_no_names(accents, cached_runtime, tmp_path):
    new = [r for r in accents.recordings if r.speaker == accents.recordings[0].speaker]
    known = replace(accents, recordings=accents.recordings[len(new) :])
    trained = train(known, parse_recipe(SMALL, "small"), seed=0, runtime=cached_runtime)
    trained.save(tmp_path / "model")
    model, names = Model.load(tmp_path / "model"), speaker_names(known.recordings)
    assert b"synthetic-" not in (tmp_path / "model").read_bytes()
    assert not np.isin(model.heard_speakers, [*model.map.audio, *model.map.speakers]).any()
    renamed = [replace(r, speaker=r.speaker[::-1]) for r in known.recordings]
    other = train(
        replace(known, recordings=tuple(renamed)),
        parse_recipe(SMALL, "small"),
        seed=0,
        runtime=cached_runtime,
    )
    for kept in ("speakers", "truth"):  # So the stored rows do not follow the order of the names.
        assert (
            getattr(other.back_end.targets, kept) == getattr(model.back_end.targets, kept)
        ).all()
    points = [point.named(names) for point in model.map.points(model.labels)]
    assert {(p.speaker, p.label) for p in points} == {
        (r.speaker, r.label) for r in known.recordings
    }

    for recording in new:
        answer = model.classify(load_audio(recording), runtime=cached_runtime)
        on_plane = min(points, key=lambda p: np.hypot(p.x - answer.map.x, p.y - answer.map.y))
        assert on_plane.label == answer.map.neighbours[0].label == recording.label
    first = answer.named(names).map.neighbours[0]
    assert f"Nearest speakers: {first.label}, " in classification_text(answer, "")
    assert f"{first.speaker} ({first.label})" in classification_text(answer.named(names), "")

    # One recording is enough to remove its speaker under every label.
    rest = model.map.without(as_hex(fingerprints([known.recordings[0].digest])))
    left = {names[mark] for mark in (*as_hex(rest.audio), *as_hex(rest.longest))}
    assert left == set(names.values()) - {known.recordings[0].speaker}
    assert model.map.without(["0" * 16]) is model.map and model.map.without(names) is None
    with pytest.raises(ValueError, match="do not agree"):
        replace(model.map, truth=model.map.truth + 9)
