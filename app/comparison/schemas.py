"""The filters in a comparison's URL, and the API's replies about comparisons.

docs/comparison-reference.md lists the replies' further fields.
"""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.platform.database import MAX_ID
from app.platform.jobs.routes import JobReply
from app.platform.web.api import Reply
from engine.reports.comparison.filters import Filters


class QueryFilters(Filters):
    experiment: int = Field(
        default=0,
        ge=0,
        le=MAX_ID,
        description="The experiment whose scores of the clips are shown. 0 is the study's own.",
    )


class Selection(QueryFilters):
    """One recording, or else a cell by its place in the matrix."""

    recording: str = ""
    side: Literal["listeners", "machine", "difference"] = "difference"
    row: int = 0
    column: int = 0


class UploadedReply(Reply):
    id: int = Field(examples=[1])
    name: str = Field(examples=["Pilot in another tool"])
    created_at: datetime


class NewScoring(BaseModel):
    experiment_id: int = Field(description="Or an imported model's `experiment_id`.", examples=[3])


class ScoringReply(Reply):
    experiment_id: int = Field(examples=[3])
    job: JobReply
    unscored: dict[str, list[str]] = Field(default={})
    """Once the job is done: by reason, the recordings whose clips could not be scored."""


class Chance(Reply):
    """What always giving the commonest label would score."""

    accuracy: float | None = Field(examples=[0.25])
    uar: float | None = Field(examples=[0.25])


class Side(Reply):
    """The listeners, or one system. A statistic that is undefined is null."""

    model_config = ConfigDict(extra="allow")

    answers: int = Field(examples=[479])
    correct: int = Field(examples=[279])
    accuracy: float | None = Field(examples=[0.582])
    interval: list[float] | None = Field(examples=[[0.51, 0.65]])
    uar: float | None = Field(examples=[0.59])
    chance: Chance
    eer: float | None
    confusion: list[list[int]]
    """A row for each true label and a column for each answer."""
    error_consistency: float | None = Field(examples=[0.21])
    """Cohen's κ between its right and wrong answers and a listener's."""


class TaskComparisonReply(Reply):
    """Of a study whose task is `rating` or `same-different`."""

    model_config = ConfigDict(extra="allow")

    task: str = Field(examples=["rating"])
    listeners: dict[str, Any]
    systems: dict[str, dict[str, Any]]
    notes: list[str]
    methods: str


class ComparisonReply(Reply):
    model_config = ConfigDict(extra="allow")

    labels: list[str] = Field(examples=[["Irish", "Scottish"]])
    names: dict[str, str] = Field(examples=[{"Irish": "Irish", "Scottish": "Scots English"}])
    """What the study calls each label."""
    subset: list[str] = Field(examples=[["Only female speakers"]])
    """The filters that change these figures, in words."""
    erasure_mark: str = Field(examples=[""])
    """Empty unless a speaker of the scoring experiment has since been erased."""
    machine: str | None = Field(examples=["fused"])
    """Only the clips that this system scored are counted."""
    synthetic: bool
    listeners: Side
    systems: dict[str, Side]
    notes: list[str]
    methods: str
