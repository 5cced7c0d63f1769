"""TIMIT and Buckeye keep words and phones in two files of one name."""

from pathlib import Path

WORDS_BESIDE = {".phn": ".wrd", ".phones": ".words"}
PHONES_BESIDE = {words: phones for phones, words in WORDS_BESIDE.items()}


def companions_of(path: Path) -> list[Path]:
    """Where the other file may be. Whatever is read from `path` also depends on these."""
    suffix = (WORDS_BESIDE | PHONES_BESIDE).get(path.suffix.lower())
    return [path.with_suffix(suffix), path.with_suffix(suffix.upper())] if suffix else []
