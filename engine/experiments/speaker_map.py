"""A two-dimensional map on which speakers with similar scores lie close together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.corpus.recording import Recording

_DESCRIPTION = (
    "Each speaker is placed by the scores of models that never heard them: the axes are the first "
    "two principal components of those scores, and have no units. A speaker between two groups "
    "resembles both."
)
_OTHERS_WEIGHT = 0.5


def speaker_map(
    recordings: Sequence[Recording], scores: Mapping[str, Array], best: str
) -> dict[str, Any] | None:
    """Map the speakers from held-out (recordings, labels) log probabilities, NaN where missing.

    All folds' models are calibrated to the same labels, so their scores can share one map. With
    only two labels, the second axis comes from the systems other than `best`.
    """
    rows_of = defaultdict(list)
    for row in np.flatnonzero(np.isfinite(scores[best]).all(axis=1)).tolist():
        rows_of[recordings[row].speaker, recordings[row].label].append(row)
    if len(rows_of) < 3:
        return None
    weight = _OTHERS_WEIGHT / np.sqrt(max(len(scores) - 1, 1))
    profiles = np.hstack(
        [
            np.nan_to_num(rows - rows.mean(axis=1, keepdims=True)) * (1 if name == best else weight)
            for name, rows in sorted(scores.items())
        ]
    )
    speakers = np.array([profiles[rows].mean(axis=0) for rows in rows_of.values()])
    speakers -= speakers.mean(axis=0)
    _, spreads, axes = np.linalg.svd(speakers, full_matrices=False)
    axes = axes[:2] * np.sign(axes[[0, 1], np.abs(axes[:2]).round(9).argmax(axis=1)])[:, None]
    points = (speakers @ axes.T).round(4)
    labels = np.array([label for _, label in rows_of])
    return {
        "system": best,
        "variance": (spreads[:2] ** 2 / max((spreads**2).sum(), 1e-12)).round(4).tolist(),
        "points": [
            {"speaker": speaker, "label": label, "x": x, "y": y}
            for (speaker, label), (x, y) in sorted(zip(rows_of, points.tolist(), strict=True))
        ],
        "centres": {
            label: points[labels == label].mean(axis=0).round(4).tolist()
            for label in np.unique(labels).tolist()
        },
        "description": _DESCRIPTION,
    }
