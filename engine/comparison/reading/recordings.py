"""Finds the scored recording that a judgement names.

Other tools keep only part of a path, or give it in another folder, in a URL or inside some HTML.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from engine.core.names import name_key
from engine.corpus.paths import AUDIO_TYPES

AUDIO_SUFFIX = re.compile(rf"(?<!\.(?:com|edu|gov|net|org))\.(?:{AUDIO_TYPES})\b", re.IGNORECASE)
"""Does not match the end of a host's name, such as .edu.au."""

_FINAL_SUFFIX = re.compile(rf"\.({AUDIO_TYPES})$")
_QUOTED = re.compile(r"""["']([^"'<>]*)(?=["'])|=([^\s"'<>]+)""")
_QUERY = re.compile(rf"(?<=\w)(\.(?:{AUDIO_TYPES}))(?:\?.*|#t=.*)", re.IGNORECASE)
_MOST_COMPARED = 20


class RecordingIndex:
    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self.shared_scores: list[str] = []
        """The clashes that a lenient `claim` has allowed."""
        self._matches = {name: [name] for name in self.names}
        self._by_path: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._claims: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            self._by_path[parts := path_parts(name)].append(name)
            for start in range(1, len(parts)):
                self._by_ending[parts[start:]].append(name)
        self._folders = {folder for parts in self._by_path for folder in parts[:-1]}

    def candidates(self, text: str) -> list[str]:
        """The recordings whose path ends as the text does, ignoring case, slashes and file type."""
        if text not in self._matches:
            parts = path_parts(text)
            shorter = (self._by_path.get(parts[start:]) for start in range(len(parts)))
            self._matches[text] = next(filter(None, shorter), self._by_ending.get(parts, []))
        return self._matches[text]

    def find(self, text: str) -> str | None:
        """The only candidate, if there is one. Raises ValueError if it is blank or ambiguous."""
        if not text:
            raise ValueError("is blank")
        if len(names := self.candidates(text)) > 1:
            raise ValueError(f"{text!r} could be {names[0]!r} or {names[1]!r}; give its whole name")
        return names[0] if names else None

    def claim(self, text: str, *, lenient: bool) -> str | None:
        """Like `find`, but two different files may not both take one recording's score."""
        recording = self.find(text)
        if recording is None or text in self._claims[recording]:
            return recording
        for other in self._claims[recording][:_MOST_COMPARED]:
            if _are_two_files(text, other, recording):
                if not lenient:
                    raise ValueError(
                        f"{other!r} and {text!r} would share the score of {recording!r}; give each "
                        "its own score under its whole name, or write one name if they are one file"
                    )
                self.shared_scores.append(
                    f"{other!r} and {text!r} share the score of {recording!r}"
                )
                return recording
        self._claims[recording].append(text)
        return recording

    def cleaned(self, text: str) -> str:
        """The file's name without markup or a query, unless the text already matches."""
        name = _file_name(text)
        return text if name == text or self.candidates(text) else name

    def guess(self, text: str) -> str | None:
        """The recording that a cell probably names, judging by that cell alone."""
        name = self.cleaned(text)
        return next(iter(self.candidates(name)), None) or self._in_another_folder(name)[0]

    def match_other_folders(self, names: Iterable[str]) -> None:
        """Given every name in the judgements, match those whose folders differ from the scores'.

        A recording goes to the names that share most of its path. So if the judgements have both
        wales/1.wav and kent/1.wav, and only the first is scored, the second has no score.
        """
        taken: set[str] = set()
        rivals: dict[str, dict[str, int]] = defaultdict(dict)
        for name in names:
            if candidates := self.candidates(name):
                taken.update(candidates)
            elif (match := self._in_another_folder(name))[0]:
                rivals[match[0]][name] = match[1]
        for recording in rivals.keys() - taken:
            shared = rivals[recording]
            most = max(shared.values())
            self._matches |= {name: [recording] for name in shared if shared[name] == most}

    def _in_another_folder(self, name: str) -> tuple[str | None, int]:
        """The only recording that ends as the name does, and how many parts of a path they share.

        A folder that the scores use for other recordings, such as another speaker's, rules it out.
        """
        parts = path_parts(name)
        for start in range(1, len(parts)):
            if names := self._by_ending.get(parts[start:]):
                folder = parts[start - 1]
                is_another = folder in self._folders and folder not in path_parts(names[0])
                return (None, 0) if is_another or len(names) > 1 else (names[0], len(parts) - start)
        return None, 0


def path_parts(name: str) -> tuple[str, ...]:
    """The last 20 parts of a path, in lower case and without the audio file's suffix."""
    parts = re.split(r"[/\\]", _FINAL_SUFFIX.sub("", name_key(name)))
    return tuple(part for part in parts if part not in ("", "."))[-20:]


def _file_name(text: str) -> str:
    if "<" in text or text.startswith(("[", "{")):
        values = (quoted or bare for quoted, bare in _QUOTED.findall(text))
        files = [html.unescape(value) for value in values if AUDIO_SUFFIX.search(value)]
        if len(set(map(path_parts, files))) != 1:  # One sound may come in several file types.
            return text
        text = files[0]
    return unquote(_QUERY.sub(r"\1", text))


def _are_two_files(first: str, second: str, recording: str) -> bool:
    """Whether two names that match a recording differ in their file type or in a folder."""
    types = {
        match[1] for name in (first, second) if (match := _FINAL_SUFFIX.search(name_key(name)))
    }
    folders = {path_parts(name)[: -len(path_parts(recording))] for name in (first, second)}
    endings = zip(reversed(path_parts(first)), reversed(path_parts(second)), strict=False)
    return len(types) > 1 or len(folders) > 1 or any(a != b for a, b in endings)
