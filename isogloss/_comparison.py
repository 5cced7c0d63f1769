"""`compare`, and the results that it returns."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from engine.comparison.evidence import MARK_NAMES
from engine.operations.compare import compare_tables
from engine.reports.comparison import outputs
from engine.reports.comparison.report import ComparisonReport
from engine.reports.notebook import notebook_html
from isogloss._arguments import (
    PathArgument,
    ProgressArgument,
    TableArgument,
    as_mapping,
    as_output_folder,
    as_table,
    as_text,
    explaining_errors,
    reporting,
    wrong_argument,
)
from isogloss._display import ConfusionMatrix, choose_matrix, summary_frame
from isogloss._frames import check_no_label_is_lost

if TYPE_CHECKING:  # It loads scikit-learn and numba, which a comparison does not need.
    from isogloss._evaluation import EvaluationResults


@dataclass(frozen=True, repr=False)
class ComparisonResults:
    """Listeners and systems on the same clips. In a notebook it shows the whole report."""

    _report: ComparisonReport

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A first row for `listeners`, and then one for each system, indexed by `system`.

        `advantage` is a system's accuracy minus the listeners', with each clip counting once.
        Rates are fractions, and the `_low` and `_high` columns bound 95% intervals.
        """
        summary = self._report.summary
        sides = [("listeners", summary["listeners"]), *summary["systems"].items()]
        rows = [(name, _summary_row(side)) for name, side in sides]
        return summary_frame(rows, synthetic=self._synthetic)

    @property
    def statistics(self) -> dict[str, Any]:
        """Everything that comparison.json holds."""
        return deepcopy(outputs.statistics(self._report))

    @property
    def notes(self) -> list[str]:
        """What was assumed or left out in reading the tables."""
        return list(self._report.notes)

    @property
    def methods(self) -> str:
        """A paragraph for a paper's methods section."""
        return self._report.methods

    def confusion(self, system: str = "listeners") -> ConfusionMatrix:
        """The listeners' confusion matrix, or a system's."""
        report = self._report
        matrices = {
            name: report.matrices.of_system(name, "system") for name in report.panel.systems
        }
        matrices["listeners"] = report.matrices.panels[0]
        return choose_matrix(matrices, system, report.footnotes, synthetic=self._synthetic)

    def __repr__(self) -> str:
        return outputs.comparison_text(self._report)

    def _repr_html_(self) -> str:
        body = outputs.comparison_body(self._report)
        return notebook_html(body, synthetic=self._synthetic, sheets=["comparison.css"])

    @property
    def _synthetic(self) -> bool:
        return self._report.inputs.evidence.synthetic


def _summary_row(side: Mapping[str, Any]) -> dict[str, Any]:
    advantage = side.get("advantage", {})
    estimates = {
        "accuracy": (side["accuracy"], side["interval"]),
        "uar": (side["uar"], side["uar_interval"]),
        "advantage": (advantage.get("value"), advantage.get("interval")),
    }
    row: dict[str, Any] = {}
    for name, (value, interval) in estimates.items():
        low, high = interval or (None, None)
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return {
        **row,
        "chance": side["chance"]["accuracy"],
        **{count: side[count] for count in ("correct", "answers", "clips")},
        **{mark: side.get(mark, False) for mark in MARK_NAMES},
    }


@explaining_errors()
def compare(
    judgements: TableArgument,
    scores: "TableArgument | EvaluationResults",
    *,
    columns: Mapping[str, str | None] | None = None,
    rows: Mapping[str, object] | None = None,
    codes: Mapping[Any, str | None] | None = None,
    system: str | None = None,
    include_flagged: bool = False,
    out: PathArgument | None = None,
    progress: ProgressArgument = True,
) -> ComparisonResults:
    """Compare listeners' judgements with systems' scores of the same recordings.

    Args:
        judgements: A table with `listener`, `recording` and `answer` columns, or the results of
            jsPsych, Gorilla, PsychoPy, PCIbex or Qualtrics: a data frame, a file or a folder.
        scores: `results.scores`, the results themselves, or a scores.csv.
        columns: The heading of the judgements that holds each of our columns.
        rows: Read only the judgements with these values, as in `{"block": "main"}`.
        codes: The label that each button or key stands for. None means no answer.
        system: The system to show beside the listeners. By default, the fusion.
        include_flagged: Also count the rows that are marked as excluded.
        out: A folder for comparison.json, report.html, and every figure and table.
        progress: False hides the bar. A function receives each stage and the share that is done.
    """
    if include_flagged not in (True, False):
        raise wrong_argument("include_flagged", "True or False", include_flagged)
    mapping, folder = as_mapping(columns, rows, codes), as_output_folder(out)
    table: Any = scores if isinstance(scores, pd.DataFrame) else getattr(scores, "scores", scores)
    with reporting(progress) as bar:
        bar("Comparing", 0.0)
        report = compare_tables(
            as_table(judgements, "judgements"),
            as_table(table, "scores"),
            mapping=mapping,
            system=as_text(system, "system"),
            include_flagged=include_flagged,
        )
        if isinstance(judgements, pd.DataFrame):
            check_no_label_is_lost(judgements, report.inputs.evidence, mapping.codes)
        if folder:
            outputs.write_files(report, folder, bar)
    return ComparisonResults(report)
