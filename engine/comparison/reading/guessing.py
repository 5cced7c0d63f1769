"""Which columns hold the listener, the recording and the answer, going by what is in them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

from engine.comparison.evidence import Evidence
from engine.comparison.reading.added_columns import EITHER
from engine.comparison.reading.answers import Codebook
from engine.comparison.reading.export_files import FILE
from engine.comparison.reading.later_rows import is_one_button, later_places
from engine.comparison.reading.matching import AUDIO_SUFFIX, Matcher
from engine.comparison.reading.sheet import given
from engine.comparison.reading.tools import ANSWER, ANSWER_KEYS, JUDGEMENTS, LISTENER, RECORDING
from engine.comparison.reading.wide import RECORDING_HEADING
from engine.corpus.layout import Question, option, which_column
from engine.corpus.mapped import MappedFile
from engine.corpus.mapping import NONE
from engine.corpus.table_kinds import Column, matching

_SAMPLED_CELLS = 1_000_000
_TRIED_VALUES = 200


class Guesses:
    """`columns` has a heading for each column that is settled, and NONE for each that is in doubt.

    A column that the user has chosen, or of which the rows say nothing, is in neither.
    """

    def __init__(
        self, file: MappedFile, scores: Evidence, matcher: Matcher, codebook: Codebook
    ) -> None:
        self._file, self._scores, self._codebook = file, scores, codebook
        self._headings, self._match = file.layout.headings, cache(matcher.guess)
        accepted = (cells for _, cells in file.lines() if file.accepts(cells))
        self._rows = list(islice(accepted, _SAMPLED_CELLS // len(file.file.headings)))
        self.columns: dict[str, str] = {}
        self.questions: list[Question] = []
        chosen = file.mapping.columns
        self._keys = {name: key for name, key in file.layout.columns.items() if name in chosen}
        if "recording" not in chosen:
            self._settle(RECORDING, *self._recording_columns())
        key = self._keys.get("recording")
        self.recordings = [self._match(text) for text in self.cells(key)] if key else []
        """For each sampled row, the scored recording that it names, if any."""
        self._scored = [place for place, name in enumerate(self.recordings) if name]
        if self._scored and "answer" not in chosen:
            self._settle(ANSWER, *self._answer_columns())
        elif self._scored and (nested := self._nested_answer_columns()):
            del self._keys["answer"]
            self._settle(ANSWER, nested, is_sure=True)
        if "listener" not in chosen:
            self._settle(LISTENER, *self._listener_columns())

    def has(self, name: str) -> bool:
        """Whether any column could be this one of ours."""
        return name in self._keys or name in self.columns

    def cells(self, key: str, places: Sequence[int] | None = None) -> list[str]:
        index = self._headings.index[key]
        rows = self._rows if places is None else (self._rows[place] for place in places)
        return [cells[index] for cells in rows]

    def label_columns(self) -> list[str]:
        """Those, not spoken for, that mostly hold labels or known codes beside the recordings."""
        ours = {column.name for column in JUDGEMENTS.columns} - {"answer"}
        keys = [key for key in self._free(["*"]) if key not in ours]
        keys = [key for key in keys if not matching([*ANSWER_KEYS, "listener_*"], [key])]
        return [key for key in keys if self._holds_labels(key, self._scored)]

    def is_always_right(self, key: str) -> bool:
        truths = (self._scores.clips[name].label for name in self.recordings if name)
        pairs = zip(map(self._codebook.label, self.cells(key, self._scored)), truths, strict=True)
        verdicts = [answer == truth for answer, truth in pairs if answer]
        return bool(verdicts) and all(verdicts)

    def _settle(self, column: Column, keys: Sequence[str], is_sure: bool) -> None:
        if not keys:
            return
        shown = [self._headings.shown[key] for key in keys]
        if is_sure and len(keys) == 1:
            self._keys[column.name], self.columns[column.name] = keys[0], shown[0]
            return
        self.columns[column.name] = NONE
        if column is ANSWER and len(keys) == 1 and self.is_always_right(keys[0]):
            problem = f"every answer in {shown[0]!r} is right, so it may be the answer key"
            advice = (
                "name the listeners' answers with --column answer=HEADING, or give "
                f"{option('column', 'answer', shown[0])} if these are theirs"
            )
            self.questions.append(Question("answer", problem, advice, shown))
        else:
            question = which_column(column, shown)
            if column is not LISTENER and self._take_turns(keys):
                both = option("column", column.name, EITHER.join(shown))
                question = replace(
                    question, option=f"{question.option}, or {both} to read them as one"
                )
            self.questions.append(question)

    def _take_turns(self, keys: Sequence[str]) -> bool:
        """Whether there are several columns, and no row fills more than one of them."""
        rows = zip(*map(self.cells, keys), strict=True)
        return len(keys) > 1 and all(sum(map(bool, cells)) <= 1 for cells in rows)

    def _free(self, patterns: Sequence[str]) -> list[str]:
        taken = {*self._keys.values(), FILE}
        return [key for key in self._headings.matching(patterns) if key not in taken]

    def _from_preset(self, column: Column) -> list[str]:
        preset = self._file.layout.preset
        patterns = preset.columns.get(column.name, ()) if preset else ()
        return [key for key in self._free(patterns) if any(self.cells(key))][:1]

    def _recording_columns(self) -> tuple[list[str], bool]:
        """A trial's number could pass for 7.wav, so a bare name counts only under some headings."""
        if own := self._free(["recording"]):
            return own, True
        answers = self._free(["answer", *ANSWER.usual])
        values = {key: set(self.cells(key)) for key in self._free(["*"]) if key not in answers}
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
        named = {key: [self._match(text) for text in self.cells(key)] for key in keys}
        fullest = min(keys, key=lambda key: named[key].count(None))
        return [
            key
            for key in keys
            if key == fullest
            or any(a and a != b for a, b in zip(named[key], named[fullest], strict=True))
        ]

    def _answer_columns(self) -> tuple[list[str], bool]:
        has_own_answers = bool(self._free(["answer"])) and self._varies("answer")  # No answer key.
        if not has_own_answers and (known := self._from_preset(ANSWER)):
            return known, True
        keys = self._answered(self._free(["answer", *ANSWER.usual]))
        if self._keys["recording"] == RECORDING_HEADING:
            asked = [key for key in self._free(["*"]) if "*" in key]
            asked = [key for key in asked if not matching(ANSWER_KEYS, [key])] or asked
            keys = [key for key in asked if self._holds_labels(key, self._scored)] or asked
        keys = self._different(keys)
        labelled = [key for key in keys if self._holds_labels(key, self._scored)]
        if has_own_answers and "answer" in keys:
            keys = [key for key in keys if key == "answer" or key in labelled]
        elif any(self._file.mapping.codes.values()) and not all(
            map(self.is_always_right, labelled)
        ):
            keys = labelled  # The user's codes show which column they mean.
        if len(keys) == 1 and self.is_always_right(keys[0]):
            others = [key for key in self.label_columns() if not self.is_always_right(key)]
            is_ours = not self._file.layout.preset and "listener" in self._headings.index
            key_names = ANSWER_KEYS if is_ours else [*ANSWER_KEYS, "answer"]
            return [*keys, *others], not matching(key_names, keys)
        return keys, True

    def _nested_answer_columns(self) -> list[str]:
        """Where the user names `response`, but a survey has put the answers in `response.Q0`."""
        if not (chosen := self._keys.get("answer")):
            return []
        nested = [key for key in self._headings.index if key.startswith(f"{chosen}.")]
        keys = self._answered([chosen, *nested]) if nested else []
        return [] if chosen in keys else keys

    def _answered(self, keys: Sequence[str]) -> list[str]:
        """Those with answers in the recordings' rows, or else in the nearest rows after them."""
        fallback: list[str] = []
        for places in (self._scored, *later_places(self.recordings)):
            filled = self._filled(keys, places)
            if not all(is_one_button(self.cells(key, places)) for key in filled):
                return filled
            fallback = fallback or filled
        return fallback

    def _listener_columns(self) -> tuple[list[str], bool]:
        if known := self._free(["listener"]) or self._from_preset(LISTENER):
            return known, True
        groupings: dict[tuple[int, ...], str] = {}
        for key in self._filled(self._free(LISTENER.usual), self._scored or None):
            numbers: dict[str, int] = {}
            cells = self.cells(key, self._scored or None)
            groupings.setdefault(tuple(numbers.setdefault(c, len(numbers)) for c in cells), key)
        if groupings:
            return list(groupings.values()), True
        doubtful = self._free(LISTENER.doubtful)
        if FILE not in self._headings.index:
            return doubtful, False
        doubtful = [key for key in doubtful if self._differs_within_a_file(key)]
        return [*doubtful, FILE], True

    def _filled(self, keys: Sequence[str], places: Sequence[int] | None) -> list[str]:
        def is_filled(text: str) -> bool:
            return given(text) or bool(self._codebook.label(text))

        return [key for key in keys if any(map(is_filled, set(self.cells(key, places))))]

    def _holds_labels(self, key: str, places: Sequence[int]) -> bool:
        answers = [self._codebook.label(text) for text in self.cells(key, places)]
        return sum(map(bool, answers)) > answers.count(None)

    def _different(self, keys: Sequence[str]) -> list[str]:
        """The first of any columns that give the very same answers."""
        columns: dict[tuple[str, ...], str] = {}
        for key in keys:
            texts = self.cells(key)
            columns.setdefault(tuple(self._codebook.label(text) or text for text in texts), key)
        return list(columns.values())

    def _varies(self, key: str) -> bool:
        """Whether some recording has two different labels under the heading."""
        answers = defaultdict(set)
        for name, text in zip(self.recordings, self.cells(key), strict=True):
            if name and (label := self._codebook.label(text)):
                answers[name].add(label)
        return any(len(labels) > 1 for labels in answers.values())

    def _differs_within_a_file(self, key: str) -> bool:
        pairs = {pair for pair in zip(self.cells(FILE), self.cells(key), strict=True) if pair[1]}
        return len(pairs) > len({file for file, _ in pairs})


def _is_word(text: str) -> bool:
    return len(text) > 2 and any(map(str.isalpha, text))
