"""How much of a clip's allowance of plays is used, so that it holds in any browser."""

from pydantic import BaseModel, Field
from sqlalchemy import Connection, update

from app.listening.answers import Seconds, own_trial
from app.studies.listeners.orm import Trial


class Playback(BaseModel):
    plays: int = Field(ge=1, le=1_000_000)
    position: Seconds | None
    """None once the play has ended."""


def store(connection: Connection, link: str, key: str, token: str, playback: Playback) -> None:
    """Reports can arrive out of order, so one is kept only if it is further on than the last."""
    if (trial := own_trial(connection, link, key, token)) is None:
        return
    position = playback.position
    behind = Trial.played_to.is_not(None) if position is None else Trial.played_to < position
    earlier = (Trial.plays < playback.plays) | ((Trial.plays == playback.plays) & behind)
    values = {"plays": playback.plays, "played_to": position}
    connection.execute(update(Trial).where(Trial.id == trial.id, earlier).values(values))
