"""The clips behind a cell of a matrix, with what everyone said of each."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from app.comparison.filters import Selection
from app.platform.refusals import NotFoundError
from engine.comparison.evidence import Clip
from engine.core.wording import counted
from engine.reports.comparison.matrices import BY_JUDGEMENT
from engine.reports.comparison.report import ComparisonReport


@dataclass(frozen=True)
class Heard:
    recording: str
    clip: Clip
    sound: str | None
    judgements: int
    votes: list[tuple[str, int]]
    """The commonest answer first."""
    systems: dict[str, list[tuple[str, float | None]]]
    """For each answer, the systems that gave it and how probable they found it."""


def select_clips(comparison: ComparisonReport, selection: Selection) -> tuple[str, list[Heard]]:
    """A heading, and the clips. Those where most listeners gave the answer come first."""
    panel, row, column = comparison.panel, selection.row, selection.column
    if selection.recording:
        found = [i for i, name in enumerate(panel.recordings) if name == selection.recording]
        heading = comparison.inputs.name_of_recording(selection.recording)
        return heading, [_heard(comparison, clip) for clip in found]
    if not (0 <= row < len(panel.labels) and 0 <= column < len(panel.labels)):
        raise NotFoundError("The matrix has no such cell.")
    chosen = (panel.votes[:, column] > 0) & (selection.side != "machine")
    if comparison.machine and selection.side != "listeners":
        machine = panel.systems[comparison.machine]
        chosen[machine.clip[machine.answer == column]] = True
    clips = np.flatnonzero(chosen & (panel.truth == row))
    clips = clips[
        np.argsort(-panel.votes[clips, column] / panel.judgement_counts[clips], kind="stable")
    ]
    label, answer = comparison.labels[row], comparison.labels[column]
    who = {"listeners": "a listener", "machine": comparison.machine, "difference": "either side"}
    heading = f"Clips of “{label}” that {who[selection.side]} called “{answer}”"
    return heading, [_heard(comparison, clip) for clip in clips.tolist()]


def cell_figures(comparison: ComparisonReport, selection: Selection) -> str:
    """The counts behind the chosen cell, as the main figure has them."""
    matrices, row, column = comparison.matrices, selection.row, selection.column
    machine_counts = "clip" if matrices.weights is None else "judgement"
    sentences = []
    for matrix in matrices.panels:
        if selection.side not in (matrix.name, "difference") or not matrix.totals[row]:
            continue
        written = matrix.written(row, column) or "0"
        if matrix.difference:
            figure = f"{written} points" if matrix.percentages else written
        else:
            noun = "judgement" if matrix.name == "listeners" else machine_counts
            figure = f"{matrix.values[row][column]:,} of {counted(int(matrix.totals[row]), noun)}"
            figure += f" ({written}%)" if matrix.percentages else ""
        sentences.append(f"{matrix.name.capitalize()}: {figure}.")
    if sentences and selection.side != "listeners" and matrices.weights is not None:
        sentences.append(f"{BY_JUDGEMENT}.")
    return " ".join(sentences)


def _heard(comparison: ComparisonReport, clip: int) -> Heard:
    panel = comparison.panel
    name, votes = panel.recordings[clip], panel.votes[clip]
    systems = defaultdict(list)
    for system in sorted(panel.evidence.systems, key=lambda system: system != comparison.machine):
        if score := panel.evidence.systems[system].scores.get(name):
            shares = score.probabilities
            share = shares[panel.labels.index(score.answer)] if shares else None
            systems[score.answer].append((system, share))
    return Heard(
        comparison.inputs.name_of_recording(name),
        panel.clips[clip],
        comparison.inputs.clip_urls.get(name),
        int(votes.sum()),
        [(panel.labels[i], int(votes[i])) for i in np.argsort(-votes, kind="stable") if votes[i]],
        systems,
    )
