"""What the results of `evaluate` and `compare` share: summaries and confusion matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine.reports.exhibits import Matrix
from engine.reports.html import matrices_html
from engine.reports.marks import marked
from isogloss._arguments import wrong_argument


@dataclass(frozen=True, repr=False)
class ConfusionMatrix:
    """How often each true label was given each answer."""

    _matrix: Matrix
    _marks: Sequence[str]

    @property
    def counts(self) -> pd.DataFrame:
        """A row for each true label, and a column for each answer."""
        labels = list(self._matrix.labels)
        return pd.DataFrame(
            list(map(list, self._matrix.values)),
            index=pd.Index(labels, name="label"),
            columns=pd.Index(labels, name="answer"),
        )

    def __repr__(self) -> str:
        return "\n".join([self._matrix.title, self.counts.to_string(), *self._marks])

    def _repr_html_(self) -> str:
        return matrices_html([self._matrix], self._marks)


def choose_matrix(
    matrices: Mapping[str, Matrix], name: str, marks: Sequence[str], *, synthetic: bool
) -> ConfusionMatrix:
    if name not in list(matrices):
        raise wrong_argument("system", f"one of {', '.join(map(repr, matrices))}", name)
    return ConfusionMatrix(matrices[name], [*marks, "Synthetic speech"] if synthetic else marks)


def summary_frame(rows: Sequence[tuple[str, Mapping[str, Any]]]) -> pd.DataFrame:
    """A row for each named system. None becomes NaN, so that every measure stays numeric."""
    cells = [{key: np.nan if v is None else v for key, v in row.items()} for _, row in rows]
    return pd.DataFrame(cells, index=pd.Index([name for name, _ in rows], name="system"))


def summary_text(summary: pd.DataFrame, columns: Sequence[str], notes: Sequence[str]) -> str:
    """A summary's accuracy and some other columns, with each system's marks after its name."""
    rows: list[Any] = summary.to_dict("records")
    names = list(map(marked, summary.index, rows))
    shown = summary[["accuracy", "accuracy_low", "accuracy_high", *columns]].set_axis(names)
    speech = ["The speech is synthetic."] if summary["synthetic"].any() else []
    return "\n".join([*speech, shown.to_string(float_format="{:.3f}".format, na_rep="-"), *notes])
