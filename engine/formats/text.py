"""Decoding users' text files, and parsing TOML."""

import math
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from charset_normalizer import from_bytes

from engine.core.errors import IsoglossError

MAX_BYTES = 256 << 20
UNKNOWN_ENCODING = "it is not in Unicode, and its encoding is unknown; save it as UTF-8"

# French, German, Spanish, Portuguese, Italian, Catalan, Scandinavian, Icelandic and Irish.
_WESTERN_LETTERS = (
    "àâæçéèêëîïôœùûüÿ äöüßé áéíóúüñ¿¡ áâãàçéêíóôõúü àèéìòù àçéèíïòóúü· åäöæøé áðéíóúýþæö"
)
_WESTERN_SIGNS = "‘’“”–—…«»°£€\xa0"
_TOML_STRING_OR_COMMENT = re.compile(
    r'''("""(?:\\.?|[^\\])*?(?:"{3,5}|\Z)|"(?:\\.|[^"\\\n])*"?'''
    r"""|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*)""",
    re.DOTALL,
)


class DecodedText(NamedTuple):
    text: str
    notes: tuple[str, ...] = ()
    """Empty for Unicode. Otherwise it lists the letters that were read, for the user to check."""


def decode_text(data: bytes, name: str) -> DecodedText:
    """Decode UTF-8, UTF-16 or, with a note, Windows-1252, which Excel and Praat also write.

    A few accented letters cannot identify a code page, so no other is tried, and the library's
    tests of language and plausibility are turned off: they prefer Windows-1252 for some UTF-8.
    """
    matches = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=math.inf,
        language_threshold=math.inf,
        preemptive_behaviour=False,
    )
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None:
        raise IsoglossError("it is not text in a known encoding; save it as UTF-8")
    text = str(match).lstrip("\ufeff")
    if match.encoding != "cp1252" or text.isascii():
        return DecodedText(text)
    letters = " ".join(sorted(letter for letter in set(text) if not letter.isascii())[:20])
    note = (
        f"{name} is not in UTF-8, so it was read as Western European (Windows-1252), with the "
        f"characters {letters}. If it should hold others, save it as UTF-8."
    )
    return DecodedText(text, (note,))


def check_western(decoded: DecodedText) -> None:
    """Refuse text from another code page, which gives letters that no one language has together."""
    if not decoded.notes:
        return
    letters = {c for c in set(decoded.text.lower()) if not c.isascii() and c not in _WESTERN_SIGNS}
    in_one_language = any(map(letters.issubset, _WESTERN_LETTERS.split()))
    if not in_one_language or re.search("[À-ÿ]{4}", decoded.text):
        raise IsoglossError(UNKNOWN_ENCODING)


def read_bytes(path: Path) -> bytes:
    """Read a file within the limit. The caller adds the file's name to the message of an error."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise IsoglossError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise IsoglossError(f"it cannot be read ({error.strerror})") from error


def read_text(path: Path) -> DecodedText:
    return decode_text(read_bytes(path), path.name)


def decode_unicode(data: bytes, name: str) -> str:
    """Decode a file in a format that must be Unicode, such as TOML."""
    with suppress(IsoglossError):
        if not (decoded := decode_text(data, name)).notes:
            return decoded.text
    raise IsoglossError(f"{name} is not text in UTF-8. Choose that encoding when you save it.")


def parse_toml(text: str) -> dict[str, Any]:
    """Accepts any line ends, and the no-break spaces of settings copied from a web page."""
    parts = _TOML_STRING_OR_COMMENT.split(re.sub(r"\r\n?", "\n", text.lstrip("\ufeff")))
    parts[::2] = [syntax.replace("\xa0", " ") for syntax in parts[::2]]
    try:
        return tomllib.loads("".join(parts))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise IsoglossError(
            f"It is not valid TOML: {error}. Text goes between straight quotation marks, numbers "
            "take a decimal point, and true and false are in lower case."
        ) from None
