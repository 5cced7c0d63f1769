"""Studies, their clips, and the scores that an experiment's models gave those clips."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from sqlalchemy import ForeignKey, Index, Text, UniqueConstraint, bindparam, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from app.corpora.orm import StoredCorpus, StoredRecording
from app.platform.database import Base, Numbered, locking, now
from app.platform.jobs.orm import Job
from app.studies.design.schema import Design
from app.studies.plan import ClipRole
from engine.comparison.evidence import clip_name

Status: TypeAlias = Literal["draft", "open", "closed"]


@lru_cache(maxsize=64)
def stored_design(text: str) -> Design:
    return Design.model_validate_json(text)


def listening_path(link: str) -> str:
    """The address at which listeners take a study."""
    return f"/listen/{link}"


def new_secret() -> str:
    return secrets.token_hex(32)


def _title_as_name(context: Any) -> Any:
    return context.get_current_parameters()["title"]


class Study(Numbered):
    __tablename__ = "studies"

    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id", ondelete="CASCADE"), index=True)
    experiment_id: Mapped[int | None] = mapped_column(
        ForeignKey("experiments.id", ondelete="SET NULL")
    )
    title: Mapped[str]
    """What listeners see."""
    name: Mapped[str] = mapped_column(server_default="", default=_title_as_name)
    """What researchers see. It follows the title until the study is renamed."""
    design_json: Mapped[str]
    labels: Mapped[list[str]]
    status: Mapped[Status] = mapped_column(Text, default="draft")
    link: Mapped[str] = mapped_column(unique=True, default=lambda: secrets.token_hex(8))
    """The part of the listeners' address that names this study."""
    secret: Mapped[str] = mapped_column(default=new_secret)
    """The HMAC key from which listeners' keys are derived."""
    set_size: Mapped[int]
    rate: Mapped[int | None]
    """The sample rate of every clip. None until there are clips."""
    folder: Mapped[str | None]
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"))
    """The job that makes the clips and then opens the study."""
    erased_speakers: Mapped[int] = mapped_column(server_default="0", default=0)
    """How many speakers have been erased, with their test clips and the judgements of them."""
    unaligned_recordings: Mapped[int] = mapped_column(server_default="0", default=0)
    """How many recordings were left out on opening, since the chosen words could not be timed."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    opened_at: Mapped[datetime | None]
    closed_at: Mapped[datetime | None]
    tally: Mapped[list[Any] | None] = mapped_column(deferred=True)
    """What its listeners have been assigned. Only `app.studies.listeners.tally` uses it."""

    corpus: Mapped[StoredCorpus] = relationship(lazy="joined")
    job: Mapped[Job | None] = relationship(lazy="joined")

    @property
    def design(self) -> Design:
        return stored_design(self.design_json)

    @property
    def synthetic(self) -> bool:
        return self.corpus.synthetic

    @property
    def opening(self) -> bool:
        return self.status == "draft" and self.job is not None and self.job.active

    @property
    def editable(self) -> bool:
        return self.status == "draft" and not self.opening

    @property
    def revision(self) -> str:
        """A hash of the design, which changes whenever the design does."""
        return hashlib.sha256(self.design_json.encode()).hexdigest()[:16]

    @property
    def path(self) -> str:
        return listening_path(self.link)


LOCK_STUDY = locking(Study).where(Study.id == bindparam("study"))


class StoredClip(Numbered):
    """A recording's excerpt under one condition. A draft's exist for previews, and have no file."""

    __tablename__ = "clips"
    __table_args__ = (Index(None, "study_id", "condition", "recording_id"), Numbered.__table_args__)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), index=True)
    recording_id: Mapped[int] = mapped_column(
        ForeignKey("recordings.id", ondelete="CASCADE"), index=True
    )
    role: Mapped[ClipRole] = mapped_column(Text)
    condition: Mapped[str] = mapped_column(server_default="", default="")
    """Empty if the study has no conditions."""
    start: Mapped[float] = mapped_column(default=0.0)
    """Where the clip starts in its recording, in seconds."""
    seconds: Mapped[float]
    file: Mapped[str | None]

    recording: Mapped[StoredRecording] = relationship(lazy="joined")

    @property
    def name(self) -> str:
        return clip_name(self.recording.name, self.condition)


class Scoring(Numbered):
    """One run of an experiment's models over a study's clips."""

    __tablename__ = "scorings"
    __table_args__ = (UniqueConstraint("study_id", "experiment_id"), Numbered.__table_args__)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    experiment_id: Mapped[int] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), index=True
    )
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"))
    about: Mapped[dict[str, Any] | None]
    """The systems' traits and how they were trained. None until the scores are stored."""

    job: Mapped[Job] = relationship(lazy="joined")

    @property
    def has_matched(self) -> bool:
        """Whether systems were also trained under the clips' conditions. Those are the default."""
        return bool(self.about and self.about.get("matched"))


class ClipScore(Base):
    """A clip has no score if every model was trained on its speaker, or if it holds no speech."""

    __tablename__ = "clip_scores"

    scoring_id: Mapped[int] = mapped_column(
        ForeignKey("scorings.id", ondelete="CASCADE"), primary_key=True
    )
    clip_id: Mapped[int] = mapped_column(
        ForeignKey("clips.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    fold: Mapped[int]
    with_text: Mapped[bool]
    """Whether the systems were given the clip's transcript."""
    probabilities: Mapped[dict[str, Any]]
    """For each system that scored the clip, the probability of each label."""
    matched: Mapped[dict[str, Any] | None]
    """The same from systems that were trained under the clip's condition, if any were."""


def first_finished(scorings: Sequence[Scoring]) -> Scoring | None:
    return next((scoring for scoring in scorings if scoring.about), None)


def best_probabilities(
    db: Session, scoring: Scoring, *, matched: bool
) -> dict[int, dict[str, float]]:
    """By clip, those of the system that the experiment answers with."""
    column = ClipScore.matched if matched else ClipScore.probabilities
    query = select(ClipScore.clip_id, column[(scoring.about or {})["best"]])
    rows = db.execute(query.filter_by(scoring_id=scoring.id))
    return {clip_id: probabilities for clip_id, probabilities in rows if probabilities}


def scorings_of(db: Session, study: Study) -> list[Scoring]:
    """The scoring by the study's own experiment comes first, then the others, oldest first."""
    scorings = db.scalars(select(Scoring).filter_by(study_id=study.id).order_by(Scoring.id))
    return sorted(scorings, key=lambda scoring: scoring.experiment_id != study.experiment_id)
