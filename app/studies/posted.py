"""A posted form whose fields are not known until the study's design is."""

from typing import Annotated

from fastapi import Depends, Request

from app.platform.web.bodies import form_of


async def _posted(request: Request) -> dict[str, list[str]]:
    form = await form_of(request)
    return {name: [str(value) for value in form.getlist(name)] for name in form}


Posted = Annotated[dict[str, list[str]], Depends(_posted)]
