"""The vowels of an alignment that belong on a vowel chart: those that are stressed and long."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from engine.phonetics.alphabets import unambiguous
from engine.phonetics.pronouncing import is_readable
from engine.phonetics.symbols import common_name, ipa, is_vowel, nearest
from engine.phonetics.tiers import Alignment

SHORTEST_SECONDS = 0.05

_TONE = re.compile("[˥-˩0-9¹²³⁴⁵\u0300\u0301\u0302\u0304\u030b\u030c\u030f]")
_NON_SYLLABIC = "\u032f"
_PRIMARY_STRESS = re.compile("ˈ|^'")
_FUNCTION_WORD = re.compile(
    "(a|an|the|and|but|or|nor|as|if|than|that|at|by|for|from|in|into|of|on|onto|to|with|i|me|my"
    "|you|your|he|him|his|she|her|it|its|we|us|our|they|them|their|there|who|some|am|is|are|was"
    "|were|be|been|do|does|did|have|has|had|can|could|shall|should|will|would|must|just|gonna"
    "|u+h*m*|e+r+m*|e+h+m*|a+h+|o+h+)('(s|m|re|ve|ll|d))?"
)
_REDUCED = frozenset("əɚᵻᵿɨ")
_OFTEN_UNSTRESSED = frozenset(["AH", "IH", "ER", "IY", "UH", "UW", "OW"])
_UNSTRESSED_ENDING = re.compile(r"(ER|IY|OW|IH NG|AH L)( [ZD])?$")


class Vowel(NamedTuple):
    name: str
    """In the IPA, and the same whichever alphabet it was labelled in."""
    start: float
    end: float
    word: str

    @property
    def glides(self) -> bool:
        """Whether it is a diphthong. A leading glide, as in `juː`, does not make one."""
        letters = dict.fromkeys(unicodedata.normalize("NFD", self.name).lstrip("jwɥɰ"))
        return sum(is_vowel(letter) or letter in "jw" for letter in letters) > 1


class _Phone(NamedTuple):
    symbol: str
    start: float
    end: float
    marked: bool
    """Whether it bears a mark of primary stress."""


def chart_vowels(alignment: Alignment) -> list[Vowel]:
    """Stress is the alignment's own if it marks any. In English it is otherwise inferred."""
    words = list(_words(alignment))
    has_marks = any(phone.marked for _, phones in words for phone in phones)
    spoken = alignment.words.labels
    is_english = is_readable(spoken, {}) if spoken else alignment.alphabet == "ARPAbet"
    vowels = []
    for word, phones in words:
        if is_english and _FUNCTION_WORD.fullmatch(word):
            continue
        places = [place for place, phone in enumerate(phones) if _is_nucleus(phone.symbol)]
        if has_marks:
            places = _marked(phones, places)
        elif is_english and word:
            places = _likely_stressed(phones, places)
        elif is_english:  # Without its word, AH may be STRUT or schwa.
            places = [place for place in places if phones[place].symbol not in {"AH", *_REDUCED}]
        for place in places:
            symbol, start, end, _ = phones[place]
            if end - start > SHORTEST_SECONDS - 1e-6:
                coda = "ɹ" if is_english and word and _is_before_coda_r(phones, place) else ""
                vowels.append(Vowel(ipa(symbol) + coda, start, end, word))
    return vowels


def _words(alignment: Alignment) -> Iterator[tuple[str, list[_Phone]]]:
    """Each word with its phones. Phones that are in no word are grouped under a blank one."""
    stressed = set(alignment.stressed.spans)
    for word, intervals in groupby(alignment.phones, alignment.words.around):
        phones = []
        for start, end, label in intervals:
            symbol = unambiguous(label, alignment.alphabet)
            marked = (start, end) in stressed or bool(_PRIMARY_STRESS.search(symbol))
            toneless = _TONE.sub("", unicodedata.normalize("NFD", symbol))
            phones.append(_Phone(common_name(toneless), start, end, marked))
        yield word.label if word else "", phones


def _is_nucleus(symbol: str) -> bool:
    return is_vowel(symbol) and symbol[1:] != _NON_SYLLABIC


def _marked(phones: Sequence[_Phone], places: list[int]) -> list[int]:
    """A mark may be on the vowel or on its onset, and a monosyllable may go without one."""
    if len(places) == 1 and phones[places[0]].symbol not in {"AH", *_REDUCED}:
        return places
    after = [0, *(place + 1 for place in places)]
    return [
        place
        for first, place in zip(after, places, strict=False)
        if any(phone.marked for phone in phones[first : place + 1])
    ]


def _likely_stressed(phones: Sequence[_Phone], places: list[int]) -> list[int]:
    """An English word's only vowel, its full vowels, or the first of two before a weak ending."""
    places = [place for place in places if phones[place].symbol not in _REDUCED]
    if len(places) < 2:
        return places
    if full := [p for p in places if _OFTEN_UNSTRESSED.isdisjoint(nearest(phones[p].symbol))]:
        return full
    spelled = " ".join(name for phone in phones for name in nearest(phone.symbol))
    return places[:1] if len(places) == 2 and _UNSTRESSED_ENDING.search(spelled) else []


def _is_before_coda_r(phones: Sequence[_Phone], place: int) -> bool:
    """START and NORTH are not LOT and THOUGHT, although an American lexicon spells them alike."""
    following = [phone.symbol for phone in phones[place + 1 : place + 3]]
    return following[:1] == ["R"] and not any(map(is_vowel, following))
