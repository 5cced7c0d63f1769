"""From an answer as a tool records it, such as a button's number or a key, to a label."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote

from engine.comparison.reading.sheet import Labels, given
from engine.core.names import name_key
from engine.formats.tables.mapping import NONE

_ONE_ITEM = re.compile(r"""\[\s*(?:'([^']*)'|"([^"]*)"|([^'",]*))\s*\]""")
_ITEMS = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_WHOLE = re.compile(r"(-?\d+)[.,]0+")
_TAG = re.compile(r"<[^<>]*>")


class Codebook:
    def __init__(self, labels: Labels, codes: Mapping[str, str], *, numbered_buttons: bool) -> None:
        """With `numbered_buttons`, a number is a code even if a label is spelt the same."""
        self.labels, self._numbered_buttons = labels, numbered_buttons
        self._codes = {_key(code): label for code, label in codes.items()}
        self.label = lru_cache(maxsize=4096)(self._label)

    def is_code(self, answer: str) -> bool:
        """Whether the answer is neither blank nor a label as it stands."""
        return _key(answer) in self._codes or self.label(answer) is None

    def is_answer(self, text: str) -> bool:
        return self.label(text) != NONE

    def chosen(self, answer: str, choices: str) -> str:
        """The text on a button, where the row lists them. Raises ValueError if a code disagrees."""
        texts, number = buttons(choices), _key(answer)
        if len(texts) < 2 or number not in map(str, range(len(texts))):
            return answer
        text = texts[int(number)]
        if number not in self._codes:
            return text
        if self.label(text) not in (None, self.label(answer)):
            raise ValueError(
                f"button {number} is {text!r} here, but its code says {self._codes[number]!r}"
            )
        return answer

    def _label(self, answer: str) -> str | None:
        """NONE for no answer, and None for a code whose meaning is unknown."""
        key = _key(answer)
        if key in self._codes:
            return self._codes[key] and self.labels.find(self._codes[key])
        if self._numbered_buttons and key.isdecimal():
            return None
        text = bare(answer)
        plain = _TAG.sub("", unquote(text))
        found = self.labels.find(answer) or self.labels.find(text) or self.labels.find(plain)
        return found or (None if given(text) else NONE)


def buttons(choices: str) -> list[str]:
    """The texts in a list such as `["north", "south"]` or `north|south`."""
    quoted = [single or double for single, double in _ITEMS.findall(choices)]
    texts = quoted if choices.startswith("[") else re.split(r"[|;,]", choices)
    return [_TAG.sub("", text).strip() for text in texts]


def bare(answer: str) -> str:
    """`['f']` is f, and a data frame's `1.0` is 1."""
    if listed := _ONE_ITEM.fullmatch(answer):
        answer = next(filter(None, listed.groups()), "").strip()
    return whole[1] if (whole := _WHOLE.fullmatch(answer)) else unicodedata.normalize("NFC", answer)


def _key(code: str) -> str:
    return name_key(bare(code)) or bare(code)  # The full stop is a key too.
