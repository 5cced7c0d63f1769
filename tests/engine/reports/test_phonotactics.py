"""Tables 10.1 and 10.2 from one run, on strings of phones whose n-grams can be counted here."""

from dataclasses import replace

import numpy as np
import pytest

from engine.experiments.experiment import evaluate
from engine.experiments.folder import read_results
from engine.reports.exhibits import exhibits
from engine.reports.experiment.report import experiment_sections, report_body
from engine.training.model import Model
from engine.training.recipe import parse_recipe

RECIPE = """
systems = ["czech-1", "czech-2", "czech-3", "russian-1", "russian-2", "russian-3"]
optional = ["prlm-files-1"]
protocol = {folds = 2, fusion_data = "test-halves", control = false, cuts = [3]}
fusions.unigrams = ["czech-1", "russian-1", "prlm-files-1"]
fusions.czech = ["czech-2", "czech-3"]
fusions.russian = ["russian-2", "russian-3"]
fusions.longer = ["czech-2", "czech-3", "russian-2", "russian-3"]
fusions.lost = ["czech-1", "prlm-files-1"]
"""


@pytest.fixture(scope="module")
def run(accents, cached_runtime, tmp_path_factory):
    two = [r for r in accents.recordings if r.label in accents.labels[:2]]
    corpus, out = replace(accents, recordings=tuple(two)), tmp_path_factory.mktemp("out")
    rng, strings, text = np.random.default_rng(0), {}, RECIPE
    for name, phones in (("czech", "abcdefghij"), ("russian", "klmno")):
        strings[name] = {r: "".join(rng.choice(list(phones), 40)) for r in two}
        (out / f"{name}.ctm").write_text(
            "".join(
                f"{r.path.stem} 1 {k / 10} 0.1 {phone}\n"
                for r, string in strings[name].items()
                for k, phone in enumerate(string)
            )
        )
        for n in (1, 2, 3):
            text += f"{name}-{n} = {{kind = 'prlm-files-{n}', phones.files = '{out}/{name}.ctm'}}\n"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("engine.scoring.intervals.RESAMPLES", 10)
        evaluate(corpus, parse_recipe(text, "x"), seed=0, out=out, runtime=cached_runtime)
    results = read_results(out)
    return results, {e.name: e for e in exhibits(experiment_sections(results))}, strings, out


def test_the_dimensions_are_the_n_grams_of_each_folds_training_speakers(run):
    results, tables, strings, _ = run
    folds = [{s for m in results.models if m.fold == k for s in m.speakers} for k in (1, 2)]
    for row, (name, by_recording) in zip(
        tables["ngram-dimensions"].rows, strings.items(), strict=True
    ):
        assert row.cells[0] == f"{name}-N: files"
        for n in (1, 2, 3):
            trained = [[s for r, s in by_recording.items() if r.speaker not in f] for f in folds]
            counts = [len({s[k : k + n] for s in fold for k in range(41 - n)}) for fold in trained]
            assert results.ngram_dimensions[f"{name}-{n}"].by_fold == counts
            assert row.cells[n] == round(np.mean(counts))


def test_each_fusion_is_in_its_margin(run):
    results, tables, *_ = run
    expected = [
        ["czech-1", "russian-1", "unigrams"],
        ["czech-2", "russian-2", None],
        ["czech-3", "russian-3", None],
        ["czech", "russian", "longer"],
    ]
    for name, systems in (
        ("phonotactic", results.systems),
        ("phonotactic-cuts-1", results.cuts["3"]),
    ):
        shown = [[cell and cell.value for cell in r.cells[1:]] for r in tables[f"{name}-eer"].rows]
        assert shown == [[system and systems[system].eer for system in row] for row in expected]
    assert "reading order: unigrams, czech, russian and longer." in report_body(results)


def test_named_fusions_have_the_members_that_ran_and_stay_in_the_model(run):
    results, tables, _, out = run
    assert tables["members"].rows[0].cells == ["unigrams", "czech-1, russian-1"]
    assert results.fusion_gain["czech"].member in ("czech-2", "czech-3")
    assert "lost" not in results.systems and "Fewer than two" in results.left_out["lost"]
    model = Model.load(out / results.models[0].file)
    assert list(model.about["recipe"]["fusions"]["lost"]) == results.recipe["fusions"]["lost"]
    assert model.back_end.groups["russian"] == ("russian-2", "russian-3")
