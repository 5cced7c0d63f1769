"""The field types of a design, which accept text and numbers as people really type them."""

import re
import unicodedata
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from engine.core.numbers import AmbiguousNumberError, parse_number

_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b\ufeff\ud800-\udfff]")
_LONGEST_NUMBER = 30


def tidy(text: str) -> str:
    """Normalise Unicode and line ends, and remove control characters and surrounding spaces."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", lines)).strip()


def one_line(text: str) -> str:
    return " ".join(tidy(text).split())


def read_number(text: str) -> float:
    """Parse a number with a decimal point or comma. The ValueError's message is for the user."""
    typed = tidy(text)
    try:
        if len(typed) <= _LONGEST_NUMBER and not any(map(str.isalpha, typed)):  # 1e3 is a typo.
            return parse_number(typed)
    except AmbiguousNumberError as error:
        raise ValueError(f"Write {typed} as {error.whole} or {error.decimal}") from None
    except ValueError:
        pass
    raise ValueError("Enter a number in digits, with nothing else")


def _tidy_text(value: Any) -> Any:
    return tidy(value) if isinstance(value, str) else value


def _tidy_line(value: Any) -> Any:
    return one_line(str(value)) if type(value) in (str, int) else value


def _lower_case(value: Any) -> Any:
    return one_line(value).lower() if isinstance(value, str) else value


def _parse_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Enter a number, not true or false")
    return read_number(value) if isinstance(value, str) else value


ANY_CASE = BeforeValidator(_lower_case)
ShortText = Annotated[str, Field(max_length=300), BeforeValidator(_tidy_line)]
LongText = Annotated[str, Field(max_length=30_000), BeforeValidator(_tidy_text)]
TypedNumber = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_parse_number)]
TypedInteger = Annotated[int, BeforeValidator(_parse_number)]


class DesignSection(BaseModel):
    """Part of a design. Titles and descriptions of fields are also the editor's labels."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)
