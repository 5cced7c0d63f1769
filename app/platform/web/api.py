"""What the routes of the REST API share: their prefix, their errors and their pagination."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from fastapi import APIRouter, Depends, Query, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from app.platform.database import MAX_ID
from app.platform.web.error_replies import ErrorReply
from app.platform.web.unknown_fields import refuse_unknown_fields

Item = TypeVar("Item")

_token = HTTPBearer(auto_error=False, description="From `isogloss token create NAME`.")


def api_router(*tags: str) -> APIRouter:
    """The guard checks the token. It is named here only so that the schema shows it."""
    return APIRouter(
        prefix="/api/v1",
        tags=list(tags),
        dependencies=[Depends(_token), Depends(refuse_unknown_fields)],
        responses={
            "4XX": {"model": ErrorReply, "description": "The request was refused"},
            503: {"model": ErrorReply, "description": "The database or disk is unavailable"},
        },
    )


def file_reply(media_type: str) -> dict[str, Any]:
    """The options of a route whose reply is a file."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


class Reply(BaseModel):
    """Can be filled from a row, with `model_validate`."""

    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int = Field(description="How many there are on all pages together.", examples=[1])
    limit: int = Field(examples=[50])
    offset: int = Field(examples=[0])


class Window:
    def __init__(
        self,
        limit: Annotated[int, Query(ge=1, le=500, description="The most items to list.")] = 50,
        offset: Annotated[int, Query(ge=0, le=MAX_ID, description="How many to skip.")] = 0,
    ) -> None:
        self.limit, self.offset = limit, offset

    def of(self, db: Session, query: Select[Any], show: Callable[[Any], Item]) -> Page[Item]:
        """The query must have an order."""
        total = db.scalar(select(func.count()).select_from(query.order_by(None).subquery())) or 0
        rows = db.scalars(query.limit(self.limit).offset(self.offset)).all()
        return Page(items=list(map(show, rows)), total=total, limit=self.limit, offset=self.offset)

    def of_list(self, items: list[Item]) -> Page[Item]:
        """For a list that is worked out rather than queried."""
        shown = items[self.offset : self.offset + self.limit]
        return Page(items=shown, total=len(items), limit=self.limit, offset=self.offset)


Paging = Annotated[Window, Depends()]
