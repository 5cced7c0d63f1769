"""The dimensions of a phonotactic system's vectors, as results.json holds them."""

from pydantic import Field

from engine.scoring.performance import Record


class NgramDimensions(Record):
    tokeniser: str
    order: int
    by_fold: list[int] = Field(min_length=1)
    """The n-grams that occurred in each fold's training speech."""
