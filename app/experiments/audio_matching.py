"""Recognise the app's recordings in imported experiments and models, by hashes of the audio.

Names are a poor guide, since one person can have two and two people can share one. They are used
only if no audio of a corpus is recognised, as when it was cut or decoded differently.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from app.corpora.orm import StoredRecording
from app.experiments.orm import FINAL_MODEL, Experiment
from app.experiments.service import results_of
from app.platform.settings import Settings
from engine.core.fingerprints import as_hex, fingerprints
from engine.core.grouping import group_pairs
from engine.experiments.folder import RESULTS_FILE
from engine.experiments.results import FoldModel, Results

_LONE_MODEL = FoldModel.model_construct(fold=1, file=FINAL_MODEL, speakers=[])
"""An imported model, as if it were the only fold of an experiment."""


@dataclass(frozen=True)
class SpeakerMatch:
    names: set[str]
    """What the results call the speaker. Empty if they were not tested, or no hashes are listed."""
    hashes: set[str]
    heard_by: set[str]
    """The files of the models that were trained or calibrated on any recording of theirs."""


class AudioIndex:
    """The audio that one imported experiment tested, and that each of its models heard."""

    def __init__(self, experiment: Experiment, results: Results | None) -> None:
        by_file = experiment.audio_hashes or {}
        self._heard = {file: set(by_file[file]) for file in by_file if file != RESULTS_FILE}
        self._tested = results.audio_hashes if results else {}
        self._speaker_of = {h: name for name, hashes in self._tested.items() for h in hashes}

    def match(self, recordings: Iterable[StoredRecording]) -> SpeakerMatch:
        """Match one speaker's recordings, and all others of any tested speaker whom they match."""
        hashes = audio_hashes(recordings)
        names = {self._speaker_of[h] for h in hashes if h in self._speaker_of}
        hashes.update(*(self._tested[name] for name in names))
        heard_by = {file for file, heard in self._heard.items() if heard & hashes}
        return SpeakerMatch(names, hashes, heard_by)

    def models_trained_on_name(self, speaker: str) -> set[str]:
        (name,) = as_hex(fingerprints([speaker]))
        return {file for file, heard in self._heard.items() if name in heard}


def audio_hashes(recordings: Iterable[StoredRecording]) -> set[str]:
    return set(as_hex(fingerprints(recording.digest for recording in recordings)))


def _holds_any(experiment: Experiment, hashes: set[str]) -> bool:
    return not hashes.isdisjoint(chain(*(experiment.audio_hashes or {}).values()))


def shares_audio(experiment: Experiment, recordings: Iterable[StoredRecording]) -> bool:
    """Whether it is an import that was trained or tested on any of this audio."""
    return experiment.imported and _holds_any(experiment, audio_hashes(recordings))


def imports_sharing_audio(db: Session, recordings: Iterable[StoredRecording]) -> list[Experiment]:
    hashes = audio_hashes(recordings)
    query = select(Experiment).filter_by(corpus_id=None).options(undefer(Experiment.audio_hashes))
    imports = db.scalars(query.order_by(Experiment.id))
    return [experiment for experiment in imports if _holds_any(experiment, hashes)]


def models_for_speakers(
    experiment: Experiment, settings: Settings, recordings: Sequence[StoredRecording]
) -> dict[str, FoldModel]:
    """For each speaker of a whole corpus, a model that never heard them, if there is one."""
    results = None if experiment.model_only else results_of(experiment, settings)
    models = results.models if results else [_LONE_MODEL]
    held_out_by_name = {speaker: model for model in models for speaker in model.speakers}
    if not (experiment.imported and models):
        return held_out_by_name
    index, chosen = AudioIndex(experiment, results), {}
    by_audio = shares_audio(experiment, recordings)
    for speaker, theirs in group_pairs((row.speaker, row) for row in recordings).items():
        heard_by = (
            index.match(theirs).heard_by if by_audio else index.models_trained_on_name(speaker)
        )
        # Prefer the model that held out this name, in case it is the same person in other audio.
        for model in filter(None, [held_out_by_name.get(speaker), *models]):
            if model.file not in heard_by:
                chosen[speaker] = model
                break
    return chosen
