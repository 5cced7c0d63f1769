"""Calling a user's classifier: with a seed, with its errors named, and with its scores checked."""

import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.wording import quoted

LEAST_PROBABILITY = 1e-3
"""A forest or nearest neighbours give zeros, whose logs would swamp the calibration."""


@contextmanager
def calling(description: str, seed: int) -> Iterator[None]:
    """Seed the global generators for a user's code, and restore them after it.

    They are Python's, NumPy's and, if it is imported, PyTorch's for the CPU and any GPU in use.
    An exception is raised again under `description`, with the original as its cause.
    """
    torch = sys.modules.get("torch")
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        for generator in (torch.default_generator, *torch.cuda.default_generators) if torch else ():
            restore.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed)
        try:
            yield
        except Exception as error:
            raise IsoglossError(f"{description} raised {type(error).__name__}: {error}") from error


def score_matrix(scores: Any, rows: int, labels: Sequence[str], order: Sequence[Any]) -> Array:
    """(rows, labels) from a data frame or dict keyed by label, or a matrix with columns in `order`.

    A row is all NaN, for no score, or else finite. -inf becomes a score well under the others.
    """
    keyed = hasattr(scores, "keys")
    order = list(scores.keys() if keyed else order)
    if sorted(names := [str(label) for label in order]) != sorted(labels):
        raise IsoglossError(f"Its scores are for {quoted(names)}, not the labels {quoted(labels)}.")
    try:
        matrix = np.array([scores[key] for key in order] if keyed else scores, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise IsoglossError(f"Its scores are not a matrix of numbers: {error}") from error
    if keyed:
        matrix = matrix.T
    if matrix.shape != (rows, len(labels)):
        given = "None" if scores is None else f"of shape {matrix.shape}"
        raise IsoglossError(
            f"Its scores are {given}. They must be of shape {(rows, len(labels))}: a row for each "
            f"recording, and a column for each of {quoted(names)}."
        )
    matrix = matrix[:, [names.index(label) for label in labels]]
    scored = ~np.isnan(matrix).all(axis=1)
    if not np.isfinite(matrix[scored].max(axis=1)).all():
        raise IsoglossError(
            "A row of its scores holds +inf, or only -inf, or NaN beside numbers. "
            "To give a recording no score, make its whole row NaN."
        )
    impossible = np.isneginf(matrix)
    lowest = np.where(impossible, np.inf, matrix).min(axis=1, keepdims=True)
    return np.where(impossible, lowest + np.log(LEAST_PROBABILITY), matrix)


class ScoreScale:
    """Takes the logs of probabilities, and leaves other scores as they are.

    A system's first scores decide which it gives, so that all its scores are on one scale.
    """

    def __init__(self) -> None:
        self._probabilities: bool | None = None

    def __call__(self, scores: Array) -> Array:
        known = scores[np.isfinite(scores).all(axis=1)]
        if self._probabilities is None and len(known):
            self._probabilities = known.min() >= 0 and np.allclose(known.sum(axis=1), 1, atol=1e-3)
        return np.log(np.maximum(scores, LEAST_PROBABILITY)) if self._probabilities else scores


def classifier_scores(classifier: Any, vectors: Array) -> Array:
    """A scikit-learn classifier's finest scores, with columns in the order of its `classes_`."""
    if hasattr(classifier, "decision_function"):
        scores = np.asarray(classifier.decision_function(vectors))
        # With two labels there is one score, which is positive for the second.
        return np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores
    if hasattr(classifier, "predict_proba"):
        return np.asarray(classifier.predict_proba(vectors))
    return np.asarray(classifier.predict(vectors)[:, None] == classifier.classes_)
