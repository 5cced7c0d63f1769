"""Which of the scored recordings a judgement names. Other tools keep only part of a path."""

import re
from collections import defaultdict
from collections.abc import Iterable

from engine.core.names import name_key
from engine.corpus.paths import AUDIO_TYPES

_AUDIO = re.compile(rf"\.({AUDIO_TYPES})$")
_MOST_COMPARED = 20


class SharedScoreError(ValueError):
    """Two different files match one scored recording."""

    def __init__(self, first: str, second: str, recording: str) -> None:
        self.cause = f"{first!r} and {second!r} share the score of {recording!r}"
        super().__init__(
            f"{first!r} and {second!r} would share the score of {recording!r}; give each its own "
            "score under its whole name, or write one name if they are one file"
        )


class Recordings:
    def __init__(self, names: Iterable[str]) -> None:
        self._found: dict[str, list[str]] = {}
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._claimed: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._found[name] = [name]
            self._whole[parts := name_parts(name)].append(name)
            for start in range(1, len(parts)):
                self._ending[parts[start:]].append(name)

    def candidates(self, text: str) -> list[str]:
        """The same name or, but for case, slashes and file type, those that end the same way."""
        if text not in self._found:
            parts = name_parts(text)
            shorter = (self._whole.get(parts[start:]) for start in range(len(parts)))
            self._found[text] = next(filter(None, shorter), self._ending.get(parts, []))
        return self._found[text]

    def __call__(self, text: str) -> str | None:
        if not text:
            raise ValueError("is blank")
        if len(found := self.candidates(text)) > 1:
            raise ValueError(f"{text!r} could be {found[0]!r} or {found[1]!r}; give its whole name")
        return found[0] if found else None

    def claim(self, text: str) -> str | None:
        """As calling it does, but two different files may not both take one recording's score."""
        recording = self(text)
        if recording is None or text in self._claimed[recording]:
            return recording
        for other in self._claimed[recording][:_MOST_COMPARED]:
            if _are_two_files(text, other, recording):
                raise SharedScoreError(other, text, recording)
        self._claimed[recording].append(text)
        return recording


def _are_two_files(first: str, second: str, recording: str) -> bool:
    """Whether two names that match a recording differ in their file type or in a folder."""
    types = {match[1] for name in (first, second) if (match := _AUDIO.search(name_key(name)))}
    folders = {name_parts(name)[: -len(name_parts(recording))] for name in (first, second)}
    ends = zip(reversed(name_parts(first)), reversed(name_parts(second)), strict=False)
    return len(types) > 1 or len(folders) > 1 or any(one != other for one, other in ends)


def name_parts(name: str) -> tuple[str, ...]:
    parts = re.split(r"[/\\]", _AUDIO.sub("", name_key(name)))
    return tuple(part for part in parts if part not in ("", "."))[-20:]
