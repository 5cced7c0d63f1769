"""Phone symbols in upper-case ARPAbet and in the IPA. No symbol is in both.

IPA symbols are also mapped to the nearest phones of the built-in American acoustic model.
"""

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

_DIGRAPHS = {
    "AY": "aɪ aj ai ʌɪ ɑɪ", "AW": "aʊ aw au æʊ", "EY": "eɪ ej ei ɛɪ æɪ", "OY": "ɔɪ ɔj ɔi oɪ ɔʏ",
    "OW": "əʊ əw əu oʊ ow ou əʉ", "CH": "tʃ tɕ ʈʂ", "JH": "dʒ dʑ ɖʐ",
    "IH AH": "ɪə", "EH AH": "ɛə eə", "UH AH": "ʊə",
}  # fmt: skip
_LETTERS = {
    "AA": "ɑ ɒ aː", "AE": "æ a ɶ", "AH": "ʌ ə ɐ ɘ ɤ", "AO": "ɔ ɒː oː", "EH": "ɛ e", "EY": "eː",
    "ER": "ɜ ɝ ɚ ɞ əː ø œ", "IH": "ɪ ɨ ᵻ ʏ", "IY": "i", "OW": "o", "UH": "ʊ ɵ ᵿ", "UW": "u ʉ ɯ y",
    "B": "b ɓ ʙ", "CH": "ʧ", "D": "d ɖ ɗ ɾ ɽ", "DH": "ð", "F": "f ɸ", "G": "ɡ g ɟ ɢ ɠ ɣ",
    "HH": "h ɦ ħ x χ ʕ c\u0327", "JH": "ʤ", "K": "k c q", "L": "l ɫ ʎ ɭ ɬ ɮ ʟ ɺ", "M": "m ɱ",
    "N": "n ɲ ɳ", "NG": "ŋ ɴ", "P": "p", "R": "ɹ r ɻ ʁ ʀ", "S": "s", "SH": "ʃ ʂ ɕ ɧ", "T": "t ʈ ʔ",
    "TH": "θ", "V": "v ʋ β", "W": "w ʍ ɥ ɰ", "Y": "j ʝ", "Z": "z", "ZH": "ʒ ʐ ʑ",
}  # fmt: skip
_NEAREST = {
    sound: phones
    for table in (_DIGRAPHS, _LETTERS)
    for phones, sounds in table.items()
    for sound in sounds.split()
}
_SOUND = re.compile(
    f"[ʰʱⁿᵐᵑ]*(?P<base>{'|'.join(sorted(_NEAREST, key=len, reverse=True))})"
    "(?P<marks>[\u02b0-\u02ff\u0300-\u036fⁿᵊ]*)"
)
_SYLLABIC = re.compile("[\u0329\u030d]")
_MOST_IN_A_SYMBOL = 3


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


@lru_cache(maxsize=4096)
def nearest(symbol: str) -> tuple[str, ...]:
    """The model's phones for one of its own or an unstressed IPA symbol. Empty for any other."""
    if symbol in PHONES:
        return (symbol,)
    decomposed = unicodedata.normalize("NFD", symbol)
    sounds = list(_SOUND.finditer(decomposed))
    if _SOUND.sub("", decomposed) or len(sounds) > _MOST_IN_A_SYMBOL:
        return ()
    phones: list[str] = []
    for sound in sounds:
        if _SYLLABIC.search(sound["marks"]):
            phones.append("AH")
        phones += _NEAREST[sound["base"]].split()
    return tuple(phones)


def for_model(pronunciation: str) -> str:
    """A pronunciation in the model's phones, separated by spaces."""
    return " ".join(phone for symbol in pronunciation.split() for phone in nearest(symbol))


def separate(transcription: str) -> list[str]:
    """The symbols of IPA that is written without spaces. Diphthongs and affricates stay whole."""
    decomposed = unicodedata.normalize("NFD", transcription)
    return unicodedata.normalize("NFC", _SOUND.sub(r" \g<0> ", decomposed)).split()
