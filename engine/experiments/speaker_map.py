"""A plane on which speakers who sound alike lie together."""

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
    """From held-out (recordings, labels) log probabilities, with NaN where a system has none.

    Each fold's models have their own inner space, but all are calibrated to the same labels, so
    their scores can share one plane. The other systems give two labels their second axis.
    """
    rows = defaultdict(list)
    for row in np.flatnonzero(np.isfinite(scores[best]).all(axis=1)).tolist():
        rows[recordings[row].speaker, recordings[row].label].append(row)
    if len(rows) < 3:
        return None
    others = _OTHERS_WEIGHT / np.sqrt(max(len(scores) - 1, 1))
    profiles = np.hstack(
        [
            np.nan_to_num(own - own.mean(axis=1, keepdims=True)) * (1 if name == best else others)
            for name, own in sorted(scores.items())
        ]
    )
    speakers = np.array([profiles[own].mean(axis=0) for own in rows.values()])
    speakers -= speakers.mean(axis=0)
    _, spreads, axes = np.linalg.svd(speakers, full_matrices=False)
    axes = axes[:2] * np.sign(axes[[0, 1], np.abs(axes[:2]).round(9).argmax(axis=1)])[:, None]
    points = (speakers @ axes.T).round(4)
    labels = np.array([label for _, label in rows])
    return {
        "system": best,
        "variance": (spreads[:2] ** 2 / max((spreads**2).sum(), 1e-12)).round(4).tolist(),
        "points": [
            {"speaker": speaker, "label": label, "x": x, "y": y}
            for (speaker, label), (x, y) in sorted(zip(rows, points.tolist(), strict=True))
        ],
        "centres": {
            label: points[labels == label].mean(axis=0).round(4).tolist()
            for label in np.unique(labels).tolist()
        },
        "description": _DESCRIPTION,
    }
