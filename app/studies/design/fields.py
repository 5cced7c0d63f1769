"""The kinds of value in a design, and what listeners type, read as people really write them."""

import re
import unicodedata
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from engine.core.numbers import AmbiguousNumberError, parse_number

_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b\ufeff\ud800-\udfff]")
_LONGEST_NUMBER = 30


def tidy(text: str) -> str:
    """One spelling of each letter and line end, with no control characters or outer spaces."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", lines)).strip()


def one_line(text: str) -> str:
    return " ".join(tidy(text).split())


def read_number(text: str) -> float:
    """A typed number, with a decimal point or comma. The ValueError is worded for the typist."""
    typed = tidy(text)
    try:
        if len(typed) <= _LONGEST_NUMBER and not any(map(str.isalpha, typed)):  # 1e3 is a slip.
            return parse_number(typed)
    except AmbiguousNumberError as error:
        raise ValueError(f"Write {typed} as {error.whole} or {error.decimal}") from None
    except ValueError:
        pass
    raise ValueError("Enter a number in digits, with nothing else")


def _text(value: Any) -> Any:
    return tidy(value) if isinstance(value, str) else value


def _line(value: Any) -> Any:
    return one_line(str(value)) if type(value) in (str, int) else value


def _word(value: Any) -> Any:
    return one_line(value).lower() if isinstance(value, str) else value


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Enter a number, not true or false")
    return read_number(value) if isinstance(value, str) else value


ANY_CASE = BeforeValidator(_word)
ShortText = Annotated[str, Field(max_length=300), BeforeValidator(_line)]
LongText = Annotated[str, Field(max_length=30_000), BeforeValidator(_text)]
TypedNumber = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_number)]
TypedInteger = Annotated[int, BeforeValidator(_number)]


class DesignSection(BaseModel):
    """Part of a design. Titles and descriptions of fields are also the editor's labels."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)
