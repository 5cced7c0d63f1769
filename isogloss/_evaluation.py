"""`evaluate`, and the results that it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from engine.experiments.results import Evaluation
from engine.operations.evaluate import check_choice, evaluate_and_report
from engine.reports.experiment.report import report_body
from engine.reports.experiment.systems import confusion_matrices
from engine.reports.experiment.text import result_notes, results_text
from engine.reports.notebook import notebook_html
from engine.scoring.performance import Performance
from isogloss._arguments import (
    PathArgument,
    ProgressArgument,
    as_integer,
    as_labels,
    as_output_folder,
    explaining_errors,
)
from isogloss._computing import CorpusArgument, RecipeArgument, as_recipe, computing
from isogloss._display import ConfusionMatrix, choose_matrix, summary_frame
from isogloss._model import TrainedModel, load_model

_MEASURES = ("uar", "eer", "cllr", "average_eer", "cavg", "min_cllr")
_COUNTS = ("correct", "recordings", "speakers", "labels_tested", "unscored")
_MARKS = ("pretrained", "text", "custom")


@dataclass(frozen=True, repr=False, eq=False)
class EvaluationResults:
    """How well each system did on speakers that it was not trained on.

    In a notebook it shows the whole report.
    """

    _evaluation: Evaluation

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each system, fusion and control, indexed by `system`.

        Rates are fractions, and `accuracy_low` and `accuracy_high` bound a 95% interval. A measure
        that the test recordings leave undefined is NaN.
        """
        results = self._evaluation.results
        rows = [(name, _summary_row(row)) for name, row in results.systems_and_controls.items()]
        return summary_frame(rows, synthetic=results.corpus.synthetic)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The rows of scores.csv, one for each test recording and system, with the systems' marks.

        The columns are `recording`, `speaker`, `label`, `fold`, `system`, `answer`, a `p_LABEL` for
        each label, `pretrained`, `text`, `custom` and `synthetic`. `compare` reads it as it is.
        """
        results, table = self._evaluation
        rows = [(*row[:-1], *row.probabilities) for row in table.rows]
        systems = [
            (name, row.model_dump(include={*_MARKS})) for name, row in results.systems.items()
        ]
        marks = summary_frame(systems, synthetic=results.corpus.synthetic)
        return pd.DataFrame(rows, columns=table.header).join(marks, on="system")

    @cached_property
    def sweep(self) -> pd.DataFrame:
        """A row for each run and system, with the swept settings. Empty if nothing was swept."""
        sweep = self._evaluation.results.sweep
        return pd.DataFrame(
            {**run.values, "system": name, **system.model_dump(exclude={"intervals"})}
            for run in (sweep.runs if sweep else ())
            for name, system in run.systems.items()
        )

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """A row for each of the recipe's conditions and each system. Empty if it has none.

        `matched` is true for a system that was trained under the condition, and false for one
        that was trained on clear speech. `series` and `value` place a condition in its series.
        """
        results = self._evaluation.results
        return pd.DataFrame(
            {"condition": name, "series": run.series, "value": run.value, "system": system}
            | {"matched": matched, **_summary_row(performance)}
            | results.systems[system].model_dump(include={*_MARKS})
            for name, run in results.conditions.items()
            for matched, systems in ((True, run.systems), (False, run.trained_on_clear))
            for system, performance in systems.items()
            if system in results.systems
        )

    @property
    def best(self) -> str:
        """The system or fusion that a model answers with. It is not chosen by its test scores."""
        return self._evaluation.results.best

    @property
    def notes(self) -> list[str]:
        """The protocol, the systems that were left out, and what else the figures depend on."""
        return result_notes(self._evaluation.results)

    @property
    def statistics(self) -> dict[str, Any]:
        """Everything that results.json holds, including cuts and breakdowns."""
        return self._evaluation.results.model_dump(mode="json")

    def confusion(self, system: str | None = None) -> ConfusionMatrix:
        """A system's or a control's confusion matrix. By default, that of `best`."""
        results = self._evaluation.results
        matrices = confusion_matrices(results)
        return choose_matrix(matrices, system or self.best, [], synthetic=results.corpus.synthetic)

    def __repr__(self) -> str:
        return results_text(self._evaluation.results)

    def _repr_html_(self) -> str:
        results = self._evaluation.results
        return notebook_html(report_body(results), synthetic=results.corpus.synthetic)


def _summary_row(system: Performance) -> dict[str, Any]:
    low, high = system.intervals.get("accuracy") or (None, None)
    return {
        "accuracy": system.accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "chance": system.chance.accuracy,
        **{name: getattr(system, name) for name in (*_MEASURES, *_COUNTS)},
        **{mark: getattr(system, mark, False) for mark in _MARKS},
    }


@explaining_errors()
def evaluate(
    corpus: CorpusArgument,
    recipe: RecipeArgument | TrainedModel | None = None,
    *,
    seed: int = 0,
    systems: Mapping[str, object] | None = None,
    model: TrainedModel | PathArgument | None = None,
    labels: Iterable[str] | None = None,
    out: PathArgument | None = None,
    scheduler: str | None = None,
    progress: ProgressArgument = True,
) -> EvaluationResults:
    """Cross-validate a recipe by speaker, or test a trained model on another corpus.

    Args:
        corpus: From `load_corpus`, or a path or data frame to give it.
        recipe: A built-in name, a TOML file, or a dictionary with the same tables. By default,
            `"auto"`. A trained model may stand here, as it does in `model`.
        seed: The same seed gives the same result.
        systems: Your own systems by name: `OnVectors`, or objects with `fit` and `score`. They run
            beside the systems of `recipe`, or alone if there is no recipe.
        model: A trained model, or its file, to test in place of a recipe.
        labels: The model chooses among these. By default, those that it shares with the corpus.
        out: A folder for results.json, scores.csv, report.html and the folds' models.
        scheduler: The address of a Dask scheduler to share the work with.
        progress: False hides the bar. A function receives each stage and the share that is done.
    """
    if isinstance(recipe, TrainedModel) and model is None:
        recipe, model = None, recipe
    choices, folder, seed = as_labels(labels), as_output_folder(out), as_integer(seed, "seed")
    has_recipe = recipe is not None or systems is not None
    check_choice(has_recipe=has_recipe, has_model=model is not None, has_labels=bool(choices))
    if model is not None and not isinstance(model, TrainedModel):
        model = load_model(model)
    subject = as_recipe(recipe, systems) if model is None else model._model
    with computing(corpus, scheduler, progress, training=model is None) as (loaded, runtime, bar):
        evaluation = evaluate_and_report(
            loaded, subject, labels=choices, seed=seed, out=folder, runtime=runtime, progress=bar
        )
    return EvaluationResults(evaluation)
