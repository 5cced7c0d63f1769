"""Rewords messages from the engine and from pydantic for someone who is using a page."""

import difflib
import re
import shlex
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

_QUOTED = r"""(?:'[^']*'|"[^"$`!\\]*")+"""
_OPTION = re.compile(
    r"(?<![^\s(])--(column|rows|code|per-speaker|tier)\b"
    rf"""(?: ({_QUOTED}|[^\s='"]+=[^\s'"]*?(?=[.,;)]?(?:\s|$))|N\b|NAME\b))?"""
)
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


def describe_field_error(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, without the name of its field or a full stop."""
    message: str = fault["msg"]
    if fault["type"] in _WORDING:
        return _WORDING[fault["type"]].format_map(fault.get("ctx", {}))
    if fault["type"] == "value_error":
        return message.removeprefix("Value error, ")
    return f"{message.replace('Input should', 'It should')}, not {fault['input']!r:.60}"


def closest_name(name: str, known: Iterable[str]) -> str | None:
    """The name that a misspelt one was probably meant to be."""
    return next(iter(difflib.get_close_matches(name.lower(), list(known), n=1)), None)


def without_paths(message: str, data_dir: Path) -> str:
    """The server's files are named from the data folder, or from wherever else they are kept."""
    places = {data_dir, Path(tempfile.gettempdir()), Path(sys.prefix), Path("~").expanduser()}
    for place in sorted(places, key=lambda place: -len(place.parts)):
        if place.name:
            message = re.sub(rf"(?<![\w/]){re.escape(str(place))}[/\\]", "", message)
    return message


def for_pages(message: str) -> str:
    """`--column answer=Response` becomes `“Response” in the “answer” field`, and so on."""
    return _OPTION.sub(_field_of, message)


def without_options(message: str) -> str:
    """Less each line's closing advice to use an option, for a page that has no such field."""
    return "\n".join(map(_before_advice, message.split("\n")))


def _before_advice(line: str) -> str:
    option = _OPTION.search(line)
    return (line[: option.start()].rpartition("; ")[0] or line) if option else line


def _field_of(option: re.Match[str]) -> str:
    left, _, right = "".join(shlex.split(option[2] or "")).partition("=")
    match option[1], left, right:
        case "column", "" | "NAME", _:
            return "the fields under “Columns”"
        case "column", _, "HEADING":
            return f"the “{left}” field"
        case "column", _, _:
            return f"“{right or 'No column'}” in the “{left}” field"
        case "rows", "" | "HEADING", _:
            return "a row filter"
        case "rows", _, "VALUE":
            return f"a row filter on “{left}”"
        case "rows", _, _:
            return f"the row filter “{left}” = “{right}”"
        case "code", _, "" if left:
            return "“No answer”"
        case "code", _, _:
            return "the fields under “Buttons and keys”"
        case "per-speaker", _, _:
            return "the “Recordings per speaker” field"
    return "the “Speaker’s tier” field"
