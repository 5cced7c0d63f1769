"""Reads a user's lexicon, in ARPAbet, the IPA or X-SAMPA."""

import re
from collections import Counter
from functools import lru_cache
from itertools import chain
from pathlib import Path

from engine.core.errors import IsoglossError
from engine.formats.annotations.files import read_text
from engine.formats.lexicons.lines import Line, lexicon_lines
from engine.phonetics import alphabets, transcripts
from engine.phonetics.alphabets import Alphabet
from engine.phonetics.nearest import for_model, nearest, separate
from engine.phonetics.symbols import PHONES, arpabet, ipa, unstressed

# Probabilities and HTK's [output symbol] come before the phones, and its pause after.
_NOT_A_PHONE = re.compile(r"[\d.]+([eE]-?\d+)?|\[.*\]|sp|sil|spn|nsn|SIL|SPN|NSN|[ˈˌ‿-]")
_SAMPA_DIGIT = re.compile("[2-9]")


def read_lexicon(path: Path) -> dict[str, tuple[str, ...]]:
    """Each word's pronunciations: in the model's ARPAbet if the file is in ARPAbet, else in IPA."""
    return dict(_parse(read_text(path, "lexicon"), path.name))


@lru_cache(maxsize=1)
def _parse(content: str, name: str) -> dict[str, tuple[str, ...]]:
    """Cached, since each system of a recipe checks the lexicon before any is trained."""
    lines = list(lexicon_lines(content))
    counts = Counter(chain.from_iterable(line.symbols for line in lines))
    phones = Counter({s: n for s, n in counts.items() if not _NOT_A_PHONE.fullmatch(s)})
    try:
        alphabets.check_legible(list(phones.elements()))
    except IsoglossError as error:
        raise IsoglossError(f"Lexicon {name} cannot be used: {error}.") from error
    alphabet = alphabets.decide(phones.elements())
    if alphabet == "X-SAMPA":
        phones.update(filter(_SAMPA_DIGIT.fullmatch, counts))
    unspaced = alphabet != "ARPAbet" and all(
        sum(symbol in phones for symbol in line.symbols) <= 1 for line in lines
    )
    spelled = {symbol: _spell(symbol, alphabet, unspaced) for symbol in phones}
    unusable = {symbol for symbol, spelling in spelled.items() if not spelling}
    for line in lines:
        if not line.symbols or not unusable.isdisjoint(line.symbols):
            raise IsoglossError(
                f"Lexicon {name}, line {line.number} ({line.word}): "
                + _fault(line, unusable, alphabet)
            )
    if alphabet != "ARPAbet":  # Of pronunciations that the model cannot tell apart, the first wins.
        lines.sort(key=lambda line: -line.probability)
    entries: dict[str, dict[str, None]] = {}
    for line in lines:
        if said := " ".join([spelled[symbol] for symbol in line.symbols if symbol in spelled]):
            entries.setdefault(transcripts.lower(line.word), {})[said] = None
    if not entries:
        raise IsoglossError(f"Lexicon {name} has no entries.")
    for word in [word for word in entries if not word.isascii()]:
        entries.setdefault(transcripts.without_accents(word), entries[word])
    return {word: tuple(pronunciations) for word, pronunciations in entries.items()}


def _spell(symbol: str, alphabet: Alphabet, unspaced: bool) -> str:
    """What is stored for one of the file's symbols. Blank if the model has nothing like it."""
    if alphabet == "ARPAbet":
        name = arpabet(symbol) or ""
        return name if name in PHONES else for_model(ipa(name))
    bare = unstressed(alphabets.unambiguous(symbol, alphabet)).replace(".", "")
    parts = separate(bare) if unspaced else [bare]
    return " ".join(parts) if all(nearest(p) and p not in PHONES for p in parts) else ""


def _fault(line: Line, unusable: set[str], alphabet: Alphabet) -> str:
    strange = next((symbol for symbol in line.symbols if symbol in unusable), None)
    if strange is None:
        return "it has no phones. Write a word and then its phones, in ARPAbet or the IPA."
    if alphabet == "ARPAbet":
        return (
            f"{strange!r} is not an ARPAbet phone, as the file's others are. Write a word and "
            f"then its phones, from these: {' '.join(sorted(PHONES))}."
        )
    return (
        f"{strange!r} is not an {alphabet} phone that can be aligned. Write a word and then its "
        "phones with spaces between, in one alphabet throughout."
    )
