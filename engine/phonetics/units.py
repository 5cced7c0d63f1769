"""Units that can be compared across recordings: a word, or a phone in a given context."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from engine.phonetics.alphabets import unambiguous
from engine.phonetics.symbols import common_name, is_vowel, unstressed
from engine.phonetics.tiers import UNKNOWN, Alignment, Interval

Context: TypeAlias = Literal["word", "triphone", "phone"]


class Unit(NamedTuple):
    name: str
    """Equal for comparable units, whichever alphabet they were labelled in."""
    start: float
    end: float
    phone: str
    """In ARPAbet or the IPA."""
    word: str
    """Blank where the alignment has no words."""


def words(alignment: Alignment) -> list[Unit]:
    return [Unit(label, start, end, "", label) for start, end, label in alignment.words]


def phones(alignment: Alignment, context: Context, *, only_vowels: bool) -> list[Unit]:
    """Phone units, named by the phone, its triphone (§10.1.2) or its position in a word."""
    tier = alignment.phones.intervals
    symbols = [unstressed(unambiguous(label, alignment.alphabet)) for _, _, label in tier]
    names = ["", *map(common_name, symbols), ""]
    position_in_word: Counter[Interval | None] = Counter()
    units = []
    for index, ((start, end, _), phone) in enumerate(zip(tier, symbols, strict=True)):
        if phone == UNKNOWN or (only_vowels and not is_vowel(phone)):
            continue
        spoken = alignment.words.around(tier[index])
        word = spoken.label if spoken else ""
        position_in_word[spoken] += 1
        if context == "triphone":
            name = "{}-{}+{}".format(*names[index : index + 3])
        elif context == "word":
            name = word and f"{word} {position_in_word[spoken]}"
        else:
            name = names[index + 1]
        if name:
            units.append(Unit(name, start, end, phone, word))
    return units


def commonest(names: Iterable[Iterable[str]], most: int, least: int = 2) -> tuple[str, ...]:
    """The `most` names found in the most recordings, each of them in at least `least`."""
    counts = Counter(name for recording in names for name in set(recording))
    ranked = sorted(counts, key=lambda name: (-counts[name], name))
    return tuple(name for name in ranked[:most] if counts[name] >= least)
