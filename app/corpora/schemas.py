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
    """A hash of the content. `isogloss evaluate` gives the same one for the imported files."""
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
    """The first 1,000 problems."""
    notes: list[str]
    balance: list[LabelBalance]
    speaker_seconds: dict[str, float] = Field(default={}, examples=[{"s017": 24.2}])
    """The seconds of audio of each speaker. In an interview, only their own turns count."""
    tiers: list[str] = Field(default=[], examples=[["Informant", "Interviewer"]])
    """The possible values of `tier`, when an annotation has no tier named after its speaker."""


class UploadReply(Reply):
    id: int = Field(examples=[1])
    name: str = Field(examples=["Regions"])
    job: JobReply
    """The job that checks the upload or, once that is requested, imports it."""
    findings: Findings | None
    """Null until the upload has been checked."""
    corpus_id: int | None
    """Null until the upload has been imported."""


class Erased(Reply):
    recordings: int = Field(examples=[2])
    clips: int = Field(examples=[1])
    models: list[int]
    """Models that were trained on the speaker. They remain until they are deleted."""
    experiments: list[int]
    """Experiments with any model that was trained or calibrated on the speaker."""
    tested_experiments: list[int]
    """Experiments that only tested on the speaker."""
    damaged_experiments: list[int]
    """Experiments whose damaged files were deleted, since they may have named the speaker."""
    corpora: list[int]
    """Other corpora that have the same audio."""
    comparisons: list[int]
    """Uploaded comparisons from which the speaker's rows were removed."""
    deleted_comparisons: list[int]
    """Those comparisons that were deleted, because they had no other rows or were damaged."""
    discarded_uploads: list[int]
    """Uploads that held the speaker's audio and had not been imported."""
    unchecked_uploads: list[int]
    """Uploads that have not been read in full, and so may hold the speaker's audio."""
