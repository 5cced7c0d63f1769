"""Maps IPA symbols to the nearest phones of the built-in American acoustic model."""

import re
import unicodedata
from functools import lru_cache

from engine.phonetics.symbols import PHONES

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
