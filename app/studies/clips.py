"""A study's stored clips: their rows, their sample rate and their files."""

from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.corpora.service import recordings_of
from app.platform.refusals import ConflictError
from app.platform.settings import Settings
from app.studies.design.files import DesignError
from app.studies.design.schema import Design
from app.studies.orm import StoredClip, Study
from app.studies.plan import TEST_ROLES, ClipPlan
from engine.conditions.condition import Condition
from engine.conditions.settings import NARROWEST_BAND_HZ, require_distinct
from engine.core.audio import Audio

RATES = (8_000, 16_000, 24_000, 48_000)


def new_clips(db: Session, study: Study, design: Design, plan: ClipPlan) -> list[StoredClip]:
    """One for each recording and condition, and one for each voice of the babble."""
    rows, levels = {row.id: row for row in recordings_of(db, study.corpus_id)}, design.levels
    return [
        StoredClip(
            study_id=study.id,
            recording=rows[candidate.id],
            role=role,
            condition=level.name,
            seconds=plan.seconds or candidate.seconds,
        )
        for candidate, role in plan.roles.items()
        for level in ([Condition()] if role == "babble" else levels)
    ]


def common_rate(settings: Settings, design: Design, recordings: Iterable[StoredRecording]) -> int:
    """The recordings' lowest sample rate, so that bandwidth cannot tell clips apart."""
    high_hz = design.clips.high_hz or RATES[-1] / 2
    enough = min((rate for rate in RATES if 0.45 * rate >= high_hz), default=RATES[-1])
    rate = min(
        enough, *(_recorded_rate(settings.data_dir / f) for f in {r.file for r in recordings})
    )
    edges = {"clips.low_hz": design.clips.low_hz}
    edges |= {f"conditions.{x.series or x.name}.low_hz": x.low_hz for x in design.levels}
    for setting, low_hz in edges.items():
        if low_hz > (most := rate / 2 - NARROWEST_BAND_HZ):
            fault = (
                f"Some recordings hold nothing above {rate / 2:g} Hz, so the band would be empty"
            )
            raise DesignError({setting: f"{fault}. Use {most:g} or less"})
    try:
        require_distinct(design.levels, design.clips.low_hz, min(high_hz, rate / 2))
    except ValueError as error:
        raise DesignError({"conditions": str(error)}) from None
    return rate


def _recorded_rate(path: Path) -> int:
    """Opus always decodes at 48 kHz, but its header keeps the source's rate (RFC 7845, 5.1)."""
    from engine.formats.audio.containers import open_track

    with path.open("rb") as file:
        stated = int.from_bytes(file.read(4096).partition(b"OpusHead")[2][4:8], "little")
        file.seek(0)
        with open_track(file) as track:
            return stated if RATES[0] <= stated < track.rate else track.rate


def clips_of(db: Session, study: Study, *, practice: bool = True) -> list[StoredClip]:
    roles = [*TEST_ROLES, "practice"] if practice else TEST_ROLES
    query = select(StoredClip).filter_by(study_id=study.id).where(StoredClip.role.in_(roles))
    return list(db.scalars(query.order_by(StoredClip.id)))


def babble_of(db: Session, study_id: int) -> list[StoredRecording]:
    query = select(StoredClip).filter_by(study_id=study_id, role="babble").order_by(StoredClip.id)
    return [clip.recording for clip in db.scalars(query)]


def clip_path(settings: Settings, clip: StoredClip) -> Path:
    if clip.file is None:
        raise ConflictError("A study's clips are made when it opens.")
    return settings.data_dir / clip.file


def clip_audio(settings: Settings, clip: StoredClip) -> Audio:
    """Exactly the samples that listeners hear."""
    from engine.formats.audio.decoding import decode

    return decode(clip_path(settings, clip), name=f"The clip of {clip.recording.name}")
