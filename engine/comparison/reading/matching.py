"""Recordings as other tools name them: in another folder, in an address, or inside some HTML."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from engine.comparison.reading.recordings import Recordings, name_parts
from engine.corpus.paths import AUDIO_TYPES

AUDIO_SUFFIX = re.compile(rf"(?<!\.(?:com|edu|gov|net|org))\.(?:{AUDIO_TYPES})\b", re.IGNORECASE)
"""Not the end of a host's name, such as .edu.au."""

_QUOTED = re.compile(r"""["']([^"'<>]*)(?=["'])|=([^\s"'<>]+)""")
_QUERY = re.compile(rf"(?<=\w)(\.(?:{AUDIO_TYPES}))(?:\?.*|#t=.*)", re.IGNORECASE)


def file_name(text: str) -> str:
    """The audio file that a cell names, without the markup or the query around it."""
    if "<" in text or text.startswith(("[", "{")):
        values = (quoted or bare for quoted, bare in _QUOTED.findall(text))
        files = [html.unescape(value) for value in values if AUDIO_SUFFIX.search(value)]
        if len({name_parts(file) for file in files}) != 1:  # One sound may come in several types.
            return text
        text = files[0]
    text = _QUERY.sub(r"\1", text)
    return unquote(text) if "%" in text else text


class Matcher(Recordings):
    """Also matches a name whose folder differs from that of the one recording it could be."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = set(names)
        super().__init__(sorted(self.names))
        self._folders = {folder for name in self.names for folder in name_parts(name)[:-1]}

    def cleaned(self, text: str) -> str:
        """A name that already matches is left as it is."""
        name = file_name(text)
        return text if name == text or self.candidates(text) else name

    def guess(self, text: str) -> str | None:
        """The recording that a cell probably names, whatever the other cells hold."""
        name = self.cleaned(text)
        return next(iter(self.candidates(name)), None) or self._elsewhere(name)[0]

    def meet(self, names: Iterable[str]) -> None:
        """Settle the names whose folders differ, given every name in the judgements.

        A recording goes to the names that share most of its path. So if the judgements have both
        wales/1.wav and kent/1.wav, and only the first is scored, the second has no score.
        """
        taken: set[str] = set()
        rivals: dict[str, dict[str, int]] = defaultdict(dict)
        for name in names:
            if found := self.candidates(name):
                taken.update(found)
            elif (match := self._elsewhere(name))[0]:
                rivals[match[0]][name] = match[1]
        for recording in rivals.keys() - taken:
            shared = rivals[recording]
            most = max(shared.values())
            self._found |= {name: [recording] for name in shared if shared[name] == most}

    def _elsewhere(self, name: str) -> tuple[str | None, int]:
        """The only recording that ends as the name does, and how many parts of a path they share.

        A folder that the scores use for other recordings, such as another speaker's, rules it out.
        """
        parts = name_parts(name)
        for start in range(1, len(parts)):
            if found := self._ending.get(parts[start:]):
                folder = parts[start - 1]
                is_another = folder in self._folders and folder not in name_parts(found[0])
                return (None, 0) if is_another or len(found) > 1 else (found[0], len(parts) - start)
        return None, 0
