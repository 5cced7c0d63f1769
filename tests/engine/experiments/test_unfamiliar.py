from dataclasses import replace

import pytest

from engine.core.errors import IsoglossError
from engine.experiments.experiment import evaluate
from engine.reports.experiment.report import report_body
from engine.reports.experiment.text import results_text
from engine.training.recipe import parse_recipe
from engine.training.trainer import FoldTrainer

RECIPE = "background.components = 16\nprotocol = {folds = 2, inner_folds = 2, control = false"


def run(corpus, runtime, setting):
    recipe = parse_recipe(f"{RECIPE}, leave_labels_out = {setting}}}", "own")
    return evaluate(corpus, recipe, seed=0, runtime=runtime)


def test_each_label_is_left_out_of_everything_and_changes_no_other_result(
    accents, cached_runtime, monkeypatch
):
    learned_from, fit = [], FoldTrainer.fit_and_hold_out

    def watching(trainer, progress):
        learned_from.append(
            {r.label for r in (*trainer.partition.train, *trainer.partition.calibrate)}
        )
        return fit(trainer, progress)

    monkeypatch.setattr(FoldTrainer, "fit_and_hold_out", watching)
    results, scores = run(accents, cached_runtime, "true")
    assert learned_from[:3] == [set(accents.labels) - {label} for label in accents.labels]
    measured = results.familiarity
    assert list(measured.left_out) == list(accents.labels) and measured.auc > 0.7
    counts = {(x.unknown.recordings, x.known.recordings) for x in measured.left_out.values()}
    assert counts == {(5, 10)} and measured.recordings == 30
    assert f"ROC of {measured.auc:.2f}" in results_text(results)
    assert "Each label left out in turn" in report_body(results)
    plain, same_scores = run(accents, cached_runtime, "false")
    assert same_scores == scores and plain.familiarity.auc is None


def test_two_labels_are_too_few_to_leave_one_out(accents, cached_runtime):
    two = tuple(r for r in accents.recordings if r.label != accents.labels[0])
    with pytest.raises(IsoglossError, match="needs three labels"):
        run(replace(accents, recordings=two), cached_runtime, "true")
