"""Collects the dimensions of the n-gram vectors (tables 8.1, 10.1 and 11.1), fold by fold."""

from collections import defaultdict
from collections.abc import Mapping

from engine.experiments.ngram_results import NgramDimensions
from engine.systems.protocol import NgramSpace, Scorer


class DimensionCounter:
    def __init__(self) -> None:
        self._spaces: dict[str, dict[int, NgramSpace]] = defaultdict(dict)

    def add(self, scorers: Mapping[str, Scorer], fold: int) -> None:
        """A fold counts once, though it has two models if each half calibrates the other."""
        for name, scorer in scorers.items():
            if space := scorer.ngram_space:
                self._spaces[name][fold] = space

    def by_system(self) -> dict[str, NgramDimensions]:
        dimensions = {}
        for name, by_fold in self._spaces.items():
            tokeniser, order, _ = next(iter(by_fold.values()))
            sizes = [space.dimensions for space in by_fold.values()]
            dimensions[name] = NgramDimensions(tokeniser=tokeniser, order=order, by_fold=sizes)
        return dimensions
