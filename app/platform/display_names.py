"""The names that researchers give to corpora, experiments, studies and so on."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, Protocol, TypeVar

from engine.core.errors import IsoglossError
from engine.core.names import name_key

MAX_LENGTH = 120


class NamedRow(Protocol):
    id: Any
    name: Any


Named = TypeVar("Named", bound=NamedRow)


def shown_name(row: NamedRow) -> str:
    """The row's name, with its id if another row has the same name: `Pilot (no. 3)`.

    Call this while the row's session is open.
    """
    from sqlalchemy import func, select  # Slow to import, and the command line imports this module.
    from sqlalchemy.orm import object_session

    db, table = object_session(row), type(row)
    if db is None:  # The row has just been deleted.
        return str(row.name)
    key = ("shared names", table)
    if key not in db.info:  # A session lasts for one request, so a list costs one query.
        shared = select(table.name).group_by(table.name).having(func.count() > 1)
        db.info[key] = set(db.scalars(shared))
    return f"{row.name} (no. {row.id})" if row.name in db.info[key] else str(row.name)


def rows_named(rows: Sequence[Named], name: str) -> list[Named]:
    """The rows with this name, ignoring case, or if there are none, those equal by `name_key`.

    The stricter test comes first, so that `Dr. Ito` and `Dr. Ito.` can each still be chosen.
    """
    exact = [row for row in rows if row.name.casefold() == name.casefold()]
    return exact or [row for row in rows if name_key(row.name) == name_key(name)]


def tidy_name(typed: str, owner: str) -> str:
    """Remove stray spaces and invisible characters. `owner`, as in "the token", is for errors."""
    spaced = " ".join(unicodedata.normalize("NFC", typed).split())
    name = "".join(c for c in spaced if c.isprintable() or c in "\u200c\u200d").strip()
    if not name:
        raise IsoglossError(f"Give {owner} a name.")
    if len(name) > MAX_LENGTH:
        raise IsoglossError(f"The name of {owner} can have at most {MAX_LENGTH} characters.")
    return name


def upload_name(typed: str, filename: str | None, owner: str) -> str:
    """The typed name or, if that is blank, the uploaded file's name without its extension."""
    return tidy_name(typed.strip() or PureWindowsPath(filename or "").stem[:MAX_LENGTH], owner)


def corpus_name(manifest: Path) -> str:
    """The manifest's file name without its extension, or its folder's if that is "manifest"."""
    path = manifest.resolve()
    return (path.parent.name if path.stem.lower() == "manifest" else path.stem)[:MAX_LENGTH]
