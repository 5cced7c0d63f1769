"""Detects a file's phonetic alphabet from all its symbols, and converts X-SAMPA to the IPA."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import Literal, TypeAlias

from engine.core.errors import IsoglossError
from engine.phonetics.symbols import arpabet, is_pause

Alphabet: TypeAlias = Literal["ARPAbet", "IPA", "X-SAMPA"]

_ALLOWED_TYPOS = 2
_NAMES: dict[Alphabet, str] = {"X-SAMPA": r"sampa|\bmau\b", "IPA": r"\bipa\b", "ARPAbet": "arpa"}
# ARPAbet symbols that are also a diphthong or an aspirate in the IPA or in SAMPA.
_SHARED = frozenset(
    ["aw", "ow", "ae", "ao", "ay", "ey", "oy", "ia", "ea", "ua", "th", "dh", "OY", "Oy", "Ey"]
)
# A digit after a letter is more often a tone than one of SAMPA's vowels.
_ONLY_SAMPA = re.compile(r"[A-Z@{}&?\\~`=]|^[\"%]?\d")
_SAMPA_AND_IPA = r"""
    A ɑ  B β  C ç  D ð  E ɛ  F ɱ  G ɣ  H ɥ  I ɪ  J ɲ  K ɬ  L ʎ  M ɯ  N ŋ  O ɔ  P ʋ  Q ɒ  R ʁ  S ʃ
    T θ  U ʊ  V ʌ  W ʍ  X χ  Y ʏ  Z ʒ  g ɡ  @ ə  { æ  } ʉ  & ɶ  ? ʔ
    1 ɨ  2 ø  3 ɜ  4 ɾ  5 ɫ  6 ɐ  7 ɤ  8 ɵ  9 œ  @\ ɘ  3\ ɞ  I\ ᵻ  U\ ᵿ  @` ɚ  3` ɝ  3:` ɝː
    d` ɖ  l` ɭ  n` ɳ  r` ɽ  s` ʂ  t` ʈ  z` ʐ  r\` ɻ  h\ ɦ  j\ ʝ  l\ ɺ  p\ ɸ  r\ ɹ  s\ ɕ  v\ ʋ  x\ ɧ
    z\ ʑ  B\ ʙ  G\ ɢ  H\ ʜ  J\ ɟ  K\ ɮ  L\ ʟ  M\ ɰ  N\ ɴ  O\ ʘ  R\ ʀ  X\ ħ  ?\ ʕ  !\ ǃ  |\ ǀ  =\ ǂ
    b_< ɓ  d_< ɗ  g_< ɠ  J\_< ʄ  G\_< ʛ  : ː  :\ ˑ  " ˈ  % ˌ  ' ʲ  ` ˞
    _h ʰ  _j ʲ  _w ʷ  _G ˠ  _?\ ˤ  _> ʼ  _n ⁿ  _l ˡ  _T ˥  _H ˦  _M ˧  _L ˨  _B ˩
"""
_COMBINING = {
    "~": "\u0303", "_~": "\u0303", "=": "\u0329", "_=": "\u0329", "_0": "\u0325", "_v": "\u032c",
    "_d": "\u032a", "_^": "\u032f", "_t": "\u0324", "_k": "\u0330", "_}": "\u031a", "_+": "\u031f",
    "_-": "\u0320", "_r": "\u031d", "_o": "\u031e", '_"': "\u0308", "_X": "\u0306", "_": "",
}  # fmt: skip
_IPA = dict(re.findall(r"(\S+) (\S+)", _SAMPA_AND_IPA)) | _COMBINING
_SAMPA_SYMBOL = re.compile("|".join(map(re.escape, sorted(_IPA, key=len, reverse=True))))


def detect_alphabet(
    symbols: Iterable[str], tier_name: str = "", stated: Alphabet | None = None
) -> Alphabet:
    """Detect the alphabet from symbols that only one has, or else from the tier's name.

    Symbols are counted, so that a few typing errors do not change the answer. A `stated` alphabet
    is trusted, unless it is ARPAbet and the symbols have since been replaced.
    """
    counts = Counter(symbols)
    phones = {s: n for s, n in counts.items() if not is_pause(s) and s.lower() != "spn"}

    def count(test: Callable[[str], object]) -> int:
        return sum(n for symbol, n in phones.items() if test(symbol))

    not_arpabet = count(lambda s: not arpabet(s))
    if stated and (stated != "ARPAbet" or not_arpabet <= _ALLOWED_TYPOS):
        return stated
    if count(lambda s: arpabet(s) and len(s.split("_")[0]) > 1 and s not in _SHARED) > not_arpabet:
        return "ARPAbet"
    if count(lambda s: not s.isascii()) > count(lambda s: re.search(r"[@{}&\\]", s)):
        return "IPA"
    for alphabet, pattern in _NAMES.items():
        if re.search(pattern, tier_name.replace("_", " "), re.IGNORECASE):
            return alphabet
    if not not_arpabet and all(symbol.isupper() for symbol in phones):
        return "ARPAbet"
    return "X-SAMPA" if count(_ONLY_SAMPA.search) else "IPA"


def check_legible(symbols: Collection[str]) -> None:
    """Refuse question marks and numeric phone ids, which would be mistaken for X-SAMPA."""
    if sum("?" in symbol for symbol in symbols) > max(_ALLOWED_TYPOS, len(symbols) / 4):
        raise IsoglossError(
            "many of its phones are question marks, so it was saved in an encoding that lacks "
            "the IPA; save the original as UTF-8"
        )
    if sum(symbol.isdecimal() and len(symbol) > 1 for symbol in symbols) > len(symbols) / 2:
        raise IsoglossError("its phones are numbers; replace each number with its symbol")


@lru_cache(maxsize=4096)
def unambiguous(symbol: str, alphabet: Alphabet) -> str:
    """A symbol in ARPAbet or the IPA. No symbol is in both, so its alphabet is then implied."""
    if alphabet != "X-SAMPA":
        return symbol
    # SAMPA writes a syllabic consonant as =n and X-SAMPA as n=. Lower case is already IPA.
    ordered = re.sub(r"^=(\w)", r"\1=", symbol)
    return unicodedata.normalize("NFC", _SAMPA_SYMBOL.sub(lambda part: _IPA[part[0]], ordered))
