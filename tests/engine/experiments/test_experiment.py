import csv
from dataclasses import replace

import numpy as np
import pytest

from engine.compute.device import cpu
from engine.compute.runtime import Runtime
from engine.core.errors import IsoglossError
from engine.core.fingerprints import fingerprints
from engine.corpus.samples import load_audio
from engine.experiments.experiment import evaluate
from engine.experiments.transfer import evaluate_model
from engine.training.model import Model
from engine.training.partitions import ProtocolSettings, for_deployment, partitions
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.engine.experiments.folders import held_out_models

SMALL = """
systems = ["gmm-ubm", "gmm-svm"]
background.components = 16
background.iterations = 2
protocol.folds = 2
protocol.inner_folds = 2
"""


def recipe(extra=""):
    return parse_recipe(SMALL + extra, "small")


def rows(out):
    with (out / "scores.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def changed(corpus, change):
    """Each label's recordings are numbered from 0 for `change`."""
    groups = ([r for r in corpus.recordings if r.label == label] for label in corpus.labels)
    recordings = (replace(r, **change(n)) for own in groups for n, r in enumerate(own))
    return replace(corpus, recordings=tuple(recordings))


def split(n):
    return {"split": ("train", "train", "train", "dev", "test")[n % 5]}


@pytest.fixture(scope="module")
def experiment(accents, cached_runtime, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    cuts = recipe("protocol.cuts = [3, 300]")
    return out, evaluate(accents, cuts, seed=1, out=out, runtime=cached_runtime).results


def test_the_results_agree_with_the_scores(experiment, accents):
    out, results = experiment
    assert list(results.systems) == ["gmm-ubm", "gmm-svm", "acoustic-fused", "fused"]
    assert (results.best, results.corpus.synthetic) == ("fused", True)
    assert len(rows(out)) == 4 * len(accents.recordings)
    for name, summary in results.systems.items():
        own = [row for row in rows(out) if row["system"] == name]
        assert summary.accuracy == pytest.approx(np.mean([r["answer"] == r["label"] for r in own]))
    assert results.systems["fused"].accuracy > 0.8
    assert results.systems["fused"].members == ["gmm-ubm", "gmm-svm"]


def test_cuts_are_tested_and_one_that_is_too_long_is_reported(experiment, accents):
    _, results = experiment
    assert list(results.cuts) == ["3"]
    assert results.cuts["3"]["fused"].recordings == sum(r.seconds // 3 for r in accents.recordings)
    assert "No test recording is long enough for a cut of 300 s." in results.notes


def test_each_folds_model_never_heard_its_speakers_and_repeats_their_scores(experiment, accents):
    out, _ = experiment
    table = {row["recording"]: row for row in rows(out) if row["system"] == "fused"}
    for recording in accents.recordings[::7]:
        model = Model.load(held_out_models(out)[recording.speaker])
        assert fingerprints([recording.speaker])[0] not in model.heard_speakers
        found = model.classify(load_audio(recording), runtime=Runtime(cpu())).probabilities
        assert found == pytest.approx(
            {k: float(table[recording.id][f"p_{k}"]) for k in found}, abs=1e-4
        )


def test_row_order_threads_and_the_cache_change_nothing(experiment, accents, tmp_path):
    backwards = replace(accents, recordings=accents.recordings[::-1])
    evaluate(backwards, recipe(), seed=1, out=tmp_path, runtime=Runtime(cpu(3)))
    assert rows(tmp_path) == rows(experiment[0])


def test_a_test_speakers_label_has_no_effect_on_any_score(accents, cached_runtime, tmp_path):
    corpus = changed(accents, split)
    wrong = [
        replace(r, label=corpus.labels[0]) if r.split == "test" else r for r in corpus.recordings
    ]
    found = []
    for one in (corpus, replace(corpus, recordings=tuple(wrong))):
        results, _ = evaluate(one, recipe(), seed=0, out=tmp_path, runtime=cached_runtime)
        found.append([{**row, "label": ""} for row in rows(tmp_path)])
    assert found[0] == found[1]
    assert len(found[0]) == 6 * 4
    assert "fitted on the dev split" in results.protocol.description


def test_the_thesis_protocol_says_so_and_keeps_a_model_for_each_half(
    accents, cached_runtime, tmp_path
):
    halves = recipe('protocol.fusion_data = "test-halves"')
    results, _ = evaluate(accents, halves, seed=0, out=tmp_path, runtime=cached_runtime)
    assert results.protocol.name == "test-halves"
    models = held_out_models(tmp_path)
    assert (len(models), len(set(models.values()))) == (10, 4)
    for speaker, path in models.items():
        assert fingerprints([speaker])[0] not in Model.load(path).heard_speakers


def test_a_sweep_reports_its_first_run_and_tabulates_all(accents, cached_runtime, tmp_path):
    sweep = recipe("gmm-svm.background.components = [1, 16]")
    results, _ = evaluate(accents, sweep, seed=0, out=tmp_path, runtime=cached_runtime)
    first, second = results.sweep.runs
    assert second.values == {"gmm-svm.background.components": 16}
    assert first.systems["gmm-svm"].cllr > second.systems["gmm-svm"].cllr
    assert results.systems["gmm-svm"].cllr == first.systems["gmm-svm"].cllr


def test_a_failed_run_leaves_the_earlier_one(experiment, accents, cached_runtime):
    out, _ = experiment
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    def cancel(stage, share):
        if stage.startswith("Fold 2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(accents, recipe(), seed=5, out=out, runtime=cached_runtime, progress=cancel)
    assert {path: path.read_bytes() for path in out.rglob("*") if path.is_file()} == before


def test_material_is_chosen_by_a_column_with_speakers_still_apart(accents):
    corpus = changed(accents, lambda n: {"metadata": {"task": ("Passage", "words")[n % 2]}})
    corpus = changed(corpus, lambda n: {"speaker": f"s{n // 2}"})
    protocol = ProtocolSettings(train={"Task": "passage"}, test={"task": ("words",)})
    found = partitions(corpus, protocol, 0)
    for partition in found:
        assert {r.metadata["task"] for r in partition.train} == {"Passage"}
        assert {r.metadata["task"] for r in (*partition.test, *partition.calibrate)} == {"words"}
        heard = {r.speaker for r in (*partition.train, *partition.calibrate)}
        assert not heard & {r.speaker for r in partition.test}
    assert sum(len(partition.test) for partition in found) == 15
    with pytest.raises(IsoglossError, match="task = 'word', which no recording has"):
        partitions(corpus, ProtocolSettings(test={"task": "word"}), 0)
    with pytest.raises(IsoglossError, match="names the column 'style'"):
        partitions(corpus, ProtocolSettings(train={"style": "read"}), 0)


def test_a_deployed_model_leaves_the_test_split_alone(accents):
    partition = for_deployment(changed(accents, split), ProtocolSettings())
    assert ({r.split for r in partition.train}, {r.split for r in partition.calibrate}) == (
        {"train"},
        {"dev"},
    )


def test_a_model_is_tested_on_new_speakers_with_some_of_its_labels(
    accents, cached_runtime, tmp_path
):
    corpus = changed(accents, split)
    model = train(corpus, recipe(), seed=0, runtime=cached_runtime)
    two = replace(
        accents, recordings=tuple(r for r in accents.recordings if r.label != accents.labels[1])
    )
    renamed = replace(
        two, recordings=tuple(replace(r, speaker=r.speaker + "x") for r in two.recordings)
    )
    results, _ = evaluate_model(renamed, model, seed=0, out=tmp_path, runtime=cached_runtime)
    assert results.labels == list(two.labels)
    assert results.systems["fused"].recordings == 4
    assert any(note.startswith("8 speakers were left out") for note in results.notes)
    for row in rows(tmp_path):
        assert sum(float(row[f"p_{label}"]) for label in two.labels) == pytest.approx(1)


@pytest.mark.parametrize("name", ["thesis-language", "thesis-accent", "thesis-group"])
def test_a_thesis_recipe_is_scaled_to_fit(name, accents, cached_runtime, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.scoring.intervals.RESAMPLES", 10)
    only = "\noptional = []\nprotocol.cuts = []\nbackground.iterations = 0"
    published = parse_recipe(f'base = "{name}"' + only + "\nprotocol.inner_folds = 2", name)
    corpus = changed(accents, lambda n: {"split": "test" if n % 5 > 2 else "train"})
    with pytest.raises(IsoglossError, match=r"(?s)components = 4096 is too high.*--scale-to-fit"):
        evaluate(corpus, published, seed=0, runtime=cached_runtime)
    scaling = published.scaling_to_fit()
    results, _ = evaluate(corpus, scaling, seed=0, out=tmp_path, runtime=cached_runtime)
    assert results.systems["fused"].accuracy > 0.6
    model = Model.load(tmp_path / results.models[0].file)
    size = len(model.scorers["gmm-svm"].backgrounds[0].ubm)
    assert results.recipe["systems"]["gmm-ubm"]["background"]["components"] == size
    for notes in (results.notes, model.about["notes"]):
        assert sum(f"background.components, from 4096 to {size}," in note for note in notes) == 1


def test_testing_a_model_never_removes_an_experiments_models(experiment, accents, cached_runtime):
    out, _ = experiment
    path = held_out_models(out)[accents.recordings[0].speaker]
    with pytest.raises(IsoglossError, match="holds an experiment"):
        evaluate_model(accents, Model.load(path), seed=0, out=out, runtime=cached_runtime)
    assert path.exists()


def test_a_sweep_with_a_value_that_is_too_large_trains_nothing(accents, cached_runtime, tmp_path):
    stages, sweep = [], recipe("gmm-svm.background.components = [8, 4096]")
    with pytest.raises(IsoglossError, match="4096 is too high"):
        evaluate(
            accents,
            sweep,
            seed=0,
            out=tmp_path,
            runtime=cached_runtime,
            progress=lambda stage, _: stages.append(stage),
        )
    assert not [stage for stage in stages if "Training" in stage]


def test_an_optional_system_that_is_too_large_is_left_out(accents, cached_runtime, tmp_path):
    large = recipe("""
        optional = ["ivector", "gmm-fisher"]
        ivector.rank = 500
        gmm-fisher.background.gender_dependent = true
    """)
    unsexed = changed(accents, lambda n: {"sex": None})
    results, _ = evaluate(unsexed, large, seed=0, out=tmp_path, runtime=cached_runtime)
    assert results.systems["fused"].members == ["gmm-ubm", "gmm-svm"]
    assert results.left_out["ivector"].startswith("ivector.rank = 500 is too high")
    assert "no female training speaker. Set it to false." in results.left_out["gmm-fisher"]
    alone = parse_recipe('systems = []\noptional = ["ivector"]\nivector.rank = 500', "alone")
    with pytest.raises(IsoglossError, match=r"None of the recipe's .* ivector: ivector.rank = 500"):
        train(accents, alone, seed=0, runtime=cached_runtime)


def test_too_many_recordings_for_an_svm_are_refused(accents, cached_runtime, monkeypatch):
    monkeypatch.setattr("engine.classifiers.linear.MOST_RECORDINGS", 20)
    with pytest.raises(IsoglossError, match=r"gmm-svm: .* at most 20, and this corpus has 30"):
        train(accents, recipe(), seed=0, runtime=cached_runtime)
