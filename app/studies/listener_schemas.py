"""What the API takes and gives for a study's listeners and invitations."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from app.platform.web.api import Reply
from app.studies.listeners import MAX_REASON
from app.studies.questions import Reply as Replied
from app.studies.recruitment import MAX_INVITATIONS
from app.studies.schemas import Wanted


class Exclusion(Wanted):
    reason: str = Field(
        max_length=MAX_REASON, description="Empty takes the flag away.", examples=["Pilot"]
    )


class NewInvitations(Wanted):
    count: int = Field(ge=1, le=MAX_INVITATIONS, examples=[20])


class ListenerReply(Reply):
    pseudonym: str = Field(examples=["L-7KQ2M9XWD4"])
    status: Literal["active", "idle", "complete", "screened_out"]
    condition: str = Field(examples=["practice"])
    about: dict[str, Replied] | None = Field(examples=[{"age": 34}])
    headphones: Literal["passed", "failed"] | None
    judged: int = Field(examples=[20])
    unheard: int
    checks: int
    checks_missed: int
    median_seconds: float | None = Field(examples=[21.4])
    exclusions: list[str] = Field(examples=[["missed 2 of 2 attention checks"]])
    consented_at: datetime
    ended_at: datetime | None


class InvitationReply(Reply):
    number: int = Field(examples=[1])
    link: str
    status: Literal["unused", "cancelled", "active", "complete", "screened_out", "withdrawn"]
    erased: bool
    """Whether they withdrew or were erased. One who had finished first is still `complete`."""
    listener: str | None
    cancelled: bool
    """Whether its link has been stopped, used or not."""
