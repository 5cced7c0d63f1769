"""A word's pronunciations: from the user's lexicon, the built-in American one, or a guess.

The lexicons also tell whether words are English, and so can be normalised and aligned as English.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import pocketsphinx

from engine.phonetics import transcripts
from engine.phonetics.alphabets import Alphabet
from engine.phonetics.symbols import PHONES, ipa, nearest

Lexicon: TypeAlias = Mapping[str, tuple[str, ...]]
"""For each word in lower case, its pronunciations: ARPAbet or IPA with spaces between."""

_LETTER_TO_SOUND = {
    "tion": "SH AH N", "igh": "AY", "tch": "CH", "ch": "CH", "sh": "SH", "th": "TH", "ph": "F",
    "ng": "NG", "ck": "K", "qu": "K W", "wh": "W", "ee": "IY", "ea": "IY", "oo": "UW", "ou": "AW",
    "ow": "OW", "oa": "OW", "oi": "OY", "oy": "OY", "ai": "EY", "ay": "EY", "au": "AO", "aw": "AO",
    "er": "ER", "ir": "ER", "ur": "ER", "a": "AA", "c": "K", "e": "EH", "h": "HH", "i": "IH",
    "j": "JH", "o": "OW", "q": "K", "u": "AH", "x": "K S", "y": "IY",
    **{letter: letter.upper() for letter in "bdfgklmnprstvwz"},
}  # fmt: skip
_SPELLING = re.compile("|".join(_LETTER_TO_SOUND))
_ENDING = r"(?=(?:e|es|ed|er|ers|ing|ings|ingly|able|ably|ance|ation|ations|ational|ement)$)"
_BRITISH_TO_AMERICAN = [
    (r"(?<=..)our", "or"),
    (rf"(?<=..[iy])s{_ENDING}", "z"),
    (r"(?<=..[bcghtv])re(?=s?$)", "er"),
    (r"(?<=..[bcghtv])r(?=ed$|ing$)", "er"),
    (r"(?<=..[aeiou])ll(?=(?:ed|ing|ings|er|ers|or|ors|ous|ously|ist|ists|en)$)", "l"),
    (r"(?<=..[aio])l(?=(?:s|ment|ments|ful|fully|fulness)?$)", "ll"),
    (r"(?<=..)ence(?=(?:s|d|less)?$)", "ense"),
    (r"(?<=..)ogue(?=s?$)", "og"),
    (r"(?<=.)mme(?=s?$)", "m"),
    (r"[ao]e(?=...)", "e"),
    ("centre", "center"), ("oeuvre?", "euver"), ("^practis", "practic"), ("^sceptic", "skeptic"),
    ("mould", "mold"), ("plough", "plow"), ("draught", "draft"), ("sulph", "sulf"),
    ("^grey", "gray"), ("^cheque", "check"), ("^kerb", "curb"), ("^gaol", "jail"),
    ("^tyre", "tire"), ("^cos(?=[yi])", "coz"), ("^pyjama", "pajama"), ("^moustach", "mustach"),
    ("^storeys$", "stories"), ("^jewellery$", "jewelry"), ("^yoghurt", "yogurt"),
    ("^ageing$", "aging"), ("^artefact", "artifact"),
]  # fmt: skip
_UNLISTED = {
    r"e+r+m+": ("ER M", "AH M", "EH M"),
    r"e+r+": ("ER", "AH", "EH"),
    r"e+h*m+": ("EH M",),
    r"u+h*m+": ("AH M",),
    r"u+h+": ("AH",),
    r"a+h+": ("AA",),
    r"e+h+": ("EH", "EY"),
    r"o+h+": ("OW", "UW"),
    r"mm+": ("M",),
    r"h+m+": ("HH M",),
    r"m+h+m+": ("M HH M",),
    r"uhh?uh": ("AH HH AH",),
    r"yknow|y'know": ("Y AH N OW",),
    r"innit": ("IH N IH T",),
    r"maths": ("M AE TH S",),
    r"spelt": ("S P EH L T",),
    r"aeroplane": ("EH R AH P L EY N",),
}

_MOST_UNKNOWN = 0.25
_MOST_FOREIGN = 0.05
"""Shares of the distinct words. Each common English word allows one more."""
_FOREIGN_IN_A_NAME = 2
_LOANWORD = re.compile(
    "(café|naïve(ly|té)?|résumé|fiancée?|cliché|façade|déjà|rôle|décor|début|élite|entrée|soufflé"
    "|purée|sauté|crème|crêpe|pâté|touché|jalapeño|zoë|chloë|brontë|matinée|née|protégé|rosé)s?"
)
_COMMON_IN_ENGLISH = re.compile(
    "the|and|of|to|it|that|this|these|you|she|her|his|they|with|from|for|have|had|are|were|not|but"
    "|what|there|my|your|at|be|can|just|like|know|yeah|.+'(s|t|m|re|ve|ll|d)"
)
# In Spanish, French, Italian, Portuguese, German, Dutch and the Scandinavian languages.
_COMMON_ELSEWHERE = re.compile(
    "de|la|el|los|las|que|en|un|una|por|para|es|se|si|su|mi|tu|del|le|les|des|du|une|et|est|je"
    "|ne|pas|il|qui|di|che|da|uma|der|das|und|ist|ich|ein|eine|mit|nicht|sie|zu|von|auf|schon"
    "|het|een|ik|niet|och|og|det|ja"
)


def known(word: str, lexicon: Lexicon) -> tuple[str, ...]:
    """A word's pronunciations, also trying its American spelling and a possessive's stem."""
    stem = word.removesuffix("'s")
    # Britfone lists no possessives, and its stem is better than the American possessive.
    built_in = () if stem in lexicon and alphabet_of(lexicon) == "IPA" else _built_in().get(word)
    if listed := lexicon.get(word) or built_in or _unlisted(word):
        return listed
    if stem != word:
        return tuple(map(_possessive, known(stem, lexicon)))
    changed_once = list(_respellings(word))
    spellings = chain(changed_once, *map(_respellings, changed_once))
    respelled = (lexicon.get(other) or _built_in().get(other) for other in spellings)
    return next(filter(None, respelled), ())


def alphabet_of(lexicon: Lexicon) -> Alphabet:
    first = next(iter(lexicon.values()), ("AH",))[0]
    return "ARPAbet" if first.split()[0] in PHONES else "IPA"


def guess(word: str) -> str:
    """A rough pronunciation, which keeps a word's place in an alignment and is never measured."""
    letters = re.sub(r"(?<=..[^aeiou])e$", "", transcripts.without_accents(word))
    letters = re.sub(r"([^aeiou])\1", r"\1", letters)
    return " ".join(_LETTER_TO_SOUND[part] for part in _SPELLING.findall(letters)[:30]) or "AH"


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


