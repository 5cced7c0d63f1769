"""The step in which a researcher confirms how an uploaded table is read.

templates/macros/choices.html draws its fields, and this module reads them back.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Form, Request
from starlette.datastructures import FormData

from app.web.bodies import form_of
from engine.corpus.mapping import ColumnMapping
from engine.errors import IsoglossError

_CHOSEN, _GUESSED = "=", "~"
"""The first character of a select's value. `=` alone chooses none, and a blank leaves it open."""
_ANY_VALUE = ("*",)

ApiColumns = Annotated[
    list[str] | None,
    Form(description="`NAME=HEADING`: the heading that holds one of our columns. Repeatable."),
]
ApiRows = Annotated[
    list[str] | None, Form(description="`HEADING=VALUE`: read only these rows. Repeatable.")
]


@dataclass(frozen=True)
class Choices:
    mapping: ColumnMapping
    guesses: Mapping[str, str]
    """The columns that were left as we guessed. The reader may still ask about these."""


async def _read_choices(request: Request) -> Choices:
    form = await form_of(request)
    rows: dict[str, tuple[str, ...]] = {}
    for heading, value in _pairs(form, "filter", "value"):
        rows[heading] = (*rows.get(heading, ()), value)
    # A filter that the researcher has removed must not come back as a guess.
    lifted = {str(heading): _ANY_VALUE for heading in form.getlist("filtered")}
    columns, codes = _pairs(form, "column", "heading"), _pairs(form, "code", "label")
    mapping = ColumnMapping(_marked(columns, _CHOSEN), lifted | rows, _marked(codes, _CHOSEN))
    return Choices(mapping, _marked(columns, _GUESSED))


SentChoices = Annotated[Choices, Depends(_read_choices)]


def _pairs(form: FormData, first: str, second: str) -> list[tuple[str, str]]:
    """The fields of these two names, side by side, where neither is blank."""
    lefts, rights = ([str(text).strip() for text in form.getlist(name)] for name in (first, second))
    if len(lefts) != len(rights):
        raise IsoglossError("The form was not sent whole. Reload the page and try again.")
    return [pair for pair in zip(lefts, rights, strict=True) if all(pair)]


def _marked(pairs: list[tuple[str, str]], mark: str) -> dict[str, str]:
    marked: dict[str, str] = {}
    for name, value in pairs:
        if value.startswith(mark) and marked.setdefault(name, value[1:]) != value[1:]:
            raise IsoglossError(f"{name!r} is given for both {marked[name]!r} and {value[1:]!r}.")
    return marked
