"""Reads back the scores.csv that an experiment wrote, which may be longer than a user's table."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from engine.formats.tables.writing import unguarded


class Score(NamedTuple):
    recording: str
    speaker: str
    system: str
    probabilities: list[str]
    """In the order of the labels."""
    cells: list[str]


def read_scores(folder: Path) -> Iterator[Score]:
    """The first is the header."""
    with (folder / "scores.csv").open(encoding="utf-8", newline="") as file:
        for cells in csv.reader(file):
            recording, speaker, _label, _fold, system, _answer, *probabilities = cells
            yield Score(unguarded(recording), unguarded(speaker), system, probabilities, cells)
