"""The API route by which a page or a program follows a job's progress."""

from datetime import datetime
from typing import Any

from pydantic import Field

from app.platform.database import find
from app.platform.jobs.orm import Job, JobState
from app.platform.web.api import Reply, api_router
from app.platform.web.dependencies import Db
from engine.core.time_left import Scope

router = api_router("Jobs")


class TimeLeftReply(Reply):
    seconds: float = Field(examples=[170.0])
    scope: Scope = Field(description="What will then have ended: the job, its folds or this step.")
    at_most: bool = Field(description="Whether it rests on the first fold, which is the slowest.")
    text: str = Field(examples=["about 3 min left for the folds"])


class JobReply(Reply):
    id: int = Field(examples=[12])
    kind: str = Field(examples=["experiment"])
    state: JobState
    stage: str = Field(description="What is being done.", examples=["Fold 2 of 5"])
    share: float = Field(description="How much is done, from 0 to 1.", examples=[0.3])
    time_left: TimeLeftReply | None = Field(
        default=None, description="An estimate, while the job is running at a known pace."
    )
    error: str | None = Field(description="Why it failed.", examples=[None])
    created_at: datetime
    finished_at: datetime | None


@router.get("/jobs/{job_id}", response_model=JobReply)
def get_job(db: Db, job_id: int) -> Any:
    """Poll this until `state` is `done`, `failed` or `cancelled`."""
    return find(db, Job, job_id)
