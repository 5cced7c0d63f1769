"""Lays another tool's results out with a row for each trial, and settles which column is which."""

from dataclasses import dataclass, field, replace
from itertools import islice

from engine.comparison.evidence import Evidence
from engine.comparison.reading import wide
from engine.comparison.reading.answers import Codebook
from engine.comparison.reading.export_files import FILE, ExportFiles
from engine.comparison.reading.guessing import Guesses
from engine.comparison.reading.matching import Matcher
from engine.comparison.reading.tools import JUDGEMENTS
from engine.core.names import column_key
from engine.formats.tables.layout import Headings, MappingQuestion, option
from engine.formats.tables.mapping import NONE, ColumnMapping
from engine.formats.tables.table import TableStream, quoted_list
from engine.formats.tables.view import TableView

_SAMPLED_ROWS = 200


@dataclass(frozen=True)
class Shape:
    file: TableView
    questions: list[MappingQuestion]
    wide: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Shaper:
    files: ExportFiles
    scores: Evidence
    matcher: Matcher
    codebook: Codebook

    def shape(self, mapping: ColumnMapping) -> Shape:
        table = self.files.table
        mapping, chosen = self._without_recordings(mapping)
        if mapping.columns.get("listener") == NONE:
            mapping = _with(mapping, listener=FILE)
        guesses = self._guesses(table, mapping)
        if "recording" in mapping.columns:
            is_long = mapping.columns["recording"] not in (NONE, wide.RECORDING_HEADING)
        else:
            is_long = any(guesses.sample.recordings) or guesses.columns.get("recording") == NONE
            if self.files.tool and not guesses.has("answer"):  # Such as Qualtrics's embedded data.
                is_long = False
        if (chosen or not is_long) and (shape := self._by_recording(mapping, chosen)):
            return shape
        return self._by_listener(mapping, guesses) or self._settled(table, mapping, guesses)

    def _guesses(self, table: TableStream, mapping: ColumnMapping) -> Guesses:
        file = TableView(table, JUDGEMENTS, mapping)
        return Guesses(file, self.scores, self.matcher, self.codebook)

    def _settled(self, table: TableStream, mapping: ColumnMapping, guesses: Guesses) -> Shape:
        """A column called `choices` says nothing of buttons, unless a tool or the user says so."""
        defaults = {} if self.files.tool else {"choices": NONE}
        columns = {**defaults, **mapping.columns, **guesses.columns}
        file = TableView(table, JUDGEMENTS, replace(mapping, columns=columns))
        asked = {question.column for question in guesses.questions}
        others = [question for question in file.layout.questions if question.column not in asked]
        if not guesses.has("recording") and "recording" not in mapping.columns:
            others = list(map(self._with_advice_on_wide_tables, others))
        return Shape(file, [*guesses.questions, *others])

    def _with_advice_on_wide_tables(self, question: MappingQuestion) -> MappingQuestion:
        if question.column != "recording":
            return question
        example = option("column", min(self.matcher.names), "HEADING")
        advice = f"{question.option} or, if each recording has a column, name each as in {example}"
        return replace(question, option=advice)

    def _without_recordings(self, mapping: ColumnMapping) -> tuple[ColumnMapping, dict[int, str]]:
        """Takes out each --column RECORDING=HEADING, as the index of a column and its recording."""
        index, ours = (
            Headings(self.files.table.headings).index,
            {c.name for c in JUDGEMENTS.columns},
        )
        columns, chosen = {}, {}
        for name, heading in mapping.columns.items():
            spellings = () if name in ours else (name, name.replace("_", " "))
            recording = next(filter(self.matcher.guess, spellings), None)
            if recording and column_key(heading) in index:
                chosen[index[column_key(heading)]] = recording
            else:
                columns[name] = heading
        return replace(mapping, columns=columns), chosen

    def _by_recording(self, mapping: ColumnMapping, chosen: dict[int, str]) -> Shape | None:
        """For a table with a row for each listener and a column for each recording."""
        table = self.files.table
        places = wide.recording_columns(table, self.files.subheadings, self.matcher, chosen)
        if not places:
            return None
        long = wide.lengthened(table, places, wide.RECORDING_HEADING)
        mapping = _with(mapping, recording=wide.RECORDING_HEADING)
        shape = self._by_question(long, mapping)
        used = {index for own in places.values() for index in own.values()}
        return replace(shape, wide=True, notes=self._unmatched_columns(used, shape.file))

    def _by_question(self, table: TableStream, mapping: ColumnMapping) -> Shape:
        """If several questions could hold the answer, the user may make each a condition."""
        if mapping.columns.get("condition") == wide.QUESTION_HEADING:
            undecided = {
                n: h for n, h in mapping.columns.items() if n not in ("answer", "condition")
            }
            asked = self._guesses(table, replace(mapping, columns=undecided)).questions
            headings = [h for q in asked if q.column == "answer" for h in q.candidates]
            places = {heading: {"*": table.headings.index(heading)} for heading in headings}
            if places:
                table = wide.lengthened(table, places, wide.QUESTION_HEADING)
                mapping = _with(mapping, answer="*")
        shape = self._settled(table, mapping, self._guesses(table, mapping))
        each = f", or {option('column', 'condition', wide.QUESTION_HEADING)} if each is a condition"
        questions = [
            replace(q, option=q.option + each) if q.column == "answer" and q.candidates[1:] else q
            for q in shape.questions
        ]
        return replace(shape, questions=questions)

    def _unmatched_columns(self, used: set[int], file: TableView) -> list[str]:
        table, shown = self.files.table, file.layout.headings.shown
        spoken_for = {shown[key] for name, key in file.keys.items() if name in file.layout.columns}
        rows = [cells for _, cells in islice(table.lines(), _SAMPLED_ROWS)]
        unmatched = []
        for index, heading in enumerate(table.headings):
            if index not in used and heading not in spoken_for:
                answers = [self.codebook.label(cells[index]) for cells in rows]
                if any(answers) and None not in answers:
                    unmatched.append(heading)
        note = "Columns not counted, since they name no scored recording but could hold answers"
        return [f"{note}: {quoted_list(unmatched)}."] if unmatched else []

    def _by_listener(self, mapping: ColumnMapping, guesses: Guesses) -> Shape | None:
        """For a table with a row for each recording and a column for each listener."""
        table, headings = self.files.table, Headings(self.files.table.headings)
        named = [name for name in guesses.sample.recordings if name]
        listener = mapping.columns.get("listener", guesses.columns.get("listener"))
        if self.files.tool or listener not in (None, wide.LISTENER_HEADING):
            return None
        if guesses.has("answer") or len(set(named)) < len(named):
            return None
        if len(keys := guesses.label_columns()) < 2:
            return None
        places = {headings.shown[key]: {"*": headings.index[key]} for key in keys}
        long = wide.lengthened(table, places, wide.LISTENER_HEADING)
        mapping = _with(mapping, listener=wide.LISTENER_HEADING, answer="*")
        shape = self._settled(long, mapping, self._guesses(long, mapping))
        perfect = [headings.shown[key] for key in keys if guesses.sample.is_always_right(key)]
        if perfect and "label" not in {*mapping.columns, *shape.file.layout.columns}:
            problem = f"every answer in {perfect[0]!r} is right, so it may be the answer key"
            advice = (
                f"give {option('column', 'label', perfect[0])} if it is, or --column label= if it "
                "is a listener's"
            )
            table_itself = self._settled(table, mapping, guesses).file
            return Shape(table_itself, [MappingQuestion("label", problem, advice, perfect)])
        note = f"Each of {len(keys):,} columns was read as one listener's answers."
        return replace(shape, wide=True, notes=[note])


def _with(mapping: ColumnMapping, **columns: str) -> ColumnMapping:
    return replace(mapping, columns={**mapping.columns, **columns})
