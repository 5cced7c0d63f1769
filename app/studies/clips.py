"""A study's clips: which recordings they come from, and their audio as it is played."""

from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.corpora.service import as_recording, recordings_of
from app.experiments.audio_matching import models_for_speakers
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.refusals import ConflictError
from app.platform.settings import Settings
from app.studies.design.files import DesignError
from app.studies.design.schema import Design
from app.studies.orm import StoredClip, Study
from app.studies.plan import Candidate, ClipPlan, plan_clips
from engine.core.audio import Audio
from engine.core.errors import IsoglossError

_RATES = (8_000, 16_000, 24_000, 48_000)


def plan_for(db: Session, settings: Settings, study: Study, design: Design) -> ClipPlan:
    """With an experiment, only speakers whom one of its models never heard can be played."""
    rows = recordings_of(db, study.corpus_id)
    if study.experiment_id is not None:
        experiment = find(db, Experiment, study.experiment_id)
        unheard = models_for_speakers(experiment, settings, rows)
        if experiment.imported and rows and not unheard:
            raise IsoglossError(
                f"The {experiment.noun} has no model that can score any speaker of the corpus. A "
                "model cannot score the speakers that it was trained on, who are recognised by "
                "their audio or else by their names. If these are other people, rename them."
            )
        rows = [row for row in rows if row.speaker in unheard]
    if not rows:
        raise IsoglossError("The corpus has no recording that a study could use.")
    rows.sort(key=lambda row: (row.speaker, row.label, row.digest))
    return plan_clips([Candidate(r.id, r.speaker, r.label, r.seconds) for r in rows], design)


def new_clips(db: Session, study: Study, plan: ClipPlan) -> list[StoredClip]:
    rows = {row.id: row for row in recordings_of(db, study.corpus_id)}
    return [
        StoredClip(
            study_id=study.id,
            recording=rows[candidate.id],
            role=role,
            seconds=plan.seconds or candidate.seconds,
        )
        for candidate, role in plan.roles.items()
    ]


def common_rate(settings: Settings, design: Design, recordings: Iterable[StoredRecording]) -> int:
    """The recordings' lowest sample rate, so that bandwidth cannot tell clips apart."""
    high_hz = design.clips.high_hz or _RATES[-1] / 2
    enough = min((rate for rate in _RATES if 0.45 * rate >= high_hz), default=_RATES[-1])
    rate = min(enough, *(_recorded_rate(settings.data_dir / r.file) for r in recordings))
    if design.clips.low_hz + 200 > rate / 2:
        fault = f"Some recordings hold nothing above {rate / 2:g} Hz, so the band would be empty"
        raise DesignError({"clips.low_hz": fault})
    return rate


def _recorded_rate(path: Path) -> int:
    """Opus always decodes at 48 kHz, but its header keeps the source's rate (RFC 7845, 5.1)."""
    from engine.formats.audio.containers import open_track

    with path.open("rb") as file:
        stated = int.from_bytes(file.read(4096).partition(b"OpusHead")[2][4:8], "little")
        file.seek(0)
        with open_track(file) as track:
            return stated if _RATES[0] <= stated < track.rate else track.rate


def make_wav(
    settings: Settings, design: Design, clip: StoredClip, rate: int
) -> tuple[float, bytes]:
    """Render a clip. Returns its start in the recording, in seconds, and its WAV file."""
    from app.studies import rendering
    from engine.corpus.samples import load_audio

    audio = load_audio(as_recording(clip.recording, settings))
    start = rendering.excerpt_start(audio, clip.seconds)
    band = {"low_hz": design.clips.low_hz, "high_hz": design.clips.high_hz or rate / 2}
    try:
        rendered = rendering.render(audio, start=start, seconds=clip.seconds, rate=rate, **band)
    except IsoglossError as error:
        raise IsoglossError(f"No clip can be made of {clip.recording.name}: {error}") from None
    return start, rendering.wav_bytes(rendered.samples, rate)


def clips_of(db: Session, study: Study, *, practice: bool = True) -> list[StoredClip]:
    clips = db.scalars(select(StoredClip).filter_by(study_id=study.id).order_by(StoredClip.id))
    return [clip for clip in clips if practice or clip.role != "practice"]


def clip_path(settings: Settings, clip: StoredClip) -> Path:
    if clip.file is None:
        raise ConflictError("A study's clips are made when it opens.")
    return settings.data_dir / clip.file


def clip_audio(settings: Settings, clip: StoredClip) -> Audio:
    """Exactly the samples that listeners hear."""
    from engine.formats.audio.decoding import decode

    return decode(clip_path(settings, clip), name=f"The clip of {clip.recording.name}")
