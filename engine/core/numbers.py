"""The one parser of numbers that users type, in a table, a study file or a form."""

import math
import re
import unicodedata
from collections.abc import Callable, Container, Iterable

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,\s'])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
_DECIMAL = re.compile(r"[+-]?\d+([.,])\d+")


class AmbiguousNumberError(ValueError):
    """A number such as 1,234, whose mark could be a decimal mark or a thousands separator."""

    def __init__(self, text: str) -> None:
        self.decimal, self.whole = text.replace(",", "."), re.sub("[.,]", "", text)
        super().__init__(
            f"{text!r} could be {self.decimal} or {self.whole}; "
            f"write {self.decimal}0 or {self.whole}"
        )


def parse_number(text: str, decimal_marks: Callable[[], Container[str]] = lambda: ".") -> float:
    """A number with a decimal point or comma, in any script's digits. Raises ValueError.

    `decimal_marks` is called only for a number such as 1,234, which is refused unless its mark is
    known to be decimal.
    """
    if not text.isascii():
        text = "".join(map(_ascii_character, text))
    if grouped := _GROUPED.fullmatch(text):  # With both marks there, neither is in doubt.
        text = text.replace(grouped[1], "")
    plain = text.replace(",", ".")
    if not NUMBER.fullmatch(plain) or math.isinf(float(plain)):
        raise ValueError(f"{text[:60]!r} is not a plain number")
    if _THOUSANDS.fullmatch(text) and text[-4] not in decimal_marks():
        raise AmbiguousNumberError(text)
    return float(plain)


def decimal_marks_in(texts: Iterable[str]) -> set[str]:
    """The decimal marks used by the unambiguous numbers among `texts`, or else the point."""
    clear = (_DECIMAL.fullmatch(text) for text in texts if not _THOUSANDS.fullmatch(text))
    return {match[1] for match in clear if match} or {"."}


def _ascii_character(character: str) -> str:
    """Full-width and Arabic digits and signs become plain ones. Superscripts and fractions stay."""
    if character.isnumeric():
        return str(unicodedata.decimal(character, character))
    return unicodedata.normalize("NFKC", character).replace("\u2212", "-")
