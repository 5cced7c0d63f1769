"""What a finished experiment's folder holds, read so that a lost or damaged file stops nothing."""

import csv
import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.experiments.orm import Experiment
from app.experiments.scores import Score, read_scores
from app.experiments.service import folder_of
from app.platform.settings import Settings
from engine.core.errors import IsoglossError
from engine.core.files import read_if_present

if TYPE_CHECKING:
    from engine.training.model import Model

RESULTS, SCORES = "results.json", "scores.csv"
ERASURE_MARK = "erasure_mark"
"""The key, in results.json and in a model's `about`, that tells of speakers since erased."""
_MODEL = re.compile(r"\w+/[\w-]+\.safetensors")


@dataclass(frozen=True)
class Contents:
    """None stands for a file that is missing or damaged."""

    results: dict[str, Any] | None
    scores: list[Score] | None
    """The header comes first."""
    fold_models: list[str]
    """The files that should be there, relative to the folder."""


def read_contents(experiment: Experiment, settings: Settings) -> Contents:
    folder = folder_of(experiment, settings)
    results, scores = _results(folder), _scores(folder)
    if results and scores and _cut_short(experiment, results, scores[1:]):
        scores = None
    present = (path.relative_to(folder).as_posix() for path in folder.glob("*/*.safetensors"))
    names = [model["file"] for model in results["models"]] if results else sorted(present)
    return Contents(results, scores, names)


def read_model(path: Path) -> "Model | None":
    """Its checksums show any damage."""
    from engine.training.model import Model

    try:
        return Model.load(path) if read_if_present(path) else None
    except IsoglossError:
        return None


def _results(folder: Path) -> dict[str, Any] | None:
    try:
        results = json.loads(read_if_present(folder / RESULTS) or b"")
    except ValueError:
        return None
    match results:
        case {"systems": dict(), "notes": list(), "left_out": dict(), "models": list(models)}:
            if all(isinstance(m, dict) and _MODEL.fullmatch(str(m.get("file"))) for m in models):
                return dict(results)
    return None


def _scores(folder: Path) -> list[Score] | None:
    if not (read_if_present(folder / SCORES) or b"").endswith(b"\n"):
        return None
    try:
        header, *rows = scores = list(read_scores(folder))
        for row in rows:
            if len([float(p) for p in row.probabilities]) != len(header.probabilities):
                return None
    except (ValueError, csv.Error):
        return None
    return scores if header.speaker == "speaker" else None


def _cut_short(experiment: Experiment, results: dict[str, Any], rows: list[Score]) -> bool:
    """An erasure takes a speaker from the map too, but not from the count of recordings."""
    if not experiment.erasure_mark:
        counts = Counter(row.system for row in rows)
        return any(
            counts[name] < own.get("recordings", 0) for name, own in results["systems"].items()
        )
    mapped = {point.get("speaker") for point in (results.get("map") or {}).get("points", ())}
    return not mapped <= {row.speaker for row in rows}
