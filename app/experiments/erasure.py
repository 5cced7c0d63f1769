"""What an experiment made of a speaker, and a copy of its files without them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.experiments.contents import (
    Contents,
    read_contents,
    read_model,
)
from app.experiments.models.orm import StoredModel
from app.experiments.orm import Experiment
from app.experiments.service import folder_of
from app.platform import storage
from app.platform.settings import Settings
from engine.experiments.folder import RESULTS_FILE, SCORES_FILE, write_results, write_score_table
from engine.experiments.results import Results

_FINAL = "final.safetensors"


@dataclass(frozen=True)
class Use:
    trained: bool
    """Some model was fitted or calibrated on their speech."""
    trained_final: bool
    """The model that can be published was."""
    scored: bool
    damaged: list[str]
    """Files that cannot be read, so cannot be rid of the speaker except by deleting them."""

    @property
    def only_tested(self) -> bool:
        return self.scored and not self.trained

    def counts_after(self, experiment: Experiment) -> dict[str, int]:
        """The experiment's counts of erased speakers, with this one among them."""
        added = {
            "erased_speakers": self.trained,
            "erased_fold_speakers": self.trained and not self.trained_final,
            "erased_test_speakers": self.only_tested,
        }
        return {name: getattr(experiment, name) + int(one) for name, one in added.items()}


def use_of(experiment: Experiment, settings: Settings, theirs: Sequence[StoredRecording]) -> Use:
    """The models say whom they heard. Where they are lost, all but the test split is assumed."""
    from engine.training.trainer import fingerprints

    folder, speaker = folder_of(experiment, settings), theirs[0].speaker
    contents = read_contents(experiment, settings)
    heard = {
        name: bool(fingerprints([speaker])[0] in model.heard_speakers)
        for name in (*contents.fold_models, _FINAL)
        if (model := read_model(folder / name))
    }
    held_out = any(recording.split == "test" for recording in theirs)
    folds_known = bool(contents.results) and heard.keys() >= set(contents.fold_models)
    trained_final = heard.get(_FINAL, not held_out and (any(heard.values()) or not folds_known))
    if contents.scores is not None:
        scored = any(score.speaker == speaker for score in contents.scores.rows)
    else:
        scored = held_out or not any(recording.split for recording in theirs)
    readable = {RESULTS_FILE: contents.results, SCORES_FILE: contents.scores}
    readable_names = {name for name, content in readable.items() if content} | heard.keys()
    expected = (RESULTS_FILE, SCORES_FILE, *contents.fold_models, _FINAL)
    damaged = [name for name in expected if name not in readable_names and (folder / name).exists()]
    return Use(trained_final or any(heard.values()), trained_final, scored, damaged)


def copy_without(
    experiment: Experiment,
    settings: Settings,
    speaker: str,
    use: Use,
    unnamed: Callable[[str], str],
    into: Path,
) -> None:
    """Their scores, their point on the map and their name go. Overall figures stay, marked."""
    folder, marked = folder_of(experiment, settings), Experiment(**use.counts_after(experiment))
    contents = read_contents(experiment, settings)
    _copy_tables(contents, speaker, unnamed, marked.erasure_mark, into)
    marks = dict.fromkeys(contents.fold_models, "") | {_FINAL: marked.model_erasure_mark}
    for name, mark in marks.items():
        if model := read_model(folder / name):
            changes = _remarks(model.about, unnamed, mark)
            if changes == _remarks(model.about, str, model.about.get("erasure_mark", "")):
                storage.link_or_copy(folder / name, into / name)
            else:
                replace(model, about=model.about | changes).save(into / name)
    storage.sync_folder(into)


def adopt(db: Session, experiment: Experiment, use: Use, folder: str) -> None:
    """Point its rows at the copy, and count the speaker. The caller commits."""
    for name, count in use.counts_after(experiment).items():
        setattr(experiment, name, count)
    experiment.folder = folder
    for model in db.scalars(select(StoredModel).filter_by(experiment_id=experiment.id)):
        model.file = f"{folder}/{_FINAL}"


def _copy_tables(
    contents: Contents, speaker: str, unnamed: Callable[[str], str], mark: str, into: Path
) -> None:
    if scores := contents.scores:
        rows = [row for row in scores.rows if row.speaker != speaker]
        write_score_table(scores._replace(rows=rows), into)
    if contents.results:
        results = contents.results.model_dump()
        for model in results["models"]:
            model["speakers"] = [name for name in model["speakers"] if name != speaker]
        if plane := results["map"]:
            plane["points"] = [point for point in plane["points"] if point["speaker"] != speaker]
        write_results(Results.model_validate(results | _remarks(results, unnamed, mark)), into)


def _remarks(about: dict[str, Any], unnamed: Callable[[str], str], mark: str) -> dict[str, Any]:
    remarks: dict[str, Any] = {
        "notes": list(map(unnamed, about["notes"])),
        "left_out": {system: unnamed(why) for system, why in about["left_out"].items()},
    }
    if mark:
        remarks["erasure_mark"] = mark
    return remarks
