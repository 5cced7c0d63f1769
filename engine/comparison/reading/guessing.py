"""Which columns hold the listener, the recording and the answer, going by what is in them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from engine.comparison.evidence import Evidence
from engine.comparison.reading.added_columns import EITHER
from engine.comparison.reading.answers import Codebook
from engine.comparison.reading.export_files import FILE
from engine.comparison.reading.matching import AUDIO_SUFFIX, Matcher
from engine.comparison.reading.sample import Sample
from engine.comparison.reading.tools import ANSWER, ANSWER_KEYS, JUDGEMENTS, LISTENER, RECORDING
from engine.comparison.reading.wide import RECORDING_HEADING
from engine.formats.tables.layout import (
    Column,
    MappingQuestion,
    matching_keys,
    option,
    which_column,
)
from engine.formats.tables.mapping import NONE
from engine.formats.tables.view import TableView

_TRIED_VALUES = 200


class Guesses:
    """`columns` has a heading for each column that is settled, and NONE for each that is in doubt.

    A column that the user has chosen, or of which the rows say nothing, is in neither.
    """

    def __init__(
        self, file: TableView, scores: Evidence, matcher: Matcher, codebook: Codebook
    ) -> None:
        self._file, self._headings, self._match = file, file.layout.headings, cache(matcher.guess)
        self.sample = Sample(file, scores, codebook)
        self.columns: dict[str, str] = {}
        self.questions: list[MappingQuestion] = []
        chosen = file.mapping.columns
        self._keys = {name: key for name, key in file.layout.columns.items() if name in chosen}
        if "recording" not in chosen:
            self._settle(RECORDING, *self._recording_columns())
        if key := self._keys.get("recording"):
            self.sample.recordings = list(map(self._match, self.sample.cells(key)))
        if self.sample.scored and "answer" not in chosen:
            self._settle(ANSWER, *self._answer_columns())
        elif self.sample.scored and (nested := self._nested_answer_columns()):
            del self._keys["answer"]
            self._settle(ANSWER, nested, is_sure=True)
        if "listener" not in chosen:
            self._settle(LISTENER, *self._listener_columns())

    def has(self, name: str) -> bool:
        """Whether any column could be this one of ours."""
        return name in self._keys or name in self.columns

    def label_columns(self) -> list[str]:
        """Those, not spoken for, that mostly hold labels or known codes beside the recordings."""
        ours = {column.name for column in JUDGEMENTS.columns} - {"answer"}
        keys = [key for key in self._free(["*"]) if key not in ours]
        keys = [key for key in keys if not matching_keys([*ANSWER_KEYS, "listener_*"], [key])]
        return [key for key in keys if self.sample.holds_labels(key, self.sample.scored)]

    def _settle(self, column: Column, keys: Sequence[str], is_sure: bool) -> None:
        if not keys:
            return
        shown = [self._headings.shown[key] for key in keys]
        if is_sure and len(keys) == 1:
            self._keys[column.name], self.columns[column.name] = keys[0], shown[0]
            return
        self.columns[column.name] = NONE
        if column is ANSWER and len(keys) == 1 and self.sample.is_always_right(keys[0]):
            problem = f"every answer in {shown[0]!r} is right, so it may be the answer key"
            advice = (
                "name the listeners' answers with --column answer=HEADING, or give "
                f"{option('column', 'answer', shown[0])} if these are theirs"
            )
            self.questions.append(MappingQuestion("answer", problem, advice, shown))
        else:
            self.questions.append(self._which_column(column, keys))

    def _which_column(self, column: Column, keys: Sequence[str]) -> MappingQuestion:
        shown = [self._headings.shown[key] for key in keys]
        question = which_column(column, shown)
        is_wide = RECORDING_HEADING in self._headings.index
        if column is LISTENER or is_wide or not self.sample.take_turns(keys):
            return question
        merged = EITHER.join(shown)
        advice = (
            f"{question.option}, or {option('column', column.name, merged)} to read them as one"
        )
        return replace(question, option=advice, candidates=[*shown, merged])

    def _free(self, patterns: Sequence[str]) -> list[str]:
        taken = {*self._keys.values(), FILE}
        return [key for key in self._headings.matching(patterns) if key not in taken]

    def _from_preset(self, column: Column) -> list[str]:
        preset = self._file.layout.preset
        patterns = preset.columns.get(column.name, ()) if preset else ()
        return [key for key in self._free(patterns) if any(self.sample.cells(key))][:1]

    def _recording_columns(self) -> tuple[list[str], bool]:
        """A trial's number could pass for 7.wav, so a bare name counts only under some headings."""
        if own := self._free(["recording"]):
            return own, True
        answers = self._free(["answer", *ANSWER.usual])
        values = {
            key: set(self.sample.cells(key)) for key in self._free(["*"]) if key not in answers
        }
        files = {key: list(filter(AUDIO_SUFFIX.search, texts)) for key, texts in values.items()}
        usual = [key for key in self._free(RECORDING.usual) if key in values]
        matched = [key for key in files if any(map(self._match, files[key]))]
        if matched := matched or [key for key in usual if any(map(self._match, values[key]))]:
            return self._unlike(matched), True
        words = {
            key: sorted(filter(_is_word, texts))[:_TRIED_VALUES] for key, texts in values.items()
        }
        if named := [key for key in words if any(map(self._match, words[key]))]:
            return named, False
        return [key for key in files if files[key]] or usual, True

    def _unlike(self, keys: Sequence[str]) -> list[str]:
        """Of columns of recordings, those that say something that the fullest does not."""
        named = {key: [self._match(text) for text in self.sample.cells(key)] for key in keys}
        fullest = min(keys, key=lambda key: named[key].count(None))
        return [
            key
            for key in keys
            if key == fullest
            or any(a and a != b for a, b in zip(named[key], named[fullest], strict=True))
        ]

    def _answer_columns(self) -> tuple[list[str], bool]:
        # An answer key never gives one recording two labels.
        has_own_answers = bool(self._free(["answer"])) and self.sample.varies("answer")
        if not has_own_answers and (known := self._from_preset(ANSWER)):
            return known, True
        keys = self.sample.answered(self._free(["answer", *ANSWER.usual]))
        if self._keys["recording"] == RECORDING_HEADING:
            asked = [key for key in self._free(["*"]) if "*" in key]
            asked = [key for key in asked if not matching_keys(ANSWER_KEYS, [key])] or asked
            keys = [
                key for key in asked if self.sample.holds_labels(key, self.sample.scored)
            ] or asked
        keys = self.sample.different(keys)
        labelled = [key for key in keys if self.sample.holds_labels(key, self.sample.scored)]
        if has_own_answers and "answer" in keys:
            keys = [key for key in keys if key == "answer" or key in labelled]
        elif any(self._file.mapping.codes.values()) and not all(
            map(self.sample.is_always_right, labelled)
        ):
            keys = labelled  # The user's codes show which column they mean.
        if len(keys) == 1 and self.sample.is_always_right(keys[0]):
            others = [key for key in self.label_columns() if not self.sample.is_always_right(key)]
            is_ours = not self._file.layout.preset and "listener" in self._headings.index
            key_names = ANSWER_KEYS if is_ours else [*ANSWER_KEYS, "answer"]
            return [*keys, *others], not matching_keys(key_names, keys)
        return keys, True

    def _nested_answer_columns(self) -> list[str]:
        """Where the user names `response`, but a survey has put the answers in `response.Q0`."""
        if not (chosen := self._keys.get("answer")):
            return []
        nested = [key for key in self._headings.index if key.startswith(f"{chosen}.")]
        keys = self.sample.answered([chosen, *nested]) if nested else []
        return [] if chosen in keys else keys

    def _listener_columns(self) -> tuple[list[str], bool]:
        if known := self._free(["listener"]) or self._from_preset(LISTENER):
            return known, True
        groupings: dict[tuple[int, ...], str] = {}
        for key in self.sample.filled(self._free(LISTENER.usual), self.sample.scored or None):
            numbers: dict[str, int] = {}
            cells = self.sample.cells(key, self.sample.scored or None)
            groupings.setdefault(tuple(numbers.setdefault(c, len(numbers)) for c in cells), key)
        if groupings:
            return list(groupings.values()), True
        doubtful = self._free(LISTENER.doubtful)
        if FILE not in self._headings.index:
            return doubtful, False
        doubtful = [key for key in doubtful if self.sample.differs_within_a_file(key)]
        return [*doubtful, FILE], True


def _is_word(text: str) -> bool:
    return len(text) > 2 and any(map(str.isalpha, text))
