"""Rewords the engine's advice for a page, where an upload has fields in place of options."""

import re
import shlex

_QUOTED = r"""(?:'[^']*'|"[^"$`!\\]*")+"""
_OPTION = re.compile(
    r"(?<![^\s(])--(column|rows|code|per-speaker|tier)\b"
    rf"""(?: ({_QUOTED}|[^\s='"]+=[^\s'"]*?(?=[.,;)]?(?:\s|$))|N\b|NAME\b))?"""
)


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
