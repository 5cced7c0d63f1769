"""How an experiment used a speaker, and a copy of its files with that speaker erased."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.experiments.audio_matching import AudioIndex, audio_hashes
from app.experiments.contents import Contents, read_contents, read_model
from app.experiments.orm import FINAL_MODEL, Experiment, StoredModel
from app.experiments.service import folder_of
from app.platform import storage
from app.platform.settings import Settings
from engine.core.fingerprints import fingerprints
from engine.core.private_paths import without_folders
from engine.experiments.folder import RESULTS_FILE, SCORES_FILE, write_results, write_score_table
from engine.experiments.results import Results


@dataclass(frozen=True)
class SpeakerUse:
    names: set[str]
    """The speakers whose scores must go. There are several if they cannot be told apart."""
    trained: bool
    """Some model was fitted or calibrated on their speech."""
    trained_final: bool
    """The model that can be published was."""
    scored: bool
    damaged: list[str]
    """Files that cannot be read, so the only way to remove the speaker is to delete them."""
    hashes: set[str] = field(default_factory=set)
    """Of all their audio, if the experiment was imported."""

    @property
    def only_tested(self) -> bool:
        return self.scored and not self.trained

    def counts_after(self, experiment: Experiment) -> dict[str, int]:
        """The experiment's counts of erased speakers, including this one."""
        added = {
            "erased_speakers": self.trained,
            "erased_fold_speakers": self.trained and not self.trained_final,
            "erased_test_speakers": self.only_tested,
        }
        return {name: getattr(experiment, name) + int(adds) for name, adds in added.items()}


def use_of(
    experiment: Experiment, settings: Settings, recordings: Sequence[StoredRecording]
) -> SpeakerUse:
    """How it used the speaker of these recordings.

    The models record whom they heard. If they are lost, assume all but the test split.
    """
    folder, speaker = folder_of(experiment, settings), recordings[0].speaker
    contents = read_contents(experiment, settings)
    files = (*contents.fold_models, FINAL_MODEL)
    heard = {
        name: bool(fingerprints([speaker])[0] in model.heard_speakers)
        for name in files
        if (model := read_model(folder / name))
    }
    unread = [*contents.unreadable_tables, *(name for name in files if name not in heard)]
    damaged = [name for name in unread if (folder / name).exists()]
    if experiment.imported:
        return _use_by_audio(experiment, contents, recordings, damaged)
    held_out = any(recording.split == "test" for recording in recordings)
    folds_known = bool(contents.results) and heard.keys() >= set(contents.fold_models)
    final = heard.get(FINAL_MODEL, not held_out and (any(heard.values()) or not folds_known))
    if contents.scores:
        scored = any(row.speaker == speaker for row in contents.scores.rows)
    else:
        scored = held_out or not any(recording.split for recording in recordings)
    return SpeakerUse({speaker}, final or any(heard.values()), final, scored, damaged)


def _use_by_audio(
    experiment: Experiment,
    contents: Contents,
    recordings: Sequence[StoredRecording],
    damaged: list[str],
) -> SpeakerUse:
    """An import may know the speaker by another name, or give their name to someone else."""
    results, rows = contents.results, contents.scores.rows if contents.scores else []
    match = AudioIndex(experiment, results).match(recordings)
    names, speaker, titles = match.names, recordings[0].speaker, {r.name for r in recordings}
    if not results and contents.scores:  # Only the results could say which rows are theirs.
        damaged = [*damaged, SCORES_FILE]
    elif results and not results.audio_hashes:  # The first release listed no tested audio.
        namesakes = {row.speaker for row in rows if row.recording in titles}
        folds = (model for model in results.models if model.file not in match.heard_by)
        held_out = {name for model in folds for name in model.speakers}
        if match.heard_by:
            names = held_out & {speaker, *namesakes} or held_out
        else:
            names = namesakes & {speaker}
    scored = any(row.speaker in names for row in rows)
    trained, final = bool(match.heard_by), FINAL_MODEL in match.heard_by
    return SpeakerUse(names, trained, final, scored, damaged, match.hashes)


def without_names(message: str, recordings: Iterable[str], speakers: Iterable[str]) -> str:
    """A note or an error, with "(erased)" in place of these recordings and quoted speakers."""
    names = {*recordings, *map(repr, speakers)}
    names |= set(map(without_folders, names))
    for name in sorted((name for name in names if name in message), key=len, reverse=True):
        message = re.sub(rf"(?<![\w/.-]){re.escape(name)}(?![\w/-])", "(erased)", message)
    return message


def copy_without(
    experiment: Experiment,
    settings: Settings,
    recordings: Sequence[StoredRecording],
    use: SpeakerUse,
    into: Path,
) -> None:
    """Remove the speaker's scores, map points and name. The overall figures stay, with a mark."""
    folder, marked = folder_of(experiment, settings), Experiment(**use.counts_after(experiment))
    contents, titles = read_contents(experiment, settings), {r.name for r in recordings}
    if (scores := contents.scores) and SCORES_FILE not in use.damaged:
        titles.update(row.recording for row in scores.rows if row.speaker in use.names)
        kept = [row for row in scores.rows if row.speaker not in use.names]
        write_score_table(scores._replace(rows=kept), into)

    def redact(message: str) -> str:
        return without_names(message, titles, {recordings[0].speaker, *use.names})

    if contents.results:
        results = _without_speakers(contents.results, use.names)
        write_results(Results(**results | _remarks(results, redact, marked.erasure_mark)), into)
    marks = dict.fromkeys(contents.fold_models, "") | {FINAL_MODEL: marked.model_erasure_mark}
    hashes = use.hashes | audio_hashes(recordings)
    for name, mark in marks.items():
        if model := read_model(folder / name):
            changes = _remarks(model.about, redact, mark)
            before = _remarks(model.about, str, model.about.get("erasure_mark", ""))
            others = model.map and model.map.without(hashes)
            if changes == before and others is model.map:
                storage.link_or_copy(folder / name, into / name)
            else:
                replace(model, about=model.about | changes, map=others).save(into / name)
    storage.sync_folder(into)


def adopt_copy(db: Session, experiment: Experiment, use: SpeakerUse, folder: str) -> None:
    """Point the experiment's rows at the copy, and count the speaker. The caller commits."""
    for name, count in use.counts_after(experiment).items():
        setattr(experiment, name, count)
    experiment.folder = folder
    if (hashes := experiment.audio_hashes) and RESULTS_FILE in hashes:
        experiment.audio_hashes = hashes | {
            RESULTS_FILE: sorted({*hashes[RESULTS_FILE]} - use.hashes)
        }
    for model in db.scalars(select(StoredModel).filter_by(experiment_id=experiment.id)):
        model.file = f"{folder}/{FINAL_MODEL}"


def _without_speakers(results: Results, names: set[str]) -> dict[str, Any]:
    kept = results.model_dump(exclude={"audio_hashes": names})
    for model in kept["models"]:
        model["speakers"] = [name for name in model["speakers"] if name not in names]
    return kept | {"map": results.map and results.map.without(names)}


def _remarks(about: Mapping[str, Any], redact: Callable[[str], str], mark: str) -> dict[str, Any]:
    """The free text that results and models both hold, redacted, with any erasure mark."""
    remarks: dict[str, Any] = {
        "notes": list(map(redact, about["notes"])),
        "left_out": {system: redact(reason) for system, reason in about["left_out"].items()},
    }
    return remarks | {"erasure_mark": mark} if mark else remarks
