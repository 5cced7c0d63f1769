"""What the routes of the REST API share: their prefix, errors, pagination and strict fields."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any, Generic, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from app.platform.database import MAX_ID
from app.platform.rewording import closest_name
from app.platform.web.dependencies import SAFE_METHODS, form_of, is_form, takes_form
from app.platform.web.error_replies import ErrorReply

Item = TypeVar("Item")

_token = HTTPBearer(auto_error=False, description="From `isogloss token create NAME`.")
_MAX_PROBLEMS = 20
_NOT_QUERY = (params.Path, params.Header, params.Cookie)


def api_router(*tags: str) -> APIRouter:
    """A router under /api/v1. The guard checks the token; `_token` only documents it in OpenAPI."""
    return APIRouter(
        prefix="/api/v1",
        tags=list(tags),
        dependencies=[Depends(_token), Depends(_refuse_unknown_fields)],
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


async def _refuse_unknown_fields(request: Request) -> None:
    """Refuse a query parameter, form field or JSON key that FastAPI alone would ignore."""
    route: APIRoute = request.scope["route"]
    parameters = get_flat_params(route.dependant)
    query = [field.alias for field in parameters if not isinstance(field.field_info, _NOT_QUERY)]
    body = _body_fields(route)
    problems = [
        *_unknown(request.query_params, "query parameter", query, body, "the body"),
        *_unknown(await _sent_in_body(request, route), "field", body, query, "the query string"),
    ]
    if problems:
        raise HTTPException(422, "\n".join(problems[:_MAX_PROBLEMS]))


def _body_fields(route: APIRoute) -> list[str]:
    model = route.body_field.field_info.annotation if route.body_field else None
    return [field.alias or name for name, field in getattr(model, "model_fields", {}).items()]


async def _sent_in_body(request: Request, route: APIRoute) -> Iterable[str]:
    """The names in the body. Empty for a body of the wrong type, which FastAPI refuses itself."""
    if request.method in SAFE_METHODS:
        return ()
    if takes_form(request):
        return await form_of(request)
    if is_form(request):
        return () if route.body_field else await form_of(request)
    with suppress(ValueError, RecursionError):
        if isinstance(sent := await request.json(), dict):
            return sent
    return ()


def _unknown(
    sent: Iterable[str], kind: str, known: list[str], misplaced: list[str], right_place: str
) -> Iterable[str]:
    for name in sent:
        if name in known:
            continue
        if name in misplaced:
            advice = f"Send it in {right_place}."
        elif closest := closest_name(name, known):
            advice = f"Did you mean {closest!r}?"
        else:
            advice = f"This takes {', '.join(known) or 'none'}."
        yield f"There is no {kind} {name[:100]!r}. {advice}"
