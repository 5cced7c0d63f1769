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
    """A router under /api/v1. The guard checks the token; `_token` only documents it in OpenAPI."""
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
    """The decorator options of a route that replies with a file."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


class Reply(BaseModel):
    """The base of the API's replies. `model_validate` can fill one from an ORM row.

    Generated clients use these classes' names, so a released one is never renamed.
    """

    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int = Field(description="How many there are on all pages together.", examples=[1])
    limit: int = Field(examples=[50])
    offset: int = Field(examples=[0])


class Pagination:
    def __init__(
        self,
        limit: Annotated[int, Query(ge=1, le=500, description="The most items to list.")] = 50,
        offset: Annotated[int, Query(ge=0, le=MAX_ID, description="How many to skip.")] = 0,
    ) -> None:
        self.limit, self.offset = limit, offset

    def of(self, db: Session, query: Select[Any], to_reply: Callable[[Any], Item]) -> Page[Item]:
        """One page of a query's rows. The query must be ordered."""
        total = db.scalar(select(func.count()).select_from(query.order_by(None).subquery())) or 0
        rows = db.scalars(query.limit(self.limit).offset(self.offset)).all()
        return Page(
            items=list(map(to_reply, rows)), total=total, limit=self.limit, offset=self.offset
        )

    def of_list(self, items: list[Item]) -> Page[Item]:
        """One page of a list that is already in memory."""
        shown = items[self.offset : self.offset + self.limit]
        return Page(items=shown, total=len(items), limit=self.limit, offset=self.offset)


Paging = Annotated[Pagination, Depends()]
