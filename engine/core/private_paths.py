"""Keeping this machine's folders out of results and models, which are passed to other people."""

import re
from typing import Any

_FOLDERS = re.compile(
    r"""
    (?<![^\s'"(\[=]) (?:[A-Za-z]:)? /     # An absolute path begins a word.
    (?: [^/\n]* [^/\s'"(\[=:] / )*+       # A folder's name may hold spaces, but not end in one.
    (?= [^/\s'".,;)\]] | \.\w )           # A name follows, unlike after a phoneme such as /r/.
    """,
    re.VERBOSE,
)


def without_folders(value: Any) -> Any:
    """Text, or JSON that holds text, with each absolute path cut down to `…/NAME`."""
    if isinstance(value, str):
        return _FOLDERS.sub("…/", value)
    if isinstance(value, dict):
        return {key: without_folders(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(without_folders, value))
    return value
