"""The request and replies of classification."""

from typing import Any

from fastapi import UploadFile
from pydantic import BaseModel, Field

from app.experiments.marks import ErasureMark
from app.platform.jobs.routes import JobReply

_EXAMPLE = {"Irish": 0.07, "Scottish": 0.81, "Welsh": 0.12}


class Submission(BaseModel):
    audio: UploadFile = Field(description="A recording of one speaker, in any common format.")
    model: str = Field(
        "", max_length=200, description="A published model's id or name. Left out: the default."
    )
    transcript: str = Field("", max_length=100_000, description="What is said, if it is known.")
    labels: list[str] = Field(
        [], description="Choose among these labels only. Repeat the field for each."
    )


class Classification(ErasureMark):
    file: str = Field(examples=["interview.wav"])
    label: str = Field(description="The label that the speech most resembles.")
    probabilities: dict[str, float] = Field(description="Calibrated.", examples=[_EXAMPLE])
    flags: list[str] = Field(description="Reasons for caution.", examples=[[]])
    systems: dict[str, dict[str, float]] = Field(
        description="Each system's own probabilities.", examples=[{"gmm-ubm": _EXAMPLE}]
    )
    explanation: dict[str, Any] = Field(
        description="From the systems that give one.", examples=[{}]
    )
    model: int = Field(description="The id of the model that answered.", examples=[3])
    synthetic: bool = Field(description="Whether that model was trained on synthetic speech.")
    seconds: float = Field(description="The length of the audio.", examples=[31.5])


class ClassificationJob(JobReply):
    result: Classification | None = Field(description="Null until `state` is `done`.")
