"""The first rows of an export, and what they show about each of its columns."""

from collections.abc import Iterator, Sequence
from itertools import islice

from engine.comparison.reading.export_files import OpenExport
from engine.comparison.reading.row_parser import FILE, has_value
from engine.formats.tables.view import TableView

_SAMPLED_CELLS = 1_000_000
_MOST_ROWS_LATER = 3
_FEWEST_PRESSES = 10


class RowSample:
    """A `key` is the key of a heading, and `rows` are indices into the sample."""

    def __init__(self, export: OpenExport, view: TableView) -> None:
        self._index, self._clips = view.layout.headings.index, export.scores.recordings
        self._label = export.codebook.label
        accepted = (cells for _, cells in view.lines() if view.accepts(cells))
        self._rows = list(islice(accepted, _SAMPLED_CELLS // len(view.file.headings)))
        self.recordings: list[str | None] = []
        """The scored recording that each row names. It is set once their column is known."""

    @property
    def scored(self) -> list[int]:
        """The rows that name a scored recording."""
        return [row for row, name in enumerate(self.recordings) if name]

    def cells(self, key: str, rows: Sequence[int] | None = None) -> list[str]:
        index = self._index[key]
        chosen = self._rows if rows is None else (self._rows[row] for row in rows)
        return [cells[index] for cells in chosen]

    def is_always_right(self, key: str) -> bool:
        pairs = self._labels_given(key)
        return bool(pairs) and all(label == self._clips[name].label for name, label in pairs)

    def varies(self, key: str) -> bool:
        """Whether some recording has two different labels in this column."""
        pairs = self._labels_given(key)
        return len(pairs) > len(dict(pairs))

    def holds_labels(self, key: str) -> bool:
        """Whether the scored rows have more labels and known codes than unknown answers."""
        answers = list(map(self._label, self.cells(key, self.scored)))
        return sum(map(bool, answers)) > answers.count(None)

    def never_overlap(self, keys: Sequence[str]) -> bool:
        """Whether there are several columns, and no row fills more than one of them."""
        rows = zip(*map(self.cells, keys), strict=True)
        return len(keys) > 1 and all(sum(map(bool, cells)) <= 1 for cells in rows)

    def answered(self, keys: Sequence[str]) -> list[str]:
        """The columns with answers in the recordings' rows, or else in the nearest later rows."""
        fallback: list[str] = []
        for rows in (self.scored, *later_rows(self.recordings)):
            filled = self.filled(keys, rows)
            if not all(is_continue_button(self.cells(key, rows)) for key in filled):
                return filled
            fallback = fallback or filled
        return fallback

    def filled(self, keys: Sequence[str], rows: Sequence[int] | None) -> list[str]:
        texts = {key: set(self.cells(key, rows)) for key in keys}
        return [key for key in keys if any(has_value(t) or self._label(t) for t in texts[key])]

    def distinct(self, keys: Sequence[str]) -> list[str]:
        """Of columns that give exactly the same answers, keep the first."""
        columns: dict[tuple[str, ...], str] = {}
        for key in keys:
            columns.setdefault(tuple(self._label(text) or text for text in self.cells(key)), key)
        return list(columns.values())

    def differs_within_a_file(self, key: str) -> bool:
        pairs = {pair for pair in zip(self.cells(FILE), self.cells(key), strict=True) if pair[1]}
        return len(pairs) > len(dict(pairs))

    def _labels_given(self, key: str) -> set[tuple[str, str]]:
        """Each pair of a scored recording and a label that this column gives it."""
        pairs = zip(self.recordings, self.cells(key), strict=True)
        return {(name, label) for name, text in pairs if name and (label := self._label(text))}


def later_rows(played: Sequence[object]) -> Iterator[list[int]]:
    """The indices of the rows one after each row that is `played`, then two after, and so on.

    An experiment may play a recording on one screen and ask about it on a later one. No index goes
    past the next row that is played.
    """
    rows = [row for row, is_played in enumerate(played) if is_played]
    for _ in range(_MOST_ROWS_LATER):
        rows = [row + 1 for row in rows if row + 1 < len(played) and not played[row + 1]]
        yield rows


def is_continue_button(answers: Sequence[str]) -> bool:
    """Whether there are many answers and all are the same, like presses of a Continue button."""
    presses = list(filter(has_value, answers))
    return len(presses) >= _FEWEST_PRESSES and len(set(presses)) == 1
