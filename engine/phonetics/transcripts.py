"""A transcript as people type it, turned into the words that were said."""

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
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}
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
    """Lower case, with one apostrophe and no invisible characters. Accents and ß are kept."""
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
    found: list[list[str]] = [[]]
    for token in _TOKEN.finditer(_tidy(transcript)):
        if token["stop"]:
            found.append([])
        elif token["whole"]:
            found[-1].extend(_figures(token))
        elif token["sign"]:
            found[-1].append(_SIGNS[token["sign"]])
        else:
            word = token["word"] if token["word"] in listed else without_accents(token["word"])
            found[-1].append(_ABBREVIATIONS.get(word, word))
    return [clause for clause in found if clause]


def words(transcript: str, listed: Container[str] = ()) -> list[str]:
    return [word for clause in clauses(transcript, listed) for word in clause]


def as_spelled(transcript: str) -> list[str]:
    """The words of any language, with their accents, digits and inner hyphens."""
    return re.findall(rf"(?:{_LETTERS}|\d)(?:{_LETTERS}|\d|'|[-.,:](?=\w))*", _tidy(transcript))


def _tidy(transcript: str) -> str:
    """In lower case, without transcribers' marks, and with ASCII for other signs and spaces."""

    def plain(found: re.Match[str]) -> str:
        character = found[0]
        if character in _KEPT or unicodedata.category(character)[0] in "LM":
            return character
        equivalent = unicodedata.normalize("NFKC", character).lower()
        return equivalent if equivalent.isascii() or equivalent.isdecimal() else " "

    return re.sub(r"[^\x00-\x7f]", plain, lower(marks.remove(transcript)).replace("`", "'"))


def _figures(token: re.Match[str]) -> Iterator[str]:
    digits, part, ending = token["whole"].replace(",", ""), token["part"], token["ending"]
    if len(digits) > 12 or (len(digits) > 1 and digits.startswith("0")):
        said = [_SMALL[int(digit)] for digit in digits]
    elif re.fullmatch(r"1[1-9]\d\d|20[1-9]\d", token["whole"]) and not (token["money"] or part):
        century, year = divmod(int(digits), 100)
        said = _number(century) + ["oh"] * (0 < year < 10)
        said += _number(year) if year else ["hundred"]
    else:
        said = _number(int(digits))
    if ending and ending.strip("'") == "s":
        said[-1] = re.sub("y$", "ie", said[-1]) + "s"
    elif ending:
        said[-1] = _ORDINALS.get(said[-1], re.sub("y$", "ie", said[-1]) + "th")
    yield from said
    if token["money"]:
        yield _MONEY[token["money"]] + "s" * (digits != "1")
        if part and (cents := int(part[:2].ljust(2, "0"))):
            yield from _number(cents)
    elif part:
        yield from ["point", *(_SMALL[int(digit)] for digit in part)]


def _number(value: int) -> list[str]:
    if value < 20:
        return [_SMALL[value]]
    if value < 100:
        said, rest = [_TENS[value // 10 - 2]], value % 10
    else:
        scale = next(scale for scale in _SCALES if value >= scale)
        said, rest = [*_number(value // scale), _SCALES[scale]], value % scale
    return said + (_number(rest) if rest else [])
