"""Phone symbols in upper-case ARPAbet and in the IPA. No symbol is in both."""

import re
import unicodedata
from functools import lru_cache

_MODEL = {
    "AA": "ɑ", "AE": "æ", "AH": "ʌ", "AO": "ɔ", "AW": "aʊ", "AY": "aɪ", "EH": "ɛ", "ER": "ɝ",
    "EY": "eɪ", "IH": "ɪ", "IY": "i", "OW": "oʊ", "OY": "ɔɪ", "UH": "ʊ", "UW": "u",
    "CH": "tʃ", "DH": "ð", "G": "ɡ", "HH": "h", "JH": "dʒ", "NG": "ŋ", "R": "ɹ", "SH": "ʃ",
    "TH": "θ", "Y": "j", "ZH": "ʒ", **{letter: letter.lower() for letter in "BDFKLMNPSTVWZ"},
}  # fmt: skip
# TIMIT's and Buckeye's allophones, and BEEP's British vowels.
_EXTRA = {
    "DX": "ɾ", "NX": "ɾ̃", "Q": "ʔ", "EL": "l̩", "EM": "m̩", "EN": "n̩", "ENG": "ŋ̍", "WH": "ʍ",
    "OH": "ɒ", "IA": "ɪə", "EA": "ɛə", "UA": "ʊə",
}  # fmt: skip
_IPA = _MODEL | _EXTRA
_VARIANTS = {
    "AX": "AH", "AX-H": "AH", "IX": "IH", "AXR": "ER", "UX": "UW", "HV": "HH", "TQ": "Q",
    **{f"{name}N": name for name in _MODEL if name[0] in "AEIOU"},  # Buckeye's nasalised vowels.
}  # fmt: skip
_SAME_SOUND = {
    **{symbol: name for name, symbol in _MODEL.items()},
    **{"g": "G", "aj": "AY", "aw": "AW", "ej": "EY", "ow": "OW", "ɔj": "OY", "ʧ": "CH", "ʤ": "JH"},
}
_IPA_VOWELS = frozenset("aeiouyæɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵøœɶʉʊʌʏᵻᵿ")
_STRESS_AND_TIES = re.compile("[ˈˌ'\u0361\u035c\u200d]")
_PAUSE = re.compile(
    r"(|s?sil|sp|pau|h#|#|\*|epi|nsn|int|spk|oth|brth|(voc)?noise|silence|laugh|iver|\.\.\.)(_.*)?"
    r"|[<\[+].+|![^\\].*|\{\w+\}",
    re.IGNORECASE,
)

PHONES = frozenset(_MODEL)
"""The phones of the built-in acoustic model."""
CLOSURES = {f"{stop}CL": stop for stop in "BDGKPT"}
"""TIMIT labels the silent part of a stop separately from its release."""


def arpabet(symbol: str) -> str | None:
    """Normalise an ARPAbet symbol's case, stress and variant. None if it is not ARPAbet."""
    bare = re.sub(r"(\+?[012])?(_[BIES])?$", "", symbol.upper())
    bare = _VARIANTS.get(bare, bare)
    return bare if bare in _IPA or bare in CLOSURES else None


def is_pause(symbol: str) -> bool:
    """Silence and noise, as Kaldi, HTK, TIMIT, Buckeye, MAUS and the Brno tools write them."""
    return bool(_PAUSE.fullmatch(symbol))


def is_vowel(symbol: str) -> bool:
    """A diphthong may begin with a glide, as `juː` and `wa` do."""
    decomposed = unicodedata.normalize("NFD", ipa(symbol)).lstrip("jwɥɰ")
    letters = [c for c in decomposed if unicodedata.category(c) in ("Ll", "Lu")]
    return bool(letters) and letters[0].lower() in _IPA_VOWELS


def ipa(symbol: str) -> str:
    return _IPA.get(symbol, symbol)


def unstressed(symbol: str) -> str:
    """An IPA symbol without stress marks or tie bars, and with a length mark for a typed colon."""
    return unicodedata.normalize("NFC", _STRESS_AND_TIES.sub("", symbol).replace(":", "ː"))


@lru_cache(maxsize=4096)
def common_name(symbol: str) -> str:
    """A name that is the same in every alphabet: the model's symbol if any, or else the IPA."""
    bare = unstressed(ipa(symbol))
    return _SAME_SOUND.get(bare, bare)
