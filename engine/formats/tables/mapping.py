"""A user's choices about a table: its columns, which rows to read, and what codes stand for."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Self

from engine.core.errors import IsoglossError
from engine.core.names import column_key, name_key

NONE = ""
"""As a heading, the column is absent. As a label, the code is not an answer."""


@dataclass(frozen=True)
class ColumnMapping:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's heading, or NONE, by column name."""
    rows: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """A row is read if, under each heading, it has one of the values. * stands for any text."""
    codes: Mapping[str, str] = field(default_factory=dict)
    """The label, or NONE, that each button or key stands for."""

    def __bool__(self) -> bool:
        return bool(self.columns or self.rows or self.codes)

    @classmethod
    def from_options(
        cls,
        columns: Iterable[str] | None = None,
        rows: Iterable[str] | None = None,
        codes: Iterable[str] | None = None,
    ) -> Self:
        """From the texts of --column NAME=HEADING, --rows HEADING=VALUE and --code CODE=LABEL."""
        accepted: dict[str, tuple[str, ...]] = {}
        for heading, value in _pairs(rows, "--rows", "HEADING=VALUE"):
            accepted[heading] = (*accepted.get(heading, ()), value)
        named = ((column_key(n), h) for n, h in _pairs(columns, "--column", "NAME=HEADING"))
        coded = _pairs(codes, "--code", "CODE=LABEL")
        return cls(_unique(named, "--column"), accepted, _unique(coded, "--code"))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        with suppress(ValueError, AttributeError):
            stored = json.loads(text)
            columns, rows, codes = (stored.get(part, {}) for part in ("columns", "rows", "codes"))
            lists = [[*columns.values(), *codes.values()], *rows.values()]
            if all(isinstance(v, list) and all(isinstance(s, str) for s in v) for v in lists):
                return cls(columns, {heading: tuple(rows[heading]) for heading in rows}, codes)
        raise IsoglossError("The saved choice of columns is damaged. Upload the files again.")

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)


def _pairs(texts: Iterable[str] | None, option: str, form: str) -> Iterator[tuple[str, str]]:
    for text in texts or ():
        left, equals, right = text[1:].partition("=")  # The = key can be a code.
        if not equals or not (left := (text[0] + left).strip()):
            raise IsoglossError(f"{option} {text!r} is not of the form {form}.")
        yield left, right.strip()


def _unique(pairs: Iterable[tuple[str, str]], option: str) -> dict[str, str]:
    chosen: dict[str, tuple[str, str]] = {}
    for left, right in pairs:
        _, earlier = chosen.setdefault(name_key(left) or left, (left, right))
        if name_key(earlier) != name_key(right):
            raise IsoglossError(f"{option} gives {left!r} as both {earlier!r} and {right!r}.")
    return dict(chosen.values())
