"""The step in which a researcher confirms how an uploaded table is read.

templates/macros/choices.html draws its fields, and this module reads them back.
"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Form, Request
from starlette.datastructures import FormData

from app.platform.web.bodies import form_of
from engine.core.errors import IsoglossError
from engine.formats.tables.mapping import ColumnMapping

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
    guesses: ColumnMapping
    """The columns and filters that were left as we guessed. The reader may still ask about them."""

    def cover(self, in_force: ColumnMapping) -> bool:
        """Whether the researcher has seen every guess that their choices now lead to."""
        columns = {n: h for n, h in in_force.columns.items() if n not in self.mapping.columns}
        rows = {h: tuple(v) for h, v in in_force.rows.items() if h not in self.mapping.rows}
        return ColumnMapping(columns, rows) == self.guesses


async def _read_choices(request: Request) -> Choices:
    form = await form_of(request)
    columns, codes = _pairs(form, "column", "heading"), _pairs(form, "code", "label")
    offered = _filters(_pairs(form, "guessed_filter", "guessed_value"))
    # A guessed filter that the researcher has removed must not be guessed again.
    rows = dict.fromkeys(offered, _ANY_VALUE) | _filters(_pairs(form, "filter", "value"))
    kept = {heading: rows.pop(heading) for heading in offered if rows[heading] == offered[heading]}
    return Choices(
        ColumnMapping(_marked(columns, _CHOSEN), rows, _marked(codes, _CHOSEN)),
        ColumnMapping(_marked(columns, _GUESSED), kept),
    )


SentChoices = Annotated[Choices, Depends(_read_choices)]


def _pairs(form: FormData, first: str, second: str) -> list[tuple[str, str]]:
    """The fields of these two names, side by side, where neither is blank."""
    lefts, rights = ([str(text).strip() for text in form.getlist(name)] for name in (first, second))
    if len(lefts) != len(rights):
        raise IsoglossError("The form was not sent whole. Reload the page and try again.")
    return [pair for pair in zip(lefts, rights, strict=True) if all(pair)]


def _filters(pairs: list[tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    filters: dict[str, tuple[str, ...]] = {}
    for heading, value in pairs:
        filters[heading] = (*filters.get(heading, ()), value)
    return filters


def _marked(pairs: list[tuple[str, str]], mark: str) -> dict[str, str]:
    marked: dict[str, str] = {}
    for name, value in pairs:
        if value.startswith(mark) and marked.setdefault(name, value[1:]) != value[1:]:
            raise IsoglossError(f"{name!r} is given for both {marked[name]!r} and {value[1:]!r}.")
    return marked
