"""Helpers that build captions and paragraphs from sentences."""

from collections.abc import Mapping, Sequence


def caption(*sentences: str) -> str:
    """Join the sentences, skipping those that are empty."""
    return " ".join(filter(None, sentences))


def that_apply(conditions: Mapping[str, object]) -> list[str]:
    """The sentences whose condition is true, given a condition for each sentence."""
    return [sentence for sentence, applies in conditions.items() if applies]


def span(values: Sequence[float]) -> str:
    """`2 to 5`, or `3` if the values are all equal."""
    low, high = min(values, default=0), max(values, default=0)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"
