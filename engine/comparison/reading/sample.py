"""The first rows of a table of judgements, and what they show of each column."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from engine.comparison.evidence import Evidence
from engine.comparison.reading.answers import Codebook
from engine.comparison.reading.export_files import FILE
from engine.comparison.reading.later_rows import is_one_button, later_places
from engine.comparison.reading.sheet import given
from engine.formats.tables.view import TableView

_SAMPLED_CELLS = 1_000_000


class Sample:
    """A `key` is that of a heading, and `places` are indices of the sampled rows."""

    def __init__(self, file: TableView, scores: Evidence, codebook: Codebook) -> None:
        self._index, self._scores, self._codebook = file.layout.headings.index, scores, codebook
        accepted = (cells for _, cells in file.lines() if file.accepts(cells))
        self._rows = list(islice(accepted, _SAMPLED_CELLS // len(file.file.headings)))
        self.recordings: list[str | None] = []
        """For each row, the scored recording that it names. Set once their column is known."""

    @property
    def scored(self) -> list[int]:
        """The places of the rows that name a scored recording."""
        return [place for place, name in enumerate(self.recordings) if name]

    def cells(self, key: str, places: Sequence[int] | None = None) -> list[str]:
        index = self._index[key]
        rows = self._rows if places is None else (self._rows[place] for place in places)
        return [cells[index] for cells in rows]

    def is_always_right(self, key: str) -> bool:
        truths = (self._scores.clips[name].label for name in self.recordings if name)
        pairs = zip(map(self._codebook.label, self.cells(key, self.scored)), truths, strict=True)
        verdicts = [answer == truth for answer, truth in pairs if answer]
        return bool(verdicts) and all(verdicts)

    def take_turns(self, keys: Sequence[str]) -> bool:
        """Whether there are several columns, and no row fills more than one of them."""
        rows = zip(*map(self.cells, keys), strict=True)
        return len(keys) > 1 and all(sum(map(bool, cells)) <= 1 for cells in rows)

    def answered(self, keys: Sequence[str]) -> list[str]:
        """Those with answers in the recordings' rows, or else in the nearest rows after them."""
        fallback: list[str] = []
        for places in (self.scored, *later_places(self.recordings)):
            filled = self.filled(keys, places)
            if not all(is_one_button(self.cells(key, places)) for key in filled):
                return filled
            fallback = fallback or filled
        return fallback

    def filled(self, keys: Sequence[str], places: Sequence[int] | None) -> list[str]:
        def is_filled(text: str) -> bool:
            return given(text) or bool(self._codebook.label(text))

        return [key for key in keys if any(map(is_filled, set(self.cells(key, places))))]

    def holds_labels(self, key: str, places: Sequence[int]) -> bool:
        answers = [self._codebook.label(text) for text in self.cells(key, places)]
        return sum(map(bool, answers)) > answers.count(None)

    def different(self, keys: Sequence[str]) -> list[str]:
        """The first of any columns that give the very same answers."""
        columns: dict[tuple[str, ...], str] = {}
        for key in keys:
            texts = self.cells(key)
            columns.setdefault(tuple(self._codebook.label(text) or text for text in texts), key)
        return list(columns.values())

    def varies(self, key: str) -> bool:
        """Whether some recording has two different labels under the heading."""
        answers = defaultdict(set)
        for name, text in zip(self.recordings, self.cells(key), strict=True):
            if name and (label := self._codebook.label(text)):
                answers[name].add(label)
        return any(len(labels) > 1 for labels in answers.values())

    def differs_within_a_file(self, key: str) -> bool:
        pairs = {pair for pair in zip(self.cells(FILE), self.cells(key), strict=True) if pair[1]}
        return len(pairs) > len({file for file, _ in pairs})
