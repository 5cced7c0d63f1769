"""Corpora, recordings and uploads as the API shows them."""

from datetime import datetime

from pydantic import Field

from app.platform.jobs.routes import JobReply
from app.platform.web.api import Reply
from engine.corpus.recording import Sex, Split


class Size(Reply):
    recordings: int = Field(examples=[196])
    speakers: int = Field(examples=[196])
    seconds: float = Field(examples=[4810.5])


class CorpusReply(Reply):
    id: int = Field(examples=[1])
    name: str = Field(examples=["Regions"])
    labels: list[str] = Field(examples=[["Irish", "Scottish", "Welsh"]])
    synthetic: bool = Field(examples=[False])
    digest: str
    """Of its content, as `isogloss evaluate` gives it for the files that were imported."""
    created_at: datetime
    size: Size


class RecordingReply(Reply):
    id: int = Field(examples=[17])
    name: str = Field(examples=["audio/s017.wav"])
    """The `recording` column of scores and judgements."""
    speaker: str = Field(examples=["s017"])
    label: str = Field(examples=["Welsh"])
    seconds: float = Field(examples=[24.2])
    sex: Sex | None
    age: float | None
    transcript: str | None
    split: Split | None
    details: dict[str, str]
    """The manifest's other columns."""


class LabelBalance(Size):
    label: str
    female: int
    male: int


class Findings(Size):
    synthetic: bool
    problem_count: int
    problems: list[str] = Field(examples=[["row 7: audio/s006.wav: the file was not found"]])
    """The first thousand."""
    notes: list[str]
    balance: list[LabelBalance]
    speaker_seconds: dict[str, float] = Field(default={}, examples=[{"s017": 24.2}])
    """Each speaker's own audio, which in an interview is their turns."""
    tiers: list[str] = Field(default=[], examples=[["Informant", "Interviewer"]])
    """Those to choose from as `tier`, where an annotation has none named after its speaker."""


class UploadReply(Reply):
    id: int = Field(examples=[1])
    name: str = Field(examples=["Regions"])
    job: JobReply
    """The check and, once it is asked for, the import."""
    findings: Findings | None
    """Null until it has been checked."""
    corpus_id: int | None
    """Null until it has been imported."""


class Erased(Reply):
    recordings: int = Field(examples=[2])
    clips: int = Field(examples=[1])
    models: list[int]
    """Those that were trained on the speaker. They stay until they are deleted."""
    experiments: list[int]
    """Those with any model that was trained or calibrated on the speaker."""
    tested_experiments: list[int]
    """Those that only tested the speaker."""
    damaged_experiments: list[int]
    """Those that had damaged files, which may have named the speaker and were deleted."""
    corpora: list[int]
    """Others that have the same audio."""
    comparisons: list[int]
    """Uploaded tables from which their rows were taken."""
    deleted_comparisons: list[int]
    """Those of them that had no other rows, or were damaged."""
    discarded_uploads: list[int]
    """They held the speaker's audio, and had not been imported."""
    unchecked_uploads: list[int]
    """They have not been read in full, so they may hold it."""
