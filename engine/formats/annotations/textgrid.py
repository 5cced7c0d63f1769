"""Praat TextGrids: long or short, in any encoding, with the Montreal aligner's tiers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import get_args

from praatio import textgrid

from engine.core.errors import IsoglossError
from engine.core.files import replacing
from engine.phonetics.alphabets import Alphabet, decide
from engine.phonetics.tiers import Alignment, Tier

# Both forms are the same run of quoted texts and free-standing numbers, as Praat reads them.
_VALUE = re.compile(r'"((?:[^"]|"")*)"|(?<![^\s=])(-?[\d.]+(?:[eE][-+]?\d+)?)(?!\S)|!.*')
# Praat passes over a comment. A short recording's symbols could be of several alphabets.
_ALPHABET = "! Phonetic alphabet: "


def parse_textgrid(content: str) -> tuple[dict[str, Tier], float]:
    """The interval tiers by name, with their blank intervals left out, and the grid's end.

    Tiers that share a name are numbered: `words 1` and `phones 1`, then `words 2` and `phones 2`.
    """
    values = (
        found[2] or found[1].replace('""', '"')
        for found in _VALUE.finditer(content)
        if not found[0].startswith("!")
    )
    try:
        _, _, _, end, count = (next(values) for _ in range(5))
        tiers = [_tier(values) for _ in range(int(count))]
        return _numbered([(name, tier) for name, tier in tiers if tier is not None]), float(end)
    except (StopIteration, RuntimeError, ValueError) as error:
        raise IsoglossError("the TextGrid is damaged or cut short") from error


def stated_alphabet(content: str) -> Alphabet | None:
    """What `write_textgrid` put on the last line."""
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
    """In the long form, with the tiers `words` and `phones`, any `utterances`, and `more`.

    Some other programs cannot read a comment, so unless asked, the alphabet is stated only where
    the symbols would mislead.
    """
    tiers = {"words": alignment.words, "phones": alignment.phones}
    if alignment.utterances:
        tiers["utterances"] = alignment.utterances
    grid = textgrid.Textgrid(0, seconds)
    for name, tier in {**tiers, **(more or {})}.items():
        entries, reached = [], 0.0
        for one in tier:
            start, end = max(round(one.start, 6), reached), min(round(one.end, 6), seconds)
            if start < end:
                entries.append((start, reached := end, one.label))
        grid.addTier(textgrid.IntervalTier(name, entries, 0, seconds))
    with replacing(path) as partial:
        grid.save(str(partial), "long_textgrid", includeBlankSpaces=True)
        if state_alphabet or decide(alignment.phones.labels) != alignment.alphabet:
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
    kind, name, _, _, count = (next(values) for _ in range(5))
    width = 3 if kind == "IntervalTier" else 2
    rows = [[next(values) for _ in range(width)] for _ in range(int(count))]
    if width == 2:
        return name, None
    return name, Tier.of(sorted((float(a), float(b), c.strip()) for a, b, c in rows if c.strip()))
