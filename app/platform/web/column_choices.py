"""Reads the form in which a researcher confirms an uploaded table's columns and row filters.

templates/macros/choices.html draws that form.
"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Form, Request
from starlette.datastructures import FormData

from app.platform.web.dependencies import form_of
from engine.core.errors import IsoglossError
from engine.formats.tables.mapping import ColumnMapping

_CHOSEN, _GUESSED = "=", "~"
"""Prefixes of a select's value. `=` alone means no column, and an empty value means undecided."""
_ANY_VALUE = ("*",)

ApiColumns = Annotated[
    list[str] | None,
    Form(description="`NAME=HEADING`: the heading that holds one of our columns. Repeatable."),
]
ApiRows = Annotated[
    list[str] | None, Form(description="`HEADING=VALUE`: read only these rows. Repeatable.")
]


@dataclass(frozen=True)
class ColumnChoices:
    mapping: ColumnMapping
    guesses: ColumnMapping
    """The guessed columns and filters that were left unchanged. These may still raise questions."""

    def confirms(self, in_force: ColumnMapping) -> bool:
        """Whether the researcher has already been shown every guess in the mapping now in force."""
        chosen, mapped, filters = self.mapping, in_force.columns, in_force.rows
        columns = {name: mapped[name] for name in mapped if name not in chosen.columns}
        rows = {name: tuple(kept) for name, kept in filters.items() if name not in chosen.rows}
        return ColumnMapping(columns, rows) == self.guesses


async def _read_choices(request: Request) -> ColumnChoices:
    form = await form_of(request)
    columns, codes = _pairs(form, "column", "heading"), _pairs(form, "code", "label")
    guessed = _filters(_pairs(form, "guessed_filter", "guessed_value"))
    # A guessed filter that the researcher has removed must not be guessed again.
    rows = dict.fromkeys(guessed, _ANY_VALUE) | _filters(_pairs(form, "filter", "value"))
    unchanged = {
        heading: rows.pop(heading) for heading in guessed if rows[heading] == guessed[heading]
    }
    return ColumnChoices(
        ColumnMapping(_values_marked(columns, _CHOSEN), rows, _values_marked(codes, _CHOSEN)),
        ColumnMapping(_values_marked(columns, _GUESSED), unchanged),
    )


SentChoices = Annotated[ColumnChoices, Depends(_read_choices)]


def _pairs(form: FormData, first: str, second: str) -> list[tuple[str, str]]:
    """Pair up the values of two repeated fields, leaving out any pair with a blank."""
    lefts, rights = ([str(text).strip() for text in form.getlist(name)] for name in (first, second))
    if len(lefts) != len(rights):
        raise IsoglossError("The form was incomplete. Reload the page and try again.")
    return [pair for pair in zip(lefts, rights, strict=True) if all(pair)]


def _filters(pairs: list[tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    filters: dict[str, tuple[str, ...]] = {}
    for heading, value in pairs:
        filters[heading] = (*filters.get(heading, ()), value)
    return filters


def _values_marked(pairs: list[tuple[str, str]], mark: str) -> dict[str, str]:
    marked: dict[str, str] = {}
    for name, value in pairs:
        if value.startswith(mark) and marked.setdefault(name, value[1:]) != value[1:]:
            raise IsoglossError(f"{name!r} is given for both {marked[name]!r} and {value[1:]!r}.")
    return marked
