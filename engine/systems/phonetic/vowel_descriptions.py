"""Entries of ACCDIST's table, in words that a phonetician would use."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.phonetics.symbols import ipa, is_vowel

SHOWN = 8
_MOST_FOR_A_VOWEL = 2


def vowel_pairs(
    examples: Sequence[tuple[str, str]],
    effects: Array,
    merits: Array,
    counts: Mapping[str, Array] | None = None,
) -> list[dict[str, Any]]:
    """The pairs of most merit, from a table's upper triangle and each row's phone and word.

    An effect is in standard deviations, and negative where the vowels are unusually close. One
    odd vowel is far from all the others, so none may fill the list. Each pair is given its entry
    of each of `counts`.
    """
    firsts, seconds = np.triu_indices(len(examples), 1)
    used: Counter[tuple[str, str]] = Counter()
    pairs: list[dict[str, Any]] = []
    for index in np.argsort(-np.nan_to_num(merits), kind="stable"):
        if len(pairs) == SHOWN or not merits[index] > 0:
            break
        pair = examples[firsts[index]], examples[seconds[index]]
        worn = any(used[one] >= _MOST_FOR_A_VOWEL for one in pair)
        if not worn and pair[0] != pair[1] and all(is_vowel(phone) for phone, _ in pair):
            used.update(pair)
            sizes = {name: int(each[index]) for name, each in (counts or {}).items()}
            pairs.append(_describe(pair, float(effects[index])) | sizes)
    return pairs


def _describe(pair: Sequence[tuple[str, str]], effect: float) -> dict[str, Any]:
    vowels, words = [ipa(phone) for phone, _ in pair], [word for _, word in pair]
    names = [f"“{word}” /{v}/" if word else f"/{v}/" for v, word in zip(vowels, words, strict=True)]
    return {
        "words": words,
        "vowels": vowels,
        "direction": "closer" if effect < 0 else "farther",
        "effect": round(effect, 2),
        "text": f"The vowels {'of ' * all(words)}{' and '.join(names)} are "
        + ("closer together" if effect < 0 else "farther apart"),
    }
