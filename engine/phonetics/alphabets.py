"""Which phonetic alphabet a file is written in, decided once from all of its symbols."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Literal, TypeAlias

from engine.core.errors import IsoglossError
from engine.phonetics import sampa
from engine.phonetics.symbols import arpabet, is_pause

Alphabet: TypeAlias = Literal["ARPAbet", "IPA", "X-SAMPA"]

_SLIPS = 2
_NAMED: dict[Alphabet, str] = {"X-SAMPA": r"sampa|\bmau\b", "IPA": r"\bipa\b", "ARPAbet": "arpa"}
# These spell an ARPAbet phone, and also a diphthong or an aspirate in the IPA or in SAMPA.
_SHARED = frozenset(
    ["aw", "ow", "ae", "ao", "ay", "ey", "oy", "ia", "ea", "ua", "th", "dh", "OY", "Oy", "Ey"]
)
# A digit after a letter is more often a tone than one of SAMPA's vowels.
_ONLY_SAMPA = re.compile(r"[A-Z@{}&?\\~`=]|^[\"%]?\d")


def decide(symbols: Iterable[str], tier_name: str = "", stated: Alphabet | None = None) -> Alphabet:
    """By the symbols that only one alphabet has, or else by the tier's name.

    Symbols are counted, so that a few slips of a corrector's hand do not change the answer. A
    `stated` alphabet is believed, unless it is ARPAbet and the symbols have since been replaced.
    """
    counts = Counter(symbols)
    phones = {s: n for s, n in counts.items() if not is_pause(s) and s.lower() != "spn"}

    def count(test: Callable[[str], object]) -> int:
        return sum(n for symbol, n in phones.items() if test(symbol))

    not_arpabet = count(lambda s: not arpabet(s))
    if stated and (stated != "ARPAbet" or not_arpabet <= _SLIPS):
        return stated
    if count(lambda s: arpabet(s) and len(s.split("_")[0]) > 1 and s not in _SHARED) > not_arpabet:
        return "ARPAbet"
    if count(lambda s: not s.isascii()) > count(lambda s: re.search(r"[@{}&\\]", s)):
        return "IPA"
    for alphabet, pattern in _NAMED.items():
        if re.search(pattern, tier_name.replace("_", " "), re.IGNORECASE):
            return alphabet
    if not not_arpabet and all(symbol.isupper() for symbol in phones):
        return "ARPAbet"
    return "X-SAMPA" if count(_ONLY_SAMPA.search) else "IPA"


def check_legible(symbols: Collection[str]) -> None:
    """Refuse what would pass for X-SAMPA, whose symbols include ? and digits."""
    if sum("?" in symbol for symbol in symbols) > max(_SLIPS, len(symbols) / 4):
        raise IsoglossError(
            "many of its phones are question marks, so it was saved in an encoding that lacks "
            "the IPA; save the original as UTF-8"
        )
    if sum(symbol.isdecimal() and len(symbol) > 1 for symbol in symbols) > len(symbols) / 2:
        raise IsoglossError("its phones are numbers; replace each number with its symbol")


def unambiguous(symbol: str, alphabet: Alphabet) -> str:
    """In ARPAbet or the IPA, which `symbols` can read without being told the alphabet."""
    return sampa.to_ipa(symbol) if alphabet == "X-SAMPA" else symbol
