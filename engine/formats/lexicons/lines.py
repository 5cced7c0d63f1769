"""A lexicon's lines, as CMUdict, Kaldi, HTK, Britfone and the Montreal aligner write."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_ENTRY = re.compile(r'\s*(?:"([^"\s]+)"(?=[\s,;])|(\S[^\s,;]*))(.*)')
_COMMENT = re.compile(r"\s#.*")
_HEADING = re.compile(r"\W*(word|headword|orthography|spelling)s?\W+[a-z_ ]*(pron|phon|ipa|trans)")
# Several words before the tab: no single word of a transcript can match the entry.
_PHRASE = re.compile(r"[^\t,;]*\w +[^\W\d][^\t]*\t\S")
_VARIANT = re.compile(r"\(\d+\)$")
_NUMBER = re.compile(r"\d*\.\d+(?:[eE]-?\d+)?|\d[eE]-\d+|1")
_SEPARATORS = str.maketrans(',;"', "   ")


class Line(NamedTuple):
    number: int
    word: str
    symbols: list[str]
    """All that follows the word, probabilities included."""

    @property
    def probability(self) -> float:
        first = self.symbols[0] if self.symbols else ""
        return float(first) if _NUMBER.fullmatch(first) else 1.0


def lexicon_lines(content: str) -> Iterator[Line]:
    """One for each pronunciation, so several for a line such as `word /one/, /other/`."""
    for number, text in enumerate(content.splitlines(), 1):
        entry = _ENTRY.match(_COMMENT.sub("", text))
        if not entry or not text.strip(" \t,;") or entry[0].lstrip().startswith((";;;", "#")):
            continue
        if (number == 1 and _HEADING.match(text.lower())) or _PHRASE.match(entry[0]):
            continue
        word, rest = _VARIANT.sub("", entry[1] or entry[2]), entry[3]
        for said in _enclosed(rest) or [rest]:
            yield Line(number, word, said.translate(_SEPARATORS).split())


def _enclosed(rest: str) -> list[str]:
    """Between slashes, or in square brackets. HTK's [output symbol] has phones after it."""
    if rest.rstrip().endswith("]") and not rest.isascii():
        return re.findall(r"\[([^\[\]]+)\]", rest)
    return re.findall("/([^/]+)/", rest) if "/" in rest else []
