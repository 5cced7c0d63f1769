"""Finds the label that a cell stands for, by its text or by a code such as a button's number."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from urllib.parse import unquote

from engine.comparison.reading.row_parser import has_value
from engine.core.names import name_key
from engine.formats.tables.mapping import NONE

_ONE_ITEM = re.compile(r"""\[\s*(?:'([^']*)'|"([^"]*)"|([^'",]*))\s*\]""")
_ITEMS = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_TAG = re.compile(r"<[^<>]*>")


class LabelIndex:
    """The labels, sorted and in Unicode NFC. It finds one however it is capitalised or spaced."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.names = sorted(unicodedata.normalize("NFC", label) for label in labels)
        by_key = {name_key(label): label for label in self.names}
        self.find = lru_cache(maxsize=4096)(lambda text: by_key.get(name_key(text)))
        shown = ", ".join(self.names if len(self.names) <= 30 else [*self.names[:30], "…"])
        self.not_a_label = f"is not one of the scores' labels ({shown})"

    def parse(self, text: str, advice: str = "") -> str:
        if not text:
            raise ValueError("is blank")
        if (label := self.find(text)) is None:
            raise ValueError(f"{text[:60]!r} {self.not_a_label}{advice}")
        return label

    def parse_answer(self, text: str) -> str:
        return self.parse(text, "; correct it, or empty the cell to leave it out")

    def is_answered(self, text: str) -> bool:
        """A cell such as NA is missing, unless that is a label."""
        return has_value(text) or bool(self.find(text))


class Codebook:
    def __init__(
        self, labels: Sequence[str], codes: Mapping[str, str], *, numbered_buttons: bool
    ) -> None:
        """With `numbered_buttons`, a number is a code even if a label is spelt the same."""
        self.labels, self.codes = LabelIndex(labels), codes
        self._numbered_buttons = numbered_buttons
        self._by_key = {_code_key(code): label for code, label in codes.items()}
        self.label = lru_cache(maxsize=4096)(self._label)

    def is_code(self, answer: str) -> bool:
        """Whether the answer is neither blank nor the text of a label."""
        return _code_key(answer) in self._by_key or self.label(answer) is None

    def is_answer(self, text: str) -> bool:
        return self.label(text) != NONE

    def button_text(self, answer: str, choices: str) -> str:
        """Turn a button's number into its text in `choices`, unless the number has a code.

        Raises ValueError if the code contradicts that text.
        """
        texts, number = buttons(choices), _code_key(answer)
        if len(texts) < 2 or number not in map(str, range(len(texts))):
            return answer
        text = texts[int(number)]
        if number not in self._by_key:
            return text
        if self.label(text) not in (None, self.label(answer)):
            raise ValueError(
                f"button {number} is {text!r} here, but its code says {self._by_key[number]!r}"
            )
        return answer

    def _label(self, answer: str) -> str | None:
        """The label, NONE for no answer, or None for a code whose meaning is unknown."""
        if (key := _code_key(answer)) in self._by_key:
            return self._by_key[key] and self.labels.find(self._by_key[key])
        if self._numbered_buttons and key.isdecimal():
            return None
        text = unwrapped(answer)
        spellings = answer, text, _TAG.sub("", unquote(text))
        default = None if has_value(text) else NONE
        return next(filter(None, map(self.labels.find, spellings)), default)


def buttons(choices: str) -> list[str]:
    """The texts in a list such as `["north", "south"]` or `north|south`."""
    quoted = [single or double for single, double in _ITEMS.findall(choices)]
    texts = quoted if choices.startswith("[") else re.split(r"[|;,]", choices)
    return [_TAG.sub("", text).strip() for text in texts]


def unwrapped(answer: str) -> str:
    """`['f']` becomes `f`, and a data frame's `1.0` becomes `1`."""
    if listed := _ONE_ITEM.fullmatch(answer):
        answer = next(filter(None, listed.groups()), "").strip()
    whole = _WHOLE_NUMBER.fullmatch(answer)
    return whole[1] if whole else unicodedata.normalize("NFC", answer)


def _code_key(code: str) -> str:
    return name_key(unwrapped(code)) or unwrapped(code)  # The full stop is a key too.
