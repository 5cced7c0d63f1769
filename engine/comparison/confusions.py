"""Which labels are confused, and on which clips listeners and the machine disagree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from engine.comparison.panel import Panel
from engine.core.arrays import Array

_LISTED = 8


def dendrogram(matrix: Array, labels: Sequence[str]) -> dict[str, Any] | None:
    """Average linkage on how often each of two labels is answered for the other.

    A merge is [first, second, rate]. As in SciPy, the labels are numbered from 0 and each merge
    takes the next number. None with fewer than three labels that have clips, or no confusion.
    """
    present = np.flatnonzero(matrix.sum(axis=1))
    shares = (matrix[present] / matrix[present].sum(axis=1, keepdims=True))[:, present]
    rates = ((shares + shares.T) / 2)[np.triu_indices(len(present), 1)]
    if len(present) < 3 or not rates.any():
        return None
    tree = linkage(1 - rates, "average")
    return {
        "labels": [labels[index] for index in present.tolist()],
        "order": leaves_list(tree).tolist(),
        "merges": [[int(a), int(b), round(float(1 - height), 12)] for a, b, height, _ in tree],
    }


def disagreements(panel: Panel, system: str) -> dict[str, list[dict[str, Any]]]:
    """The clips that the machine got right and most listeners wrong, and the reverse.

    They are ranked by (right + 1) / (judgements + 2), so ten listeners who all erred count for
    more than one who did.
    """
    machine, probabilities = panel.systems[system], panel.probabilities(system)
    votes, judgement_counts = panel.votes[machine.clip], panel.judgement_counts[machine.clip]
    rows, most = np.arange(len(machine)), votes.max(axis=1)
    right = votes[rows, machine.truth]
    confidence = None if probabilities is None else probabilities[rows, machine.answer]
    gaps = np.abs(machine.right - (right + 1) / (judgement_counts + 2))
    order = np.lexsort((rows if confidence is None else -confidence, -gaps.round(12)))
    order = order[gaps[order] > 0.5]

    def entry(row: int) -> dict[str, Any]:
        return {
            "recording": panel.recordings[machine.clip[row]],
            "label": panel.labels[machine.truth[row]],
            "judgements": int(judgement_counts[row]),
            "correct": int(right[row]),
            "commonest_answers": [
                label for label, n in zip(panel.labels, votes[row], strict=True) if n == most[row]
            ],
            "machine_answer": panel.labels[machine.answer[row]],
            "machine_probability": None if confidence is None else float(confidence[row]),
        }

    return {
        side: [entry(row) for row in order[machine.right[order] == machine_right][:_LISTED]]
        for side, machine_right in (("machine_right", 1), ("listeners_right", 0))
    }
