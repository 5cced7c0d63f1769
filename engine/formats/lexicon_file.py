"""Reads a user's pronunciation lexicon, in ARPAbet, the IPA or X-SAMPA.

The lines may be laid out as CMUdict, Kaldi, HTK, Britfone or the Montreal aligner write them.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from engine.core.errors import IsoglossError
from engine.formats.text import DecodedText, check_western, read_text
from engine.phonetics import alphabets, transcripts
from engine.phonetics.alphabets import Alphabet
from engine.phonetics.symbols import PHONES, arpabet, for_model, ipa, nearest, separate, unstressed

_ENTRY = re.compile(r'\s*(?:"([^"\s]+)"(?=[\s,;])|(\S[^\s,;]*))(.*)')
_COMMENT = re.compile(r"\s#.*")
_HEADING = re.compile(r"\W*(word|headword|orthography|spelling)s?\W+[a-z_ ]*(pron|phon|ipa|trans)")
# An entry with several words before the tab can match no single word of a transcript.
_PHRASE = re.compile(r"[^\t,;]*\w +[^\W\d][^\t]*\t\S")
_VARIANT = re.compile(r"\(\d+\)$")
_PROBABILITY = re.compile(r"\d*\.\d+(?:[eE]-?\d+)?|\d[eE]-\d+|1")
_SEPARATORS = str.maketrans(',;"', "   ")
# Probabilities and HTK's [output symbol] come before the phones, and its pause after.
_NOT_A_PHONE = re.compile(r"[\d.]+([eE]-?\d+)?|\[.*\]|sp|sil|spn|nsn|SIL|SPN|NSN|[ˈˌ‿-]")
_SAMPA_DIGIT = re.compile("[2-9]")


class _LexiconLine(NamedTuple):
    number: int
    word: str
    symbols: list[str]
    """Everything after the word, probabilities included."""

    @property
    def probability(self) -> float:
        return float(self.symbols[0]) if _PROBABILITY.fullmatch(self.symbols[0]) else 1.0


def read_lexicon(path: Path) -> dict[str, tuple[str, ...]]:
    """Each word's pronunciations: in the model's ARPAbet if the file is in ARPAbet, else in IPA."""
    try:
        return dict(_parse(read_text(path)))
    except IsoglossError as error:
        raise IsoglossError(f"The lexicon {path.name} cannot be used: {error}.") from error


@lru_cache(maxsize=1)
def _parse(content: DecodedText) -> dict[str, tuple[str, ...]]:
    """Cached, since each system of a recipe checks the lexicon before any is trained."""
    check_western(content)
    lines = list(_lines(content.text))
    counts = Counter(chain.from_iterable(line.symbols for line in lines))
    phones = Counter({s: n for s, n in counts.items() if not _NOT_A_PHONE.fullmatch(s)})
    alphabets.check_legible(list(phones.elements()))
    alphabet = alphabets.detect_alphabet(phones.elements())
    if alphabet == "X-SAMPA":
        phones.update(filter(_SAMPA_DIGIT.fullmatch, counts))
    unspaced = alphabet != "ARPAbet" and all(
        sum(symbol in phones for symbol in line.symbols) <= 1 for line in lines
    )
    spelled = {symbol: _spell(symbol, alphabet, unspaced) for symbol in phones}
    unusable = {symbol for symbol, spelling in spelled.items() if not spelling}
    for line in lines:
        if not line.symbols or not unusable.isdisjoint(line.symbols):
            fault = _fault(line, unusable, alphabet)
            raise IsoglossError(f"on line {line.number} ({line.word}), {fault}")
    if alphabet != "ARPAbet":  # Of pronunciations that the model cannot tell apart, the first wins.
        lines.sort(key=lambda line: -line.probability)
    entries: dict[str, dict[str, None]] = {}
    for line in lines:
        if pronunciation := " ".join([spelled[s] for s in line.symbols if s in spelled]):
            entries.setdefault(transcripts.lower(line.word), {})[pronunciation] = None
    if not entries:
        raise IsoglossError("it has no entries")
    for word in [word for word in entries if not word.isascii()]:
        entries.setdefault(transcripts.without_accents(word), entries[word])
    return {word: tuple(pronunciations) for word, pronunciations in entries.items()}


def _lines(content: str) -> Iterator[_LexiconLine]:
    """One for each pronunciation, so several for a line such as `word /one/, /other/`."""
    for number, text in enumerate(content.splitlines(), 1):
        entry = _ENTRY.match(_COMMENT.sub("", text))
        if not entry or not text.strip(" \t,;") or entry[0].lstrip().startswith((";;;", "#")):
            continue
        if (number == 1 and _HEADING.match(text.lower())) or _PHRASE.match(entry[0]):
            continue
        word, rest = _VARIANT.sub("", entry[1] or entry[2]), entry[3]
        for pronunciation in _enclosed(rest) or [rest]:
            yield _LexiconLine(number, word, pronunciation.translate(_SEPARATORS).split())


def _enclosed(text: str) -> list[str]:
    """Pronunciations between slashes or in square brackets, but not HTK's [output symbol]."""
    if text.rstrip().endswith("]") and not text.isascii():
        return re.findall(r"\[([^\[\]]+)\]", text)
    return re.findall("/([^/]+)/", text) if "/" in text else []


def _spell(symbol: str, alphabet: Alphabet, unspaced: bool) -> str:
    """The stored form of one of the file's symbols. Blank if the model has no similar phone."""
    if alphabet == "ARPAbet":
        name = arpabet(symbol) or ""
        return name if name in PHONES else for_model(ipa(name))
    bare = unstressed(alphabets.unambiguous(symbol, alphabet)).replace(".", "")
    parts = separate(bare) if unspaced else [bare]
    return " ".join(parts) if all(nearest(p) and p not in PHONES for p in parts) else ""


def _fault(line: _LexiconLine, unusable: set[str], alphabet: Alphabet) -> str:
    symbol = next((symbol for symbol in line.symbols if symbol in unusable), None)
    if symbol is None:
        return "the word has no phones. Write a word and then its phones, in ARPAbet or the IPA"
    if alphabet == "ARPAbet":
        return (
            f"{symbol!r} is not an ARPAbet phone, as the file's others are. Write a word and "
            f"then its phones, from these: {' '.join(sorted(PHONES))}"
        )
    return (
        f"{symbol!r} is not an {alphabet} phone that can be aligned. Write a word and then its "
        "phones with spaces between, in one alphabet throughout"
    )
