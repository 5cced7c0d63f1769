"""The clips behind a cell of a confusion matrix, with the listeners' and systems' answers."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from app.comparison.schemas import Selection
from app.platform.refusals import NotFoundError
from engine.comparison.evidence import Clip
from engine.core.wording import counted
from engine.reports.comparison.matrices import BY_JUDGEMENT
from engine.reports.comparison.report import ComparisonReport


@dataclass(frozen=True)
class ClipAnswers:
    recording: str
    clip: Clip
    audio_url: str | None
    judgements: int
    votes: list[tuple[str, int]]
    """Listeners' answers with their counts, the commonest first."""
    systems: dict[str, list[tuple[str, float | None]]]
    """For each answer, the systems that gave it and their probability for it."""


def select_clips(
    comparison: ComparisonReport, selection: Selection
) -> tuple[str, list[ClipAnswers]]:
    """A heading and the cell's clips, ordered by the share of listeners who gave its answer."""
    panel, row, column = comparison.panel, selection.row, selection.column
    if selection.recording:
        matching = [i for i, name in enumerate(panel.recordings) if name == selection.recording]
        heading = comparison.inputs.name_of_recording(selection.recording)
        return heading, [_clip_answers(comparison, clip) for clip in matching]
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
    return heading, [_clip_answers(comparison, clip) for clip in clips.tolist()]


def cell_figures(comparison: ComparisonReport, selection: Selection) -> str:
    """Sentences that give the counts behind the chosen cell."""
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


def _clip_answers(comparison: ComparisonReport, clip: int) -> ClipAnswers:
    panel = comparison.panel
    name, votes = panel.recordings[clip], panel.votes[clip]
    systems = defaultdict(list)
    for system in sorted(panel.evidence.systems, key=lambda system: system != comparison.machine):
        if score := panel.evidence.systems[system].scores.get(name):
            probabilities = score.probabilities
            probability = probabilities[panel.labels.index(score.answer)] if probabilities else None
            systems[score.answer].append((system, probability))
    return ClipAnswers(
        comparison.inputs.name_of_recording(name),
        panel.clips[clip],
        comparison.inputs.clip_urls.get(name),
        int(votes.sum()),
        [(panel.labels[i], int(votes[i])) for i in np.argsort(-votes, kind="stable") if votes[i]],
        systems,
    )
