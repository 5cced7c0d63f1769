"""The machine judges each clip as it is played, with a model that never heard its speaker."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from app.corpora.service import as_recording
from app.experiments.orm import Experiment
from app.experiments.service import folder_of
from app.platform.jobs.service import JobContext
from app.platform.settings import Settings
from app.studies.clips import clip_audio
from app.studies.orm import ClipScore, StoredClip
from engine.analysis.features import SpokenSeconds
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import one_blas_thread
from engine.core.errors import IsoglossError
from engine.experiments.results import Results
from engine.training.model import MIN_SECONDS, Model

_TOGETHER = 8
"""Clips that share the cores, and are in memory, at one time."""


def judge_clips(
    work: JobContext,
    experiment: Experiment,
    results: Results,
    clips: Sequence[StoredClip],
    labels: Sequence[str],
) -> Iterator[ClipScore]:
    """It chooses among the labels that listeners are offered. A system may pass over a clip."""
    settings, runtime = work.settings, work.settings.runtime()
    wants_text = any(system.text for system in results.systems.values())
    done = 0
    for fold in results.models:
        if not (own := [clip for clip in clips if clip.recording.speaker in fold.speakers]):
            continue
        if not (path := folder_of(experiment, settings) / fold.file).is_file():
            raise IsoglossError(
                f"The experiment's model {path.name} is missing. Restore it from a backup, or "
                "run the experiment again."
            )
        model = Model.load(path)
        offered = [label for label in labels if label in model.labels]
        for start in range(0, len(own), _TOGETHER):
            work.progress("Scoring the clips as they are played", done / len(clips))
            batch = own[start : start + _TOGETHER]
            played = zip(
                batch, runtime.device.map(partial(as_played, settings), batch), strict=True
            )
            scheduler = Scheduler(runtime)
            spoken = {
                clip: speech
                for clip, speech in played
                if scheduler.get(SpokenSeconds(), speech) >= MIN_SECONDS
            }
            with one_blas_thread():
                found = model.probabilities(list(spoken.values()), offered, scheduler)
            for clip, shares in zip(spoken, found, strict=True):
                yield ClipScore(
                    clip_id=clip.id,
                    fold=fold.fold,
                    with_text=wants_text
                    and bool(clip.recording.transcript or clip.recording.alignment),
                    probabilities=shares,
                )
            done += len(batch)


def as_played(settings: Settings, clip: StoredClip) -> Speech:
    """The samples that listeners hear, with the corpus's text for just that span."""
    recording = Speech.of_recording(as_recording(clip.recording, settings))
    origin = recording.cut(clip.start, clip.start + clip.seconds)
    return replace(Speech.of_audio(clip_audio(settings, clip)), origin=origin)