def _unlisted(word: str) -> tuple[str, ...]:
    """Pronunciations of hesitations such as erm, at any length, and of common British words."""
    return next((phones for form, phones in _UNLISTED.items() if re.fullmatch(form, word)), ())


def _respellings(word: str) -> Iterator[str]:
    """American spellings to try for a word, each with one change."""
    for british, replacement in _BRITISH_TO_AMERICAN:
        if (changed := re.sub(british, replacement, word)) != word:
            yield changed


def is_readable(words: Iterable[str], lexicon: Lexicon) -> bool:
    """Whether words, as they are spelled, are English or in the language of the user's lexicon.

    The built-in lexicon's names and loanwords include most short Spanish and French words. So
    accented words and other languages' function words must not outnumber English function words.
    """
    distinct = {word for word in words if any(map(str.isalpha, word))}
    unknown = sum(
        not (_LOANWORD.fullmatch(word) or known(word.partition("-")[0], lexicon))
        for word in distinct
    )
    english = _count_english(distinct)
    if unknown > english + _MOST_UNKNOWN * len(distinct):
        return False
    return _count_foreign(distinct, lexicon) <= english + _MOST_FOREIGN * len(distinct)


def is_plainly_foreign(words: Iterable[str], lexicon: Lexicon) -> bool:
    """A stricter test, for text that cannot be used at all if it is not English."""
    distinct = set(words)
    return _count_foreign(distinct, lexicon) > _FOREIGN_IN_A_NAME + 2 * _count_english(distinct)


def _count_english(words: Iterable[str]) -> int:
    return sum(bool(_COMMON_IN_ENGLISH.fullmatch(word)) for word in words)


def _count_foreign(words: Iterable[str], lexicon: Lexicon) -> int:
    unlisted = (word for word in words if word not in lexicon and not _LOANWORD.fullmatch(word))
    return sum(not word.isascii() or bool(_COMMON_ELSEWHERE.fullmatch(word)) for word in unlisted)
