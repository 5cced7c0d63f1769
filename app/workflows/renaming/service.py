"""Renaming, for the page and the API."""

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.platform.names import Named, tidy_name


class NewName(BaseModel):
    name: str = Field(examples=["Second attempt"])


def rename(db: Session, thing: Named, typed: str) -> None:
    thing.name = tidy_name(typed, f"the {type(thing).__name__.removeprefix('Stored').lower()}")
    db.commit()
