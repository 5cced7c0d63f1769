"""Makes a study's audio: each recording's excerpt, under each of the conditions."""

import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path

from app.corpora.orm import StoredRecording
from app.corpora.service import as_recording
from app.platform import storage
from app.platform.settings import Settings
from app.studies.design.schema import Design
from app.studies.design.sections import MAX_CLIP_SECONDS
from app.studies.orm import StoredClip
from app.studies.plan import MIN_SECONDS
from engine.compute.device import cpu
from engine.compute.runtime import Runtime
from engine.conditions.level import wav_bytes
from engine.conditions.noise import Babble
from engine.conditions.rendering import Rendering, excerpt_start
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.core.grouping import group_pairs
from engine.core.progress import Progress
from engine.core.spans import Span
from engine.corpus.recording import Recording
from engine.corpus.samples import load_audio


def timed_words(settings: Settings, design: Design, recording: Recording) -> Span | None:
    """The span of the design's chosen words. None if they cannot be timed, or make no clip."""
    from engine.analysis.phones.passages import passage_span
    from engine.analysis.scheduler import Scheduler

    clips, scheduler = design.clips, Scheduler(Runtime(cpu(1), settings.cache_dir))
    if not (span := passage_span(recording, clips.from_words, clips.to_words, scheduler)):
        return None
    start = round(span[0], 3)
    seconds = clips.seconds or round(span[1] - start, 3)
    fits = MIN_SECONDS <= seconds <= min(MAX_CLIP_SECONDS, recording.seconds - start + 0.01)
    return (start, start + seconds) if fits else None


class ClipMaker:
    def __init__(
        self, settings: Settings, design: Design, rate: int, voices: Iterable[StoredRecording]
    ) -> None:
        self._settings, self._design = settings, design
        babble = Babble(tuple(as_recording(row, settings) for row in voices))
        self.renderings = {
            level.name: Rendering(design.in_band(level), rate, design.seed, babble)
            for level in design.levels
        }

    def preview(self, row: StoredRecording, seconds: float, condition: str) -> Audio:
        """A draft's clip. `seconds` is its planned length, before its condition shortens it."""
        recording = as_recording(row, self._settings)
        audio = load_audio(recording)
        start, seconds = self._excerpt(recording, audio, seconds)
        return self._render(recording, audio, condition, start, self._cut(condition, seconds))

    def write_all(self, clips: Sequence[StoredClip], folder: Path, progress: Progress) -> None:
        """Give each new clip its start, its length and its file, decoding each recording once."""
        groups = group_pairs((clip.recording, clip) for clip in clips if clip.role != "babble")
        work = [(as_recording(row, self._settings), group) for row, group in groups.items()]

        def write(item: tuple[Recording, list[StoredClip]]) -> None:
            recording, group = item
            audio = load_audio(recording)
            start, seconds = self._excerpt(recording, audio, group[0].seconds)
            for clip in group:
                clip.start, clip.seconds = start, self._cut(clip.condition, seconds)
                path = new_clip_path(folder)
                path.write_bytes(self._wav(recording, audio, clip))
                clip.file = storage.relative_path(self._settings, path)

        for done, _ in enumerate(cpu().map(write, work), 1):
            progress("Making clips", done / len(work))

    def wav_again(self, clip: StoredClip) -> bytes:
        """The file of a clip that already has its start and length."""
        recording = as_recording(clip.recording, self._settings)
        return self._wav(recording, load_audio(recording), clip)

    def _excerpt(self, recording: Recording, audio: Audio, seconds: float) -> tuple[float, float]:
        """The start and length that all the recording's conditions share."""
        if not self._design.clips.from_words:
            return excerpt_start(audio, seconds), seconds
        if span := timed_words(self._settings, self._design, recording):
            return span[0], round(span[1] - span[0], 3)
        raise IsoglossError(
            f"The chosen words could not be timed in {recording.id}, so the study leaves it out."
        )

    def _cut(self, condition: str, seconds: float) -> float:
        return min(self.renderings[condition].condition.seconds or seconds, seconds)

    def _wav(self, recording: Recording, audio: Audio, clip: StoredClip) -> bytes:
        rendered = self._render(recording, audio, clip.condition, clip.start, clip.seconds)
        return wav_bytes(rendered.samples, rendered.rate)

    def _render(
        self, recording: Recording, audio: Audio, condition: str, start: float, seconds: float
    ) -> Audio:
        rendering = self.renderings[condition]
        try:
            return rendering.clip(audio, recording.digest, start=start, seconds=seconds)
        except IsoglossError as error:
            raise IsoglossError(f"No clip can be made of {recording.id}: {error}") from None


def new_clip_path(folder: Path) -> Path:
    return folder / f"{secrets.token_hex(8)}.wav"
