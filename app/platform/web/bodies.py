"""Reads a request's body from outside its route, reusing whatever FastAPI has already parsed."""

from typing import Annotated

from fastapi import Depends, Request, params
from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData

SAFE_METHODS = {"GET", "HEAD", "OPTIONS"}
"""The HTTP methods that change nothing."""

_FORMS = (b"multipart/form-data", b"application/x-www-form-urlencoded")


def is_form(request: Request) -> bool:
    return parse_options_header(request.headers.get("content-type"))[0] in _FORMS


def takes_form(request: Request) -> bool:
    """Whether the route accepts a form. Only those routes can get a body too large for memory."""
    body = request.scope["route"].body_field
    return body is not None and isinstance(body.field_info, params.Form)


async def form_of(request: Request) -> FormData:
    """The posted form, or an empty one. It has files only if the route accepts files."""
    return await request.form(max_files=0, max_fields=10_000)


async def _form_fields(request: Request) -> dict[str, list[str]]:
    form = await form_of(request)
    return {name: [str(value) for value in form.getlist(name)] for name in form}


FormFields = Annotated[dict[str, list[str]], Depends(_form_fields)]
"""Every field of a posted form, for a route that cannot know their names in advance."""
