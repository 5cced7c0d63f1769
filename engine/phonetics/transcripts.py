"""Normalises a typed transcript into the words that were spoken."""

import re
import unicodedata
from collections.abc import Container, Iterator

from engine.phonetics import marks

_SMALL = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
]  # fmt: skip
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth",
    "nine": "ninth", "twelve": "twelfth",
}  # fmt: skip
_SIGNS = {"&": "and", "%": "percent", "+": "plus", "@": "at", "=": "equals"}
_MONEY = {"$": "dollar", "£": "pound", "€": "euro"}
_ABBREVIATIONS = {"mr": "mister", "dr": "doctor"}

# Python's \w lacks the combining marks that many scripts write vowels and tones with. After
# `_tidy`, any character outside ASCII is part of a word, unless it is one of these.
_KEPT = "£€…—"
_LETTERS = rf"[^\x00-\x60\x7b-\x7f\d{_KEPT}]+"
_TOKEN = re.compile(
    r"(?P<money>[$£€])?(?P<whole>\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(?P<part>\d+))?"
    r"(?P<ending>(?:st|nd|rd|th|'?s)\b)?"
    rf"|(?P<word>{_LETTERS}(?:'{_LETTERS})*)"
    r"|(?P<sign>[&%+@=])"
    r"|(?P<stop>[.,;:!?…—\n])"
)


def lower(text: str) -> str:
    """Lower-case, straighten apostrophes and drop invisible characters. Accents and ß are kept."""
    if text.isascii():
        return text.lower()
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFC", re.sub("[’‘ʼ`´]", "'", visible).lower())


def without_accents(word: str) -> str:
    """A word in Latin letters as an English lexicon spells it. Other scripts are unchanged."""
    decomposed = unicodedata.normalize("NFKD", word).casefold()
    plain = "".join(c for c in decomposed if not unicodedata.combining(c))
    return plain if plain.isascii() and plain.replace("'", "").isalpha() else word


def clauses(transcript: str, listed: Container[str] = ()) -> list[list[str]]:
    """The words between marks of punctuation, as they are read in English.

    A word loses its accents unless it is `listed` with them, in the user's lexicon.
    """
    parts: list[list[str]] = [[]]
    for token in _TOKEN.finditer(_tidy(transcript)):
        if token["stop"]:
            parts.append([])
        elif token["whole"]:
            parts[-1].extend(_number_token_words(token))
        elif token["sign"]:
            parts[-1].append(_SIGNS[token["sign"]])
        else:
            word = token["word"] if token["word"] in listed else without_accents(token["word"])
            parts[-1].append(_ABBREVIATIONS.get(word, word))
    return [clause for clause in parts if clause]


def words(transcript: str, listed: Container[str] = ()) -> list[str]:
    return [word for clause in clauses(transcript, listed) for word in clause]


def as_spelled(transcript: str) -> list[str]:
    """The words of any language, with their accents, digits and inner hyphens."""
    return re.findall(rf"(?:{_LETTERS}|\d)(?:{_LETTERS}|\d|'|[-.,:](?=\w))*", _tidy(transcript))


def _tidy(transcript: str) -> str:
    """In lower case, without transcribers' marks, and with ASCII for other signs and spaces."""

    def plain(match: re.Match[str]) -> str:
        character = match[0]
        if character in _KEPT or unicodedata.category(character)[0] in "LM":
            return character
        equivalent = unicodedata.normalize("NFKC", character).lower()
        return equivalent if equivalent.isascii() or equivalent.isdecimal() else " "

    return re.sub(r"[^\x00-\x7f]", plain, lower(marks.remove(transcript)).replace("`", "'"))


def _number_token_words(token: re.Match[str]) -> Iterator[str]:
    digits, part, ending = token["whole"].replace(",", ""), token["part"], token["ending"]
    if len(digits) > 12 or (len(digits) > 1 and digits.startswith("0")):
        spoken = [_SMALL[int(digit)] for digit in digits]
    elif re.fullmatch(r"1[1-9]\d\d|20[1-9]\d", token["whole"]) and not (token["money"] or part):
        century, year = divmod(int(digits), 100)
        spoken = _integer_words(century) + (["oh"] if 0 < year < 10 else [])
        spoken += _integer_words(year) if year else ["hundred"]
    else:
        spoken = _integer_words(int(digits))
    if ending and ending.strip("'") == "s":
        spoken[-1] = re.sub("y$", "ie", spoken[-1]) + "s"
    elif ending:
        spoken[-1] = _ORDINALS.get(spoken[-1], re.sub("y$", "ie", spoken[-1]) + "th")
    yield from spoken
    if token["money"]:
        yield _MONEY[token["money"]] + ("" if digits == "1" else "s")
        if part and (cents := int(part[:2].ljust(2, "0"))):
            yield from _integer_words(cents)
    elif part:
        yield from ["point", *(_SMALL[int(digit)] for digit in part)]


def _integer_words(value: int) -> list[str]:
    if value < 20:
        return [_SMALL[value]]
    if value < 100:
        spoken, rest = [_TENS[value // 10 - 2]], value % 10
    else:
        scale = next(scale for scale in _SCALES if value >= scale)
        spoken, rest = [*_integer_words(value // scale), _SCALES[scale]], value % scale
    return spoken + (_integer_words(rest) if rest else [])
