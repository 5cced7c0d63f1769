"""Pronunciations: the user's own, then the built-in American ones, then a guess."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TypeAlias

import pocketsphinx

from engine.phonetics import spellings, transcripts
from engine.phonetics.alphabets import Alphabet
from engine.phonetics.nearest import nearest
from engine.phonetics.symbols import PHONES, ipa

Lexicon: TypeAlias = Mapping[str, tuple[str, ...]]
"""For each word in lower case, its pronunciations: ARPAbet or IPA with spaces between."""

_SOUNDS = {
    "tion": "SH AH N", "igh": "AY", "tch": "CH", "ch": "CH", "sh": "SH", "th": "TH", "ph": "F",
    "ng": "NG", "ck": "K", "qu": "K W", "wh": "W", "ee": "IY", "ea": "IY", "oo": "UW", "ou": "AW",
    "ow": "OW", "oa": "OW", "oi": "OY", "oy": "OY", "ai": "EY", "ay": "EY", "au": "AO", "aw": "AO",
    "er": "ER", "ir": "ER", "ur": "ER", "a": "AA", "c": "K", "e": "EH", "h": "HH", "i": "IH",
    "j": "JH", "o": "OW", "q": "K", "u": "AH", "x": "K S", "y": "IY",
    **{letter: letter.upper() for letter in "bdfgklmnprstvwz"},
}  # fmt: skip
_SPELLING = re.compile("|".join(_SOUNDS))


def known(word: str, own: Lexicon) -> tuple[str, ...]:
    """Empty where neither lexicon has the word, its American spelling or a possessive's stem."""
    stem = word.removesuffix("'s")
    # Britfone lists no possessives, and its stem is better than the American possessive.
    built_in = () if stem in own and alphabet_of(own) == "IPA" else _built_in().get(word)
    if found := own.get(word) or built_in or spellings.unlisted(word):
        return found
    if stem != word:
        return tuple(map(_possessive, known(stem, own)))
    respelled = (own.get(other) or _built_in().get(other) for other in spellings.american(word))
    return next(filter(None, respelled), ())


def alphabet_of(own: Lexicon) -> Alphabet:
    first = next(iter(own.values()), ("AH",))[0]
    return "ARPAbet" if first.split()[0] in PHONES else "IPA"


def guess(word: str) -> str:
    """Near enough to hold a word's place in an alignment, and never measured."""
    letters = re.sub(r"(?<=..[^aeiou])e$", "", transcripts.without_accents(word))
    letters = re.sub(r"([^aeiou])\1", r"\1", letters)
    return " ".join(_SOUNDS[part] for part in _SPELLING.findall(letters)[:30]) or "AH"


def _possessive(stem: str) -> str:
    last = stem.split()[-1]
    if nearest(last)[-1] in ("S", "Z", "SH", "ZH", "CH", "JH"):
        ending = ["IH", "Z"]
    else:
        ending = ["S" if nearest(last)[-1] in ("P", "T", "K", "F", "TH") else "Z"]
    return " ".join([stem, *(ending if last in PHONES else map(ipa, ending))])


@cache
def _built_in() -> Lexicon:
    entries: dict[str, tuple[str, ...]] = {}
    path = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"))
    for line in path.read_text(encoding="utf-8").splitlines():
        name, _, phones = line.partition(" ")
        word = name.partition("(")[0]
        entries[word] = (*entries.get(word, ()), phones)
    return entries
