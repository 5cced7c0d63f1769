"""Comparable pieces of speech: the same word, or the same phone in the same context."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from engine.phonetics.alphabets import unambiguous
from engine.phonetics.symbols import common_name, is_vowel, unstressed
from engine.phonetics.tiers import UNKNOWN, Alignment

Context: TypeAlias = Literal["word", "triphone", "phone"]


class Unit(NamedTuple):
    name: str
    """Equal for pieces that can be compared, in whatever alphabet they were labelled."""
    start: float
    end: float
    phone: str
    """In ARPAbet or the IPA."""
    word: str
    """Blank where the alignment has no words."""


def words(alignment: Alignment) -> list[Unit]:
    return [Unit(label, start, end, "", label) for start, end, label in alignment.words]


def phones(alignment: Alignment, context: Context, *, only_vowels: bool) -> list[Unit]:
    """Named for the phone alone, with its neighbours (§10.1.2), or by its place in its word."""
    tier, spoken = alignment.phones.intervals, alignment.words.intervals
    symbols = [unstressed(unambiguous(one.label, alignment.alphabet)) for one in tier]
    names = ["", *map(common_name, symbols), ""]
    starts = [word.start for word in spoken]
    places: Counter[int] = Counter()
    units = []
    for index, ((start, end, _), phone) in enumerate(zip(tier, symbols, strict=True)):
        if phone == UNKNOWN or (only_vowels and not is_vowel(phone)):
            continue
        owner = bisect_right(starts, (start + end) / 2) - 1
        word = spoken[owner].label if owner >= 0 and start < spoken[owner].end else ""
        places[owner] += 1
        if context == "triphone":
            name = "{}-{}+{}".format(*names[index : index + 3])
        elif context == "word":
            name = word and f"{word} {places[owner]}"
        else:
            name = names[index + 1]
        if name:
            units.append(Unit(name, start, end, phone, word))
    return units


def commonest(names: Iterable[Iterable[str]], most: int, least: int = 2) -> tuple[str, ...]:
    """The names that the most recordings have, of those that at least `least` have."""
    counts = Counter(name for own in names for name in set(own))
    ranked = sorted(counts, key=lambda name: (-counts[name], name))
    return tuple(name for name in ranked[:most] if counts[name] >= least)
