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
_FIELD_ERRORS = {
    "missing": "This is needed",
    "string_too_short": "This is needed",
    "string_too_long": "Use {max_length:,} characters or fewer",
    "too_long": "There can be at most {max_length:,}",
    "int_from_float": "Enter a whole number",
    "int_parsing": "Enter a whole number",
    "int_parsing_size": "Enter a smaller number",
    "float_parsing": "Enter a number",
}


def describe_field_error(error: Mapping[str, Any]) -> str:
    """Put one of pydantic's errors in plain words, without the field's name or a full stop."""
    message: str = error["msg"]
    if error["type"] in _FIELD_ERRORS:
        return _FIELD_ERRORS[error["type"]].format_map(error.get("ctx", {}))
    if error["type"] == "value_error":
        return message.removeprefix("Value error, ")
    return f"{message.replace('Input should', 'It should')}, not {error['input']!r:.60}"


def closest_name(name: str, known: Iterable[str]) -> str | None:
    """The known name that a misspelt one most resembles, if any is close."""
    return next(iter(difflib.get_close_matches(name.lower(), list(known), n=1)), None)


def without_paths(message: str, data_dir: Path) -> str:
    """Make the server's paths in a message relative, so that its folder layout stays private."""
    folders = {data_dir, Path(tempfile.gettempdir()), Path(sys.prefix), Path("~").expanduser()}
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        if folder.name:
            message = re.sub(rf"(?<![\w/]){re.escape(str(folder))}[/\\]", "", message)
    return message


def for_pages(message: str) -> str:
    """Name a page's fields in place of command-line options.

    For example, `--column answer=Response` becomes `“Response” in the “answer” field`.
    """
    return _OPTION.sub(_field_for_option, message)


def without_options(message: str) -> str:
    """Remove each line's closing advice to use an option, for a page that has no such field."""
    return "\n".join(map(_before_advice, message.split("\n")))


def _before_advice(line: str) -> str:
    option = _OPTION.search(line)
    return (line[: option.start()].rpartition("; ")[0] or line) if option else line


def _field_for_option(option: re.Match[str]) -> str:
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
