"""Reading a request's body beside its route. What FastAPI has parsed is not parsed again."""

from typing import Annotated

from fastapi import Depends, Request, params
from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData

READING = {"GET", "HEAD", "OPTIONS"}
"""The methods that change nothing."""

_FORMS = (b"multipart/form-data", b"application/x-www-form-urlencoded")


def is_form(request: Request) -> bool:
    return parse_options_header(request.headers.get("content-type"))[0] in _FORMS


def takes_form(request: Request) -> bool:
    """Whether the route does. Only such a route's body can be too large to hold in memory."""
    body = request.scope["route"].body_field
    return body is not None and isinstance(body.field_info, params.Form)


async def form_of(request: Request) -> FormData:
    """Empty if the body is not a form. It has files only for a route that takes some."""
    return await request.form(max_files=0, max_fields=10_000)


async def _form_fields(request: Request) -> dict[str, list[str]]:
    form = await form_of(request)
    return {name: [str(value) for value in form.getlist(name)] for name in form}


FormFields = Annotated[dict[str, list[str]], Depends(_form_fields)]
"""Every field of a posted form, for a route that cannot know their names in advance."""
