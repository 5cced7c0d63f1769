"""What the API takes and gives for studies."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from app.platform.jobs.routes import JobReply
from app.platform.web.api import Reply
from app.studies.design.schema import Design
from app.studies.orm import Status


class Wanted(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewDesign(Wanted):
    design: dict[str, Any] = Field(
        description="The settings of a study file, as JSON. "
        "With `template`, whatever is left out is the template's.",
        examples=[{"template": "accent", "clips": {"seconds": 10}}],
    )


class ChangedDesign(NewDesign):
    revision: str | None = Field(
        None,
        description="The study's, when you fetched it. If it has changed since, the reply is 409.",
    )


class NewStudy(NewDesign):
    corpus_id: int = Field(examples=[1])
    experiment_id: int | None = Field(
        None,
        description="A finished experiment. Only speakers whom it held out are played.",
        examples=[1],
    )


class StudyReply(Reply):
    id: int = Field(examples=[2])
    name: str = Field(examples=["Pilot"])
    """What researchers see. It follows the title until the study is renamed."""
    title: str = Field(examples=["Which accent is it?"])
    """What listeners see."""
    corpus_id: int = Field(examples=[1])
    experiment_id: int | None = Field(examples=[1])
    status: Status
    link: str | None = Field(examples=["https://lab.example/listen/3f9c01d2a47be815"])
    """For listeners, or for Prolific. Null for a study by invitations."""
    labels: list[str] = Field(examples=[["england", "scotland"]])
    set_size: int = Field(examples=[20])
    synthetic: bool
    job: JobReply | None
    """The making of the clips, if it was done in the background."""
    design: Design
    revision: str = Field(examples=["9f2c4e07b1a35d68"])
    """It changes whenever the design does."""
    created_at: datetime
    opened_at: datetime | None
    closed_at: datetime | None
