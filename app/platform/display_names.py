"""The names that people give to things."""

import unicodedata
from pathlib import Path, PureWindowsPath
from typing import Any, Protocol

from engine.core.errors import IsoglossError

MAX_LENGTH = 120


class Named(Protocol):
    """A row of a table that has these two columns."""

    id: Any
    name: Any


def shown_name(thing: Named) -> str:
    """Its name and, if another of its kind has the same one, its number: `Pilot (no. 3)`.

    Call this while the row's session is open.
    """
    from sqlalchemy import func, select
    from sqlalchemy.orm import object_session

    db, table = object_session(thing), type(thing)
    if db is None:  # It has just been deleted.
        return str(thing.name)
    key = ("shared names", table)
    if key not in db.info:  # A session lasts for one request, so a list costs one query.
        shared = select(table.name).group_by(table.name).having(func.count() > 1)
        db.info[key] = set(db.scalars(shared))
    return f"{thing.name} (no. {thing.id})" if thing.name in db.info[key] else str(thing.name)


def tidy_name(typed: str, of: str) -> str:
    """The name without stray spaces or invisible characters. `of` is as in "the token"."""
    spaced = " ".join(unicodedata.normalize("NFC", typed).split())
    name = "".join(c for c in spaced if c.isprintable() or c in "\u200c\u200d").strip()
    if not name:
        raise IsoglossError(f"Give {of} a name.")
    if len(name) > MAX_LENGTH:
        raise IsoglossError(f"The name of {of} can have at most {MAX_LENGTH} characters.")
    return name


def upload_name(typed: str, filename: str | None, of: str) -> str:
    """What was typed or, failing that, what the file is called."""
    return tidy_name(typed.strip() or PureWindowsPath(filename or "").stem[:MAX_LENGTH], of)


def corpus_name(manifest: Path) -> str:
    """What its manifest is called or, if that says nothing, the manifest's folder."""
    path = manifest.resolve()
    return (path.parent.name if path.stem.lower() == "manifest" else path.stem)[:MAX_LENGTH]
