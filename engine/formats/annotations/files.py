"""Reading the text files that other tools write."""

import re
from pathlib import Path

from engine.core.errors import IsoglossError
from engine.formats.text import Decoded, decode_text

MAX_BYTES = 256 << 20

# French, German, Spanish, Portuguese, Italian, Catalan, Scandinavian, Icelandic and Irish.
_WESTERN_LANGUAGES = (
    "àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíóúüñ¿¡", "áâãàçéêíóôõúü", "àèéìòù", "àçéèíïòóúü·", "åäöæøé",
    "áðéíóúýþæö",
)  # fmt: skip
_WESTERN_SIGNS = "‘’“”–—…«»°£€\xa0"


def read_text(path: Path, what: str, *, only_unicode: bool = False) -> str:
    """An error calls the file `what`."""
    return read_decoded(path, what, only_unicode=only_unicode).text


def read_decoded(path: Path, what: str, *, only_unicode: bool = False) -> Decoded:
    """Praat and CMUdict also write Latin-1, so that is read too, with a note."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise IsoglossError(f"it is larger than {MAX_BYTES >> 20} MB")
        content = path.read_bytes()
        if content.startswith((b"ooBinaryFile", b'"Praat chronological')):
            raise IsoglossError("open it in Praat, and choose Save > Save as text file")
        decoded = decode_text(content, path.name)
        if decoded is None or (decoded.notes and (only_unicode or not _is_western(decoded.text))):
            raise IsoglossError(
                "it is not in Unicode, and its encoding is unknown; save it as UTF-8"
            )
        return decoded
    except OSError as error:
        raise IsoglossError(f"The {what} {path.name} cannot be read: {error.strerror}.") from error
    except IsoglossError as error:
        raise IsoglossError(f"The {what} {path.name} cannot be read: {error}.") from error


def _is_western(content: str) -> bool:
    """Another code page, read as Windows-1252, gives letters that no one language has together."""
    letters = {c for c in set(content.lower()) if not c.isascii() and c not in _WESTERN_SIGNS}
    in_one_language = any(letters <= set(language) for language in _WESTERN_LANGUAGES)
    return in_one_language and not re.search("[À-ÿ]{4}", content)
