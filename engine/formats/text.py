"""From the bytes of a user's file to its text."""

import re
import tomllib
from contextlib import suppress
from typing import Any, NamedTuple

from charset_normalizer import from_bytes

from engine.core.errors import IsoglossError

_WESTERN = "cp1252"


class Decoded(NamedTuple):
    text: str
    notes: tuple[str, ...] = ()
    """What was assumed, for the user to check."""


def decode_text(data: bytes, name: str) -> Decoded | None:
    """Unicode or, with a note, the code page that Excel saves in across the West. None if neither.

    Nothing tells one code page from another by a few accented letters, so no other is tried.
    """
    matches = from_bytes(
        data, threshold=1, preemptive_behaviour=False, cp_isolation=["utf_8", "utf_16", _WESTERN]
    )
    match = min(matches, key=lambda one: one.encoding == _WESTERN, default=None)
    if match is None:
        return None
    text = str(match).lstrip("\ufeff")
    if match.encoding != _WESTERN or text.isascii():
        return Decoded(text)
    letters = " ".join(sorted(letter for letter in set(text) if not letter.isascii())[:20])
    note = (
        f"{name} is not in UTF-8, so it was read as Western European (Windows-1252), with the "
        f"characters {letters}. If it should hold others, save it as UTF-8."
    )
    return Decoded(text, (note,))


def toml_text(data: bytes, name: str) -> str:
    """TOML is Unicode by definition, so no code page is assumed."""
    decoded = decode_text(data, name)
    if decoded is None or decoded.notes:
        raise IsoglossError(f"{name} is not text in UTF-8. Choose that encoding when you save it.")
    return decoded.text


def parse_toml(text: str) -> dict[str, Any]:
    """With any line ends, and the no-break spaces that come with settings copied from a page."""
    lines = re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))
    try:
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(lines)
        return tomllib.loads(lines.replace("\xa0", " "))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise IsoglossError(
            f"It is not valid TOML: {error}. Text goes between straight quotation marks, numbers "
            "take a decimal point, and true and false are in lower case."
        ) from None
