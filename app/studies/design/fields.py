"""The field types of a design, which accept text and numbers as people really type them."""

import re
import unicodedata
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from app.studies.design.wording import Wording
from engine.core.numbers import AmbiguousNumberError, parse_number

_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b\ufeff\ud800-\udfff]")
_LONGEST_NUMBER = 30


def tidy(text: str) -> str:
    """Normalise Unicode and line ends, and remove control characters and surrounding spaces."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", lines)).strip()


def one_line(text: str) -> str:
    return " ".join(tidy(text).split())


class ReplyError(ValueError):
    """A fault in what was typed, by its key in the wording. As a string it is in English."""

    def __init__(self, key: str, **values: object) -> None:
        super().__init__(Wording()(key, **values))
        self.key, self.values = key, values


def read_number(text: str) -> float:
    """Parse a number with a decimal point or comma."""
    typed = tidy(text)
    try:
        if len(typed) <= _LONGEST_NUMBER and not any(map(str.isalpha, typed)):  # 1e3 is a typo.
            return parse_number(typed)
    except AmbiguousNumberError as error:
        readings = {"whole": error.whole, "decimal": error.decimal}
        raise ReplyError("ambiguous_number", typed=typed, **readings) from None
    except ValueError:
        pass
    raise ReplyError("not_a_number")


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


def pairs_in(text: str) -> list[tuple[str, str]]:
    """The lines of a text box, each of the form `name = value`."""
    lines = [line.partition("=") for line in map(one_line, text.splitlines()) if line]
    if odd := [name for name, sign, _ in lines if not sign]:
        raise ValueError(f"Write each line as name = value, which {odd[0][:60]!r} is not")
    return [(name.strip(), _unquoted(value.strip())) for name, _, value in lines]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


ANY_CASE = BeforeValidator(_lower_case)
ShortText = Annotated[str, Field(max_length=300), BeforeValidator(_tidy_line)]
LongText = Annotated[str, Field(max_length=30_000), BeforeValidator(_tidy_text)]
TypedNumber = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_parse_number)]
TypedInteger = Annotated[int, BeforeValidator(_parse_number)]


class DesignSection(BaseModel):
    """Part of a design. Titles and descriptions of fields are also the editor's labels."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)
