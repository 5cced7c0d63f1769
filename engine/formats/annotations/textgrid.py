"""Reads Praat TextGrids in the long or short form, and writes them in the long form.

praatio only writes them, since its parser accepts some truncated files without an error.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import get_args

from praatio import textgrid

from engine.core.errors import IsoglossError
from engine.core.files import replacing
from engine.phonetics.alphabets import Alphabet, detect_alphabet
from engine.phonetics.tiers import Alignment, Tier

# Praat reads both forms as the same sequence of quoted texts and free-standing numbers.
_VALUE = re.compile(r'"((?:[^"]|"")*)"|(?<![^\s=])(-?[\d.]+(?:[eE][-+]?\d+)?)(?!\S)|!.*')
# A comment, which Praat ignores. A short recording's symbols may not identify their alphabet.
_ALPHABET = "! Phonetic alphabet: "


def parse_textgrid(content: str) -> tuple[dict[str, Tier], float]:
    """The interval tiers by name, with their blank intervals left out, and the grid's end.

    Tiers that share a name are numbered: `words 1` and `phones 1`, then `words 2` and `phones 2`.
    """
    values = (
        match[2] or match[1].replace('""', '"')
        for match in _VALUE.finditer(content)
        if not match[0].startswith("!")
    )
    try:
        _, _, _, end, count = (next(values) for _ in range(5))
        tiers = [_tier(values) for _ in range(int(count))]
        return _numbered([(name, tier) for name, tier in tiers if tier is not None]), float(end)
    except (StopIteration, RuntimeError, ValueError) as error:
        raise IsoglossError("the TextGrid is damaged or cut short") from error


def stated_alphabet(content: str) -> Alphabet | None:
    """The alphabet that `write_textgrid` stated on the last line, if any."""
    last_line = content[-100:].rstrip().rpartition("\n")[2]
    return next((name for name in get_args(Alphabet) if last_line == _ALPHABET + name), None)


def write_textgrid(
    path: Path,
    alignment: Alignment,
    seconds: float,
    more: Mapping[str, Tier] | None = None,
    *,
    state_alphabet: bool = False,
) -> None:
    """Write the tiers `words` and `phones`, any `utterances`, and those in `more`.

    Some other programs cannot read a comment, so unless `state_alphabet` is set, the alphabet is
    stated only if it would be detected wrongly.
    """
    tiers = {"words": alignment.words, "phones": alignment.phones}
    if alignment.utterances:
        tiers["utterances"] = alignment.utterances
    grid = textgrid.Textgrid(0, seconds)
    for name, tier in {**tiers, **(more or {})}.items():
        entries, previous_end = [], 0.0
        for interval in tier:
            start = max(round(interval.start, 6), previous_end)
            end = min(round(interval.end, 6), seconds)
            if start < end:
                entries.append((start, previous_end := end, interval.label))
        grid.addTier(textgrid.IntervalTier(name, entries, 0, seconds))
    with replacing(path) as partial:
        grid.save(str(partial), "long_textgrid", includeBlankSpaces=True)
        if state_alphabet or detect_alphabet(alignment.phones.labels) != alignment.alphabet:
            with partial.open("a", encoding="utf-8") as file:
                file.write(f"{_ALPHABET}{alignment.alphabet}\n")


def _numbered(tiers: list[tuple[str, Tier]]) -> dict[str, Tier]:
    uses = Counter(name for name, tier in tiers if tier)
    seen: Counter[str] = Counter()
    numbered = {}
    for name, tier in tiers:
        if tier or not uses[name]:
            seen[name] += 1
            numbered[f"{name} {seen[name]}" if uses[name] > 1 else name] = tier
    return numbered


def _tier(values: Iterator[str]) -> tuple[str, Tier | None]:
    """Read the next tier's name and intervals. A point tier has None."""
    kind, name, _, _, count = (next(values) for _ in range(5))
    width = 3 if kind == "IntervalTier" else 2
    rows = [[next(values) for _ in range(width)] for _ in range(int(count))]
    if width == 2:
        return name, None
    labelled = [(float(a), float(b), label) for a, b, text in rows if (label := text.strip())]
    return name, Tier.of(sorted(labelled))
