"""Refuses a field that an API route does not accept. FastAPI alone would ignore it."""

from collections.abc import Iterable
from contextlib import suppress

from fastapi import HTTPException, Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute

from app.platform.rewording import closest_name
from app.platform.web.bodies import SAFE_METHODS, form_of, is_form, takes_form

_MAX_PROBLEMS = 20
_NOT_QUERY = (params.Path, params.Header, params.Cookie)


async def refuse_unknown_fields(request: Request) -> None:
    """A dependency of every API route. It checks the query, form fields and JSON keys."""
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
