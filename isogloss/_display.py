"""What the results of `evaluate` and `compare` share: summaries and confusion matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine.reports.exhibits import Matrix
from engine.reports.html import matrices_html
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


def summary_frame(
    rows: Sequence[tuple[str, Mapping[str, Any]]], *, synthetic: bool
) -> pd.DataFrame:
    """A row for each named system. None becomes NaN, so that every measure stays numeric."""
    cells = [{key: np.nan if v is None else v for key, v in row.items()} for _, row in rows]
    index = pd.Index([name for name, _ in rows], name="system")
    return pd.DataFrame(cells, index=index).assign(synthetic=synthetic)
