"""The words, or phones, that an aligned embedding's answer rests on."""

from collections.abc import Container, Mapping
from typing import Any

SHOWN = 10


def telling_words(
    support: Mapping[str, float], excluded: Container[str] = ()
) -> list[dict[str, Any]]:
    """Those that speak most for a label, each with its share of all that do, excluded or not."""
    total = sum(value for value in support.values() if value > 0)
    allowed = [word for word in support if word not in excluded]
    ranked = sorted(allowed, key=lambda word: (-support[word], word))[:SHOWN]
    return [{"word": w, "weight": round(support[w] / total, 4)} for w in ranked if support[w] > 0]
