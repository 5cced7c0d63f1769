"""Guesses from their cells which columns hold the recording, the answer and the listener."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from engine.comparison.reading.export_files import EITHER, OpenExport
from engine.comparison.reading.recordings import AUDIO_SUFFIX
from engine.comparison.reading.row_parser import FILE
from engine.comparison.reading.row_sample import RowSample
from engine.comparison.reading.tools import ANSWER, ANSWER_KEYS, JUDGEMENTS, LISTENER, RECORDING
from engine.comparison.reading.wide_tables import RECORDING_HEADING
from engine.formats.tables.layout import (
    Column,
    MappingQuestion,
    matching_keys,
    option,
    which_column,
)
from engine.formats.tables.mapping import NONE, ColumnMapping
from engine.formats.tables.table import TableStream
from engine.formats.tables.view import TableView

_TRIED_VALUES = 200


class ColumnGuesses:
    """`columns` holds the heading of each column that we are sure of, and NONE for each in doubt.

    It omits the columns that the user has chosen, and those for which there is no candidate. Each
    `_NAME_candidates` method returns the candidates' keys, and whether a single one is certain.
    """

    def __init__(self, export: OpenExport, table: TableStream, mapping: ColumnMapping) -> None:
        self.export, self.table, self.mapping = export, table, mapping
        view = TableView(table, JUDGEMENTS, mapping)
        self.sample = RowSample(export, view)
        self.columns: dict[str, str] = {}
        self.questions: list[MappingQuestion] = []
        self._headings, self._preset = view.layout.headings, view.layout.preset
        self._match, chosen = cache(export.recordings.guess), mapping.columns
        self._keys = {name: key for name, key in view.layout.columns.items() if name in chosen}
        if "recording" not in chosen:
            self._choose(RECORDING, *self._recording_candidates())
        if key := self._keys.get("recording"):
            self.sample.recordings = list(map(self._match, self.sample.cells(key)))
        if self.sample.scored and "answer" not in chosen:
            self._choose(ANSWER, *self._answer_candidates())
        elif self.sample.scored and (nested := self._nested_answers()):
            del self._keys["answer"]
            self._choose(ANSWER, nested, is_sure=True)
        if "listener" not in chosen:
            self._choose(LISTENER, *self._listener_candidates())

    def has(self, name: str) -> bool:
        """Whether there is any candidate for this column of ours."""
        return name in self._keys or name in self.columns

    def label_columns(self) -> list[str]:
        """The unused columns that mostly hold labels or known codes."""
        ours = [column.name for column in JUDGEMENTS.columns if column is not ANSWER]
        keys = _without([*ours, *ANSWER_KEYS, "listener_*"], self._unused(["*"]))
        return list(filter(self.sample.holds_labels, keys))

    def _choose(self, column: Column, keys: Sequence[str], is_sure: bool) -> None:
        """Take the only candidate if it is certain, or else ask the user."""
        if not (shown := [self._headings.shown[key] for key in keys]):
            return
        if is_sure and len(keys) == 1:
            self._keys[column.name], self.columns[column.name] = keys[0], shown[0]
            return
        question, is_wide = which_column(column, shown), RECORDING_HEADING in self._headings.index
        if column is ANSWER and len(keys) == 1 and self.sample.is_always_right(keys[0]):
            problem = f"every answer in {shown[0]!r} is right, so it may be the answer key"
            advice = (
                "name the listeners' answers with --column answer=HEADING, or give "
                f"{option('column', 'answer', shown[0])} if these are theirs"
            )
            question = MappingQuestion("answer", problem, advice, shown)
        elif column is not LISTENER and not is_wide and self.sample.never_overlap(keys):
            merged = EITHER.join(shown)
            advice = f", or {option('column', column.name, merged)} to read them as one"
            question = replace(
                question, option=question.option + advice, candidates=[*shown, merged]
            )
        self.columns[column.name] = NONE
        self.questions.append(question)

    def _unused(self, patterns: Sequence[str]) -> list[str]:
        taken = {*self._keys.values(), FILE}
        return [key for key in self._headings.matching(patterns) if key not in taken]

    def _from_preset(self, column: Column) -> list[str]:
        patterns = self._preset.columns.get(column.name, ()) if self._preset else ()
        return [key for key in self._unused(patterns) if any(self.sample.cells(key))][:1]

    def _recording_candidates(self) -> tuple[list[str], bool]:
        """A trial's number could match 7.wav, so a bare name counts only under some headings."""
        if ours := self._unused(["recording"]):
            return ours, True
        answers = self._unused(["answer", *ANSWER.usual])
        texts = {k: set(self.sample.cells(k)) for k in self._unused(["*"]) if k not in answers}
        files = {key: list(filter(AUDIO_SUFFIX.search, texts[key])) for key in texts}
        usual = [key for key in self._unused(RECORDING.usual) if key in texts]
        matched = [key for key in files if any(map(self._match, files[key]))]
        if matched := matched or [key for key in usual if any(map(self._match, texts[key]))]:
            return self._without_redundant(matched), True
        words = {key: sorted(filter(_is_word, texts[key]))[:_TRIED_VALUES] for key in texts}
        if named := [key for key in words if any(map(self._match, words[key]))]:
            return named, False
        return [key for key in files if files[key]] or usual, True

    def _without_redundant(self, keys: Sequence[str]) -> list[str]:
        """Keep the fullest column of recordings, and any that disagrees with it."""
        names = {key: list(map(self._match, self.sample.cells(key))) for key in keys}
        fullest = min(keys, key=lambda key: names[key].count(None))
        pairs = {key: zip(names[key], names[fullest], strict=True) for key in keys}
        return [key for key in keys if key == fullest or any(a and a != b for a, b in pairs[key])]

    def _answer_candidates(self) -> tuple[list[str], bool]:
        sample = self.sample
        # A column headed `answer` may be the answer key, unless it gives a recording two labels.
        has_our_column = bool(self._unused(["answer"])) and sample.varies("answer")
        if not has_our_column and (known := self._from_preset(ANSWER)):
            return known, True
        keys = sample.answered(self._unused(["answer", *ANSWER.usual]))
        if self._keys["recording"] == RECORDING_HEADING:
            asked = [key for key in self._unused(["*"]) if "*" in key]
            asked = _without(ANSWER_KEYS, asked) or asked
            keys = list(filter(sample.holds_labels, asked)) or asked
        keys = sample.distinct(keys)
        labelled = list(filter(sample.holds_labels, keys))
        if has_our_column and "answer" in keys:
            keys = [key for key in keys if key == "answer" or key in labelled]
        elif any(self.mapping.codes.values()) and not all(map(sample.is_always_right, labelled)):
            keys = labelled  # The user's codes show which column they mean.
        if len(keys) == 1 and sample.is_always_right(keys[0]):
            others = [key for key in self.label_columns() if not sample.is_always_right(key)]
            is_ours = not self._preset and "listener" in self._headings.index
            key_headings = ANSWER_KEYS if is_ours else [*ANSWER_KEYS, "answer"]
            return [*keys, *others], not matching_keys(key_headings, keys)
        return keys, True

    def _nested_answers(self) -> list[str]:
        """For when the user chose `response`, but a survey put the answers in `response.Q0`."""
        if not (chosen := self._keys.get("answer")):
            return []
        nested = [key for key in self._headings.index if key.startswith(f"{chosen}.")]
        keys = self.sample.answered([chosen, *nested]) if nested else []
        return [] if chosen in keys else keys

    def _listener_candidates(self) -> tuple[list[str], bool]:
        if known := self._unused(["listener"]) or self._from_preset(LISTENER):
            return known, True
        # Columns that group the rows in the same way count as one candidate.
        groupings: dict[tuple[int, ...], str] = {}
        rows = self.sample.scored or None
        for key in self.sample.filled(self._unused(LISTENER.usual), rows):
            numbers: dict[str, int] = {}
            grouping = (numbers.setdefault(c, len(numbers)) for c in self.sample.cells(key, rows))
            groupings.setdefault(tuple(grouping), key)
        if groupings:
            return list(groupings.values()), True
        doubtful = self._unused(LISTENER.doubtful)
        if FILE not in self._headings.index:
            return doubtful, False
        return [*filter(self.sample.differs_within_a_file, doubtful), FILE], True


def _without(patterns: Sequence[str], keys: Sequence[str]) -> list[str]:
    return [key for key in keys if not matching_keys(patterns, [key])]


def _is_word(text: str) -> bool:
    return len(text) > 2 and any(map(str.isalpha, text))
