import threading
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.errors import IsoglossError
from engine.corpus.check import load_corpus
from engine.corpus.samples import load_audio
from engine.experiments.experiment import evaluate
from engine.experiments.folder import fold_models, read_results
from engine.frontend.prosody import MEASURES
from engine.systems.custom import OnVectors
from engine.systems.phonetic.accdist import correlations
from engine.systems.training_set import Pool, TrainingSet
from engine.training import partitions
from engine.training.custom import corpus_vectors, with_custom_systems
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.annotations import write_grid
from tests.hub import TINY
from tests.sounds import babble, write_manifest

PROTOCOL = "protocol = {folds = 2, inner_folds = 2, control = false}"
RECIPE = parse_recipe(f"systems = ['accdist-corr']\n{PROTOCOL}", "small")


class Nearest:
    """Remembers all that it is fitted on, so any leak between folds would show."""

    rate = 8000

    def __init__(self):
        self.seen = []

    def fit(self, utterances, labels):
        self.seen += zip(map(self.features, utterances), labels, strict=True)

    def score(self, utterances):
        features, labels = zip(*self.seen, strict=True)
        distances = [np.abs(features - self.features(u)).sum(axis=1) for u in utterances]
        return -pd.DataFrame(distances).T.groupby(np.array(labels)).min().T.iloc[:, ::-1]

    def features(self, utterance):
        return np.abs(np.fft.rfft(utterance.samples[:4096], 4096))


