"""Which of the scored recordings a judgement names. Other tools keep only part of a path."""

import re
from collections import defaultdict
from collections.abc import Iterable

from engine.comparison.reading.sheet import plain

_AUDIO = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a|aac|webm|sph|aiff?|amr)$")
_MOST_COMPARED = 20


class Recordings:
    def __init__(self, names: Iterable[str]) -> None:
        self._found: dict[str, list[str]] = {}
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._claimed: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._found[name] = [name]
            self._whole[parts := _parts(name)].append(name)
            for start in range(1, len(parts)):
                self._ending[parts[start:]].append(name)

    def __call__(self, text: str) -> str | None:
        """The same name or, but for case, slashes and file type, one that ends the same way."""
        if not text:
            raise ValueError("is blank")
        if text not in self._found:
            parts = _parts(text)
            shorter = (self._whole.get(parts[start:]) for start in range(len(parts)))
            self._found[text] = next(filter(None, shorter), self._ending.get(parts, []))
        if len(found := self._found[text]) > 1:
            raise ValueError(f"{text!r} could be {found[0]!r} or {found[1]!r}; give its whole name")
        return found[0] if found else None

    def claim(self, text: str) -> str | None:
        """As calling it does, but two different files may not both take one recording's score."""
        recording = self(text)
        if recording is None or text in self._claimed[recording]:
            return recording
        for other in self._claimed[recording][:_MOST_COMPARED]:
            if _are_two_files(text, other, recording):
                raise ValueError(
                    f"{other!r} and {text!r} would share the score of {recording!r}; give each "
                    "its own score under its whole name, or write one name if they are one file"
                )
        self._claimed[recording].append(text)
        return recording


def _are_two_files(first: str, second: str, recording: str) -> bool:
    """Whether two names that match a recording differ in their file type or in a folder."""
    types = {match[1] for name in (first, second) if (match := _AUDIO.search(plain(name)))}
    folders = {_parts(name)[: -len(_parts(recording))] for name in (first, second)}
    return len(types) > 1 or len(folders) > 1


def _parts(name: str) -> tuple[str, ...]:
    parts = re.split(r"[/\\]", _AUDIO.sub("", plain(name)))
    return tuple(part for part in parts if part not in ("", "."))[-20:]
