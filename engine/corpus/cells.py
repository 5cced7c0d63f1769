"""Parses a manifest's cells. A bad cell raises ValueError, with a message for users."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

from engine.core.names import column_key, name_key
from engine.corpus.recording import Sex, Split
from engine.formats.tables.table import Table

T = TypeVar("T")

_NOT_GIVEN = {"", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"}
_SEXES: dict[str, Sex | None] = {
    **dict.fromkeys(["f", "female", "w", "woman", "women", "girl", "female_feminine"], "female"),
    **dict.fromkeys(["m", "male", "man", "men", "boy", "male_masculine"], "male"),
    **dict.fromkeys(["u", "x", "o", "other", "nb", "non-binary", "nonbinary", "non_binary"]),
    **dict.fromkeys(["intersex", "transgender", "prefer_not_to_say", "do_not_wish_to_say"]),
}
_SPLITS: dict[str, Split | None] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}
_CHANNELS: dict[str, int | None] = {
    **{f"{number}{tail}": number for number in range(1, 65) for tail in ("", ".0", ",0")},
    **dict.fromkeys(["a", "l", "left"], 1),
    **dict.fromkeys(["b", "r", "right"], 2),
}
_ANSWERS: dict[str, bool | None] = {
    **dict.fromkeys(["yes", "y", "true", "1"], True),
    **dict.fromkeys(["no", "n", "false", "0"], False),
}
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
_MILLISECONDS = re.compile(r"(?<!\.)(ms|msec|milliseconds)\W?$", re.IGNORECASE)
"""Does not match ELAN's heading `ss.msec`, which is in seconds."""
_SAMPLES = re.compile(r"(sample|frame)s?\W?$", re.IGNORECASE)
_MAX_NAME = 200
_MAX_TIME = 1e7


def is_given(text: str) -> bool:
    return name_key(text) not in _NOT_GIVEN


def name(text: str) -> str:
    """Check and normalise a speaker's name or a label."""
    if not text:
        raise ValueError("is blank")
    if len(text) > _MAX_NAME:
        raise ValueError(f"is longer than {_MAX_NAME} characters")
    if any(unicodedata.category(letter) == "Cc" for letter in text):
        raise ValueError(f"{text!r} holds a line break or another control character")
    return unicodedata.normalize("NFC", text)


def sex(text: str) -> Sex | None:
    return _one_of(text, _SEXES, "female, male, other or blank")


def split(text: str) -> Split | None:
    return _one_of(text, _SPLITS, "train, dev or test")


def names_a_split(text: str) -> bool:
    return name_key(text) in _SPLITS


def channel(text: str) -> int | None:
    return _one_of(text, _CHANNELS, "1 for the first channel, 2 for the second, or blank to mix")


def yes(text: str) -> bool:
    return bool(_one_of(text, _ANSWERS, "yes or no"))


def seconds(text: str, table: Table, heading: str) -> float | None:
    """Plain seconds, m:ss or h:mm:ss; or milliseconds, under a heading that says so."""
    if not is_given(text):
        return None
    if _SAMPLES.search(heading):
        raise ValueError(f"under {heading!r} counts samples or frames; convert it to seconds")
    if clock := _CLOCK.fullmatch(text):
        minutes = 60 * int(clock[1] or 0) + int(clock[2])
        return round(60 * minutes + float(clock[3].replace(",", ".")), 9)
    value = table.number(text) / (1000 if _MILLISECONDS.search(heading) else 1)
    if not 0 <= value < _MAX_TIME:
        raise ValueError(f"{text!r} is not a time in the file; give seconds from its beginning")
    return value


def age(text: str, table: Table) -> float | None:
    """An age in years. None for a band such as `20-29`, which is kept as metadata instead."""
    try:
        return table.number(text)
    except ValueError:
        return None


def _one_of(text: str, meanings: Mapping[str, T | None], advice: str) -> T | None:
    key = column_key(text)
    if key in _NOT_GIVEN:
        return None
    if key not in meanings:
        raise ValueError(f"{text!r} is not understood; write {advice}")
    return meanings[key]