class Correlation(ClassifierMixin, BaseEstimator):
    def fit(self, vectors, labels):
        self.classes_ = np.unique(labels)[::-1]
        self.means_ = [vectors[labels == label].mean(axis=0) for label in self.classes_]
        return self

    def decision_function(self, vectors):
        return np.column_stack([correlations(vectors, mean) for mean in self.means_])


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Thirty made-up speakers, whose labels have nothing to do with their sound."""
    folder = tmp_path_factory.mktemp("custom")
    vowels = ["AA1", "IY1", "UW1", "EH1", "AO1", "IH1", "AE1", "ER1"]
    tiers = {
        "words": [(0, 3.2, "vowels")],
        "phones": [(k * 2 / 5, (k + 1) * 2 / 5, vowel) for k, vowel in enumerate(vowels)],
    }
    rows = [["path", "speaker", "label", "transcript", "alignment"]]
    for k, label in enumerate("abc" * 10):
        seconds = 3.2 + k / 100
        soundfile.write(folder / f"{k}.wav", babble(k, seconds), 8000)
        write_grid(folder / f"{k}.TextGrid", tiers, seconds)
        rows.append([f"{k}.wav", f"s{k}", label, "vowels", f"{k}.TextGrid"])
    return load_corpus(write_manifest(folder, rows))


@pytest.fixture
def run(cached_runtime, monkeypatch):
    monkeypatch.setattr("engine.scoring.intervals.RESAMPLES", 10)

    def run(corpus, systems, *, built_in=False, seed=0, out=None):
        recipe = with_custom_systems(RECIPE, systems, built_in=built_in)
        return evaluate(corpus, recipe, seed=seed, runtime=cached_runtime, out=out)

    return run


def rows_of(evaluation, system):
    return [row for row in evaluation.scores.rows if row.system == system]


def fitted(given, corpus, runtime):
    speech = [Speech.of_recording(recording) for recording in corpus.recordings]
    pool = Pool(speech, Scheduler(runtime))
    system = with_custom_systems(RECIPE, {"mine": given}).systems["mine"]
    return system.fit(TrainingSet(speech=speech, labels=corpus.labels, pool=pool)), pool


def test_a_copy_of_a_built_in_system_gets_its_folds_and_is_fused(corpus, run, tmp_path):
    copy = {"copy": OnVectors(Correlation(), "accdist")}
    evaluation = run(corpus, copy, built_in=True, out=tmp_path)
    for ours, theirs in zip(
        *(rows_of(evaluation, n) for n in ("accdist-corr", "copy")), strict=True
    ):
        assert (theirs.recording, theirs.fold) == (ours.recording, ours.fold)
        assert theirs.probabilities == pytest.approx(ours.probabilities, abs=1e-4)
    results = read_results(tmp_path)
    assert results.systems["fused"].members == ["accdist-corr", "copy"]
    marks = {name: (s.custom, s.text, s.pretrained) for name, s in results.systems.items()}
    assert marks["accdist-corr"] == (False, True, False)
    assert marks["copy"] == marks["fused"] == (True, True, False)
    assert results.recipe["systems"]["copy"]["description"] == "Correlation()"
    assert not results.models and not fold_models(tmp_path)
    assert any("No fold models" in note for note in results.notes)


def test_shuffled_labels_give_chance_and_a_leak_would_not(corpus, run, monkeypatch):
    """Each speaker says the same thing twice. Chance is a third, give or take 0.09."""
    labels = np.random.default_rng(0).permutation(list("abc") * 10).tolist()
    recordings = [
        replace(r, id=f"{r.id} {copy}", label=label)
        for r, label in zip(corpus.recordings, labels, strict=True)
        for copy in (1, 2)
    ]
    changed = replace(corpus, recordings=tuple(recordings))
    neighbour = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    systems = {"mine": Nearest(), "neighbour": OnVectors(neighbour, "prosody")}
    results = run(changed, systems).results.systems
    assert results.keys() == {"mine", "neighbour", "fused"}
    assert max(system.accuracy for system in results.values()) < 0.56
    assert systems["mine"].seen == [] and not hasattr(neighbour, "classes_")

    honest = partitions._partition

    def leaking(corpus, *rest):
        return replace(honest(corpus, *rest), train=corpus.recordings, calibrate=corpus.recordings)

    monkeypatch.setattr(partitions, "_partition", leaking)
    assert min(system.accuracy for system in run(changed, systems).results.systems.values()) > 0.9


def test_the_same_seed_gives_the_same_scores(corpus, run):
    class Guess:
        def fit(self, utterances, labels):
            self.offsets = np.random.random(3)

        def score(self, utterances):
            return self.offsets + np.random.random((len(utterances), 3))

    systems = {"forest": OnVectors(RandomForestClassifier(3), "prosody"), "guess": Guess()}
    assert run(corpus, systems).scores.rows == run(corpus, systems).scores.rows


def test_a_users_code_sees_nothing_of_who_spoke(corpus, cached_runtime):
    class Looks(Nearest):
        def fit(self, utterances, labels):
            self.utterances, self.labels = utterances, labels

    scorer, _ = fitted(Looks(), corpus, cached_runtime)
    utterances, labels = scorer.fitted.utterances, scorer.fitted.labels.tolist()
    first = utterances[0]
    public = {name for name in dir(first) if not name.startswith("_")}
    assert public == {"name", "rate", "samples", "seconds", "transcript"}
    assert int(first.name, 16) and sorted(u.name for u in utterances) == [
        u.name for u in utterances
    ]
    label_by_length = {(r.seconds, r.label) for r in corpus.recordings}
    assert {
        (u.seconds, label) for u, label in zip(utterances, labels, strict=True)
    } == label_by_length
    first.samples[:] = 0
    assert first.samples.any() and len(first.samples) == pytest.approx(8000 * first.seconds, abs=1)
    with pytest.raises(AttributeError, match="set text = True"):
        _ = first.transcript


def test_a_data_frame_indexed_by_name_may_be_in_any_order(corpus, cached_runtime):
    class Batches(Nearest):
        def score(self, utterances):
            ordered = sorted(utterances, key=lambda u: u.seconds)
            lengths = {"c": [u.seconds for u in ordered], "a": 0, "b": 0}
            return pd.DataFrame(lengths, index=[u.name for u in ordered])

    scorer, pool = fitted(Batches(), corpus, cached_runtime)
    scores = scorer.score(pool.speech, pool.scheduler)
    assert scores[:, 2].tolist() == [speech.seconds for speech in pool.speech]


def test_equal_audio_with_another_transcript_keeps_its_own_scores(corpus, cached_runtime):
    class Reads(Nearest):
        text = True

        def score(self, utterances):
            lengths = {"c": [len(u.transcript) for u in utterances], "a": 0, "b": 0}
            return pd.DataFrame(lengths, index=[u.name for u in utterances])

    scorer, pool = fitted(Reads(), corpus, cached_runtime)
    twins = [replace(pool.speech[0], transcript=text) for text in ("one", "three")]
    assert scorer.score(twins, pool.scheduler)[:, 2].tolist() == [3, 5]


def test_a_system_that_reads_text_is_marked_and_skips_speech_without_it(corpus, run):
    class Reads:
        text = pretrained = True

        def fit(self, utterances, labels):
            pass

        def score(self, utterances):
            return [[len(u.transcript), u.seconds, 0] for u in utterances]

    first, *others = corpus.recordings
    changed = replace(corpus, recordings=(replace(first, transcript=None), *others))
    summary = run(changed, {"reads": Reads()}).results.systems["reads"]
    assert (summary.text, summary.pretrained, summary.unscored) == (True, True, 1)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"fit": lambda *_: 1 / 0}, "mine: Fitting raised ZeroDivisionError"),
        ({"score": lambda *_: 1 / 0}, "mine: Scoring raised ZeroDivisionError"),
        ({"score": lambda *_: [0.5]}, r"mine: Its scores are of shape \(1,\)"),
        ({"__init__": lambda self: setattr(self, "lock", threading.Lock())}, "mine: Copying it"),
        ({"rate": 0.01}, "mine: Its rate is 0.01"),
    ],
)
def test_faults_in_a_users_code_are_named(corpus, run, attributes, message):
    with pytest.raises(IsoglossError, match=message):
        run(corpus, {"mine": type("Faulty", (Nearest,), {"fit": lambda *_: None} | attributes)()})


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        ({"mine": SVC()}, r'OnVectors\(SVC\(...\), "embedding"\)'),
        ({"mine": make_pipeline(StandardScaler(), SVC())}, "reads vectors, not audio"),
        ({"mine": Nearest}, r"not its class: Nearest\(\)"),
        ({"mine": "gmm-ubm"}, "needs the methods fit"),
        ({"mine": OnVectors(Ridge())}, "needs a scikit-learn classifier"),
        ({"mine": OnVectors(Nearest())}, "needs a scikit-learn classifier"),
        *(({name: Nearest()}, "belongs to") for name in ("IVector", "fused-2", "silence")),
        ({"text control": Nearest()}, "cannot be called"),
        ([Nearest()], "must name at least one"),
        ({}, "must name at least one"),
    ],
)
def test_mistaken_systems_are_refused_at_once(systems, message):
    with pytest.raises(IsoglossError, match=message):
        with_custom_systems(RECIPE, systems, built_in=False)


def test_an_svm_scores_labels_and_not_pairs_of_them(corpus, cached_runtime):
    scores = []
    for shape in ("ovo", "ovr"):
        svm = make_pipeline(StandardScaler(), SVC(decision_function_shape=shape))
        scorer, pool = fitted(OnVectors(svm, "prosody"), corpus, cached_runtime)
        scores.append(scorer.score(pool.speech, pool.scheduler))
    np.testing.assert_array_equal(*scores)


def test_a_model_with_a_users_system_classifies_but_is_not_saved(corpus, cached_runtime, tmp_path):
    recipe = with_custom_systems(RECIPE, {"mine": Nearest()}, built_in=False)
    model = train(corpus, recipe, seed=0, runtime=cached_runtime)
    answer = model.classify(load_audio(corpus.recordings[0]), runtime=cached_runtime)
    assert list(answer.systems) == ["mine"] and answer.label in corpus.labels
    with pytest.raises(IsoglossError, match=r"cannot be saved.*\(mine\)"):
        model.save(tmp_path / "mine.model")
    assert not list(tmp_path.iterdir())


def test_each_run_of_a_sweep_has_the_users_systems_with_its_settings():
    recipe = parse_recipe("systems = ['accdist-svm']\n[accdist-svm]\nunits = [10, 20]", "sweep")
    swept = with_custom_systems(recipe, {"mine": OnVectors(SVC(), "accdist")}, built_in=False)
    assert [run.systems["mine"].kind.units for run in swept.sweep] == [10, 20]


def test_accdist_vectors_are_named_by_pairs_and_missing_without_text(corpus, cached_runtime):
    first, *others = corpus.recordings
    first = replace(first, transcript=None, alignment=None)
    changed = replace(corpus, recordings=(first, *others))
    table = corpus_vectors(changed, "accdist", runtime=cached_runtime)
    pairs = [tuple(column.split(" | ")) for column in table.columns]
    assert pairs == list(combinations(dict.fromkeys(unit for pair in pairs for unit in pair), 2))
    assert table.values.shape == (30, len(pairs)) and table.recordings == changed.recordings
    assert np.isnan(table.values).all(axis=1).tolist() == [True] + [False] * 29
    assert first.id in table.notes[0]


def test_vectors_do_not_depend_on_labels(corpus, cached_runtime):
    table = corpus_vectors(corpus, "prosody", runtime=cached_runtime)
    assert table.columns == tuple(MEASURES) and np.isfinite(table.values).mean() > 0.7
    alone = replace(corpus, recordings=(replace(corpus.recordings[3], label="other"),))
    np.testing.assert_array_equal(
        corpus_vectors(alone, "prosody", runtime=replace(cached_runtime, cache=None)).values,
        table.values[3:4],
    )
    with pytest.raises(IsoglossError, match="no vectors called 'mfcc'"):
        corpus_vectors(corpus, "mfcc", runtime=cached_runtime)


@pytest.mark.pretrained(TINY)
def test_embedding_vectors_are_those_of_the_recipes_encoder(corpus, cached_runtime):
    recipe = parse_recipe(f"systems = ['embedding']\nencoder.model = '{TINY}'", "tiny")
    changed = replace(corpus, recordings=corpus.recordings[:1])
    table = corpus_vectors(changed, "embedding", recipe=recipe, runtime=cached_runtime)
    scheduler = Scheduler(cached_runtime)
    pooler = recipe.systems["embedding"].pooler(scheduler)
    expected, _ = pooler.of([Speech.of_recording(changed.recordings[0])], scheduler)
    np.testing.assert_array_equal(table.values, expected)
    assert len(set(table.columns)) == expected.shape[1]
    assert table.columns[-1] == f"layer{pooler.encoder.layers[-1]}_sd_383"
    mine = {"mine": OnVectors(LogisticRegression())}
    assert with_custom_systems(recipe, mine).systems["mine"].pretrained


@pytest.mark.pretrained(TINY)
def test_a_classifier_on_embeddings_tells_accents_apart(accents, cached_runtime):
    """It takes all ten voices: with six, calibration rests on a classifier that heard only one."""
    kept = [r for r in accents.recordings if r.label in accents.labels[:2]]
    recipe = parse_recipe(f"systems = ['embedding']\nencoder.model = '{TINY}'\n{PROTOCOL}", "tiny")
    mine = {"mine": OnVectors(make_pipeline(StandardScaler(), LogisticRegression()), "embedding")}
    recipe = with_custom_systems(recipe, mine, built_in=False)
    corpus = replace(accents, recordings=tuple(kept))
    result = evaluate(corpus, recipe, seed=0, runtime=cached_runtime).results.systems["mine"]
    assert result.pretrained and not result.unscored and result.accuracy > 0.9
