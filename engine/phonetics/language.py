"""Tests whether words are English, and so can be normalised and aligned as English."""

import re
from collections.abc import Iterable

from engine.phonetics import pronouncing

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


def is_readable(words: Iterable[str], lexicon: pronouncing.Lexicon) -> bool:
    """Whether words, as they are spelled, are English or in the language of the user's lexicon.

    The built-in lexicon's names and loanwords include most short Spanish and French words. So
    accented words and other languages' function words must not outnumber English function words.
    """
    distinct = {word for word in words if any(map(str.isalpha, word))}
    unknown = sum(
        not (_LOANWORD.fullmatch(word) or pronouncing.known(word.partition("-")[0], lexicon))
        for word in distinct
    )
    english = _count_english(distinct)
    if unknown > english + _MOST_UNKNOWN * len(distinct):
        return False
    return _count_foreign(distinct, lexicon) <= english + _MOST_FOREIGN * len(distinct)


def is_plainly_foreign(words: Iterable[str], lexicon: pronouncing.Lexicon) -> bool:
    """A stricter test, for text that cannot be used at all if it is not English."""
    distinct = set(words)
    return _count_foreign(distinct, lexicon) > _FOREIGN_IN_A_NAME + 2 * _count_english(distinct)


def _count_english(words: Iterable[str]) -> int:
    return sum(bool(_COMMON_IN_ENGLISH.fullmatch(word)) for word in words)


def _count_foreign(words: Iterable[str], lexicon: pronouncing.Lexicon) -> int:
    unlisted = (word for word in words if word not in lexicon and not _LOANWORD.fullmatch(word))
    return sum(not word.isascii() or bool(_COMMON_ELSEWHERE.fullmatch(word)) for word in unlisted)
