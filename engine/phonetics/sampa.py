"""X-SAMPA, which includes each language's SAMPA, in the IPA."""

import re
import unicodedata
from functools import lru_cache

_PAIRS = r"""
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
_IPA = dict(zip(_PAIRS.split()[::2], _PAIRS.split()[1::2], strict=True)) | _COMBINING
_PART = re.compile("|".join(map(re.escape, sorted(_IPA, key=len, reverse=True))))


@lru_cache(maxsize=4096)
def to_ipa(symbol: str) -> str:
    """SAMPA writes a syllabic consonant as =n and X-SAMPA as n=. Lower case is already IPA."""
    ordered = re.sub(r"^=(\w)", r"\1=", symbol)
    return unicodedata.normalize("NFC", _PART.sub(lambda part: _IPA[part[0]], ordered))
