"""Faults in what someone typed, in words that need no knowledge of the code."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

_WORDING = {
    "missing": "This is needed",
    "string_too_short": "This is needed",
    "string_too_long": "Use {max_length:,} characters or fewer",
    "too_long": "There can be at most {max_length:,}",
    "int_from_float": "Enter a whole number",
    "int_parsing": "Enter a whole number",
    "int_parsing_size": "Enter a smaller number",
    "float_parsing": "Enter a number",
}


def in_words(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, without the name of its field or a full stop."""
    message: str = fault["msg"]
    if fault["type"] in _WORDING:
        return _WORDING[fault["type"]].format_map(fault.get("ctx", {}))
    if fault["type"] == "value_error":
        return message.removeprefix("Value error, ")
    return f"{message.replace('Input should', 'It should')}, not {fault['input']!r:.60}"


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The name that a misspelt one was probably meant to be."""
    return next(iter(difflib.get_close_matches(name.lower(), list(known), n=1)), None)
