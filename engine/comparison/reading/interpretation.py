"""One reading of another tool's results: its trials, open questions and notes."""

from engine.comparison.evidence import Evidence
from engine.comparison.reading import doubts
from engine.comparison.reading.answers import Codebook, bare, buttons
from engine.comparison.reading.export_files import FILE, open_export
from engine.comparison.reading.judgement_table import JUDGEMENT_COLUMNS, with_judgements
from engine.comparison.reading.matching import Matcher
from engine.comparison.reading.reading_log import ReadingLog
from engine.comparison.reading.shaping import Shaper
from engine.comparison.reading.sheet import Labels, Sheet, rows_text
from engine.comparison.reading.trials import Trials
from engine.comparison.reading.wide import LISTENER_HEADING, QUESTION_HEADING, RECORDING_HEADING
from engine.core.names import column_key
from engine.formats.tables.layout import MappingError, MappingQuestion, option
from engine.formats.tables.mapping import NONE, ColumnMapping
from engine.formats.tables.table import Table, TableInput, quoted_list

_ADDED_COLUMNS = {
    FILE: "each file's name",
    **dict.fromkeys([RECORDING_HEADING, LISTENER_HEADING, QUESTION_HEADING], "the headings"),
    "*": "the cells under them",
}


class Interpretation:
    def __init__(self, path: TableInput, scores: Evidence, mapping: ColumnMapping) -> None:
        self.scores, self.mapping = scores, mapping
        self.files = open_export(path, mapping)
        self.name, tool = self.files.table.name, self.files.tool
        self.matcher = Matcher(scores.clips)
        self.codes = {**(tool.codes if tool else {}), **mapping.codes}
        self.codebook = Codebook(Labels(scores.labels), self.codes, numbered_buttons=bool(tool))
        self.shape = Shaper(self.files, scores, self.matcher, self.codebook).shape(mapping)
        self.questions = [*self.shape.questions, *self._unknown_labels()]
        self.uncoded: list[str] = []
        self._hints: list[str] = []
        self.trials: Trials | None = None
        if not self.shape.questions:
            file, wide = self.shape.file, self.shape.wide
            self.trials = Trials(file, tool, self.matcher, self.codebook, wide=wide)
            self.questions += self._examine(self.trials)

    def table(self) -> Table:
        if self.questions or not self.trials:
            raise MappingError(self.name, self.questions)
        columns = {
            name: heading for name, heading in self.trials.columns.items() if name != "choices"
        }
        return Table(columns, self.trials.rows)

    def evidence(self) -> Evidence:
        table = self.table()
        for cells in (row.cells for row in table.rows):
            label = self.codebook.label(cells["answer"])
            cells["answer"] = cells["answer"] if label is None else label
        optional = table.columns.keys() - JUDGEMENT_COLUMNS
        sheet = Sheet(self.name, table, file_key=FILE, ignorable=optional)
        return with_judgements(self.scores, sheet, self.matcher)

    def log(self) -> ReadingLog:
        if not (trials := self.trials):
            return ReadingLog()
        passed_over = {"they continue the header": self.files.heading_rows, **trials.passed_over}
        counts = {
            "Empty cells, which are no judgements": trials.empty_cells,
            "Files passed over because they hold no judgements": len(self.files.unused),
        }
        notes = [*self._choices(trials), *self.shape.notes, *trials.notes]
        notes += [] if self.questions else doubts.mismarked(trials, self.scores.clips)
        notes += [f"{what}: {count:,}." for what, count in counts.items() if count]
        return ReadingLog({why: count for why, count in passed_over.items() if count}, notes)

    def notes_on_files(self) -> list[str]:
        """These may name listeners, so they are not stored."""
        notes = [*self.files.table.notes, *self._hints]
        if self.trials:
            notes += [f"{self.name}: {unmet}." for unmet in self.shape.file.unmet_values()]
        if self.files.unused:
            notes.append(f"The files that were passed over are {quoted_list(self.files.unused)}.")
        return notes

    def _choices(self, trials: Trials) -> list[str]:
        """Sentences on how the table was read, unless it is in our own columns."""
        headings = {name: trials.columns[name] for name in (*JUDGEMENT_COLUMNS, *trials.columns)}
        taken = [
            f"the {name} from {_ADDED_COLUMNS.get(heading, repr(heading))}"
            for name, heading in headings.items()
            if column_key(heading) != column_key(name)
        ]
        whose = f" as {self.files.tool.name}'s results" if self.files.tool else ""
        codes = [f"{code} = {label or 'no answer'}" for code, label in self.mapping.codes.items()]
        sentences = [f"The table was read{whose}, with {', '.join(taken)}."] if taken else []
        return [*sentences, f"Codes: {'; '.join(codes)}."] if codes else sentences

    def _unknown_labels(self) -> list[MappingQuestion]:
        labels = self.codebook.labels
        return [
            MappingQuestion(
                "codes",
                f"code {code!r} is given as {label!r}, which {labels.lacking}",
                "write --code CODE=LABEL, label last" if labels.find(code) else "correct --code",
                [code],
            )
            for code, label in self.mapping.codes.items()
            if label != NONE and not labels.find(label)
        ]

    def _examine(self, trials: Trials) -> list[MappingQuestion]:
        if not trials.rows and trials.passed_over:
            return [self._no_trials(trials)]
        if conflict := self._read_buttons(trials):
            return [conflict]
        is_ours = not self.files.tool and all(
            column_key(trials.columns[name]) == name for name in JUDGEMENT_COLUMNS
        )
        if not is_ours:
            doubts.pass_over_other_questions(trials)
        if self.shape.wide:
            doubts.pass_over_answer_key(trials, self.scores.clips)
        answers = {row.cells["answer"] for row in trials.rows if trials.is_scored(row)}
        self.uncoded = sorted(set(map(bare, filter(self.codebook.is_code, answers))))
        questions = list(doubts.part_questions(trials))
        if is_ours:  # Its author has chosen its rows, so a doubt about them is only a note.
            self._hints = [f"{self.name}: {q.problem}; {q.option}." for q in questions]
            questions = []
        if "listener" not in self.mapping.columns:
            questions += doubts.shared_listener_questions(trials)
        if not self._unknown_labels():
            questions += doubts.code_questions(trials)
        if self.mapping.codes and not questions:
            questions += doubts.counterbalance_questions(trials, self.scores.clips)
        return questions

    def _no_trials(self, trials: Trials) -> MappingQuestion:
        if "they name no recording" in trials.passed_over:
            problem = f"names a recording under {trials.columns['recording']!r}"
            advice = "name another column with --column recording=HEADING"
            if (file := self.shape.file).filters:
                problem = f"where {file.filter_text()} {problem}; {file.filtered_values()}"
                advice = f"choose other rows with --rows HEADING=VALUE, or {advice}"
            return MappingQuestion("recording", f"no row {problem}", advice)
        if self.files.tool and "they are previews, tests or spam" in trials.passed_over:
            heading = self.shape.file.layout.headings
            key = heading.matching(list(self.files.tool.previews))[0]
            advice = f"keep them with {option('rows', heading.shown[key], '*')}"
            return MappingQuestion("rows", "every response is a preview, a test or spam", advice)
        return self.shape.file.empty_filter() or MappingQuestion(
            "rows", "no row is left", "change --rows"
        )

    def _read_buttons(self, trials: Trials) -> MappingQuestion | None:
        """Where the rows list their buttons, a button's number becomes its text."""
        rows = trials.judgements() if "choices" in trials.columns else []
        if all(bare(row.cells["answer"]) in buttons(row.cells["choices"]) for row in rows):
            return None  # The choices are keys, such as 1 and 2, and the answers are those pressed.
        for row in rows:
            try:
                row.cells["answer"] = self.codebook.chosen(
                    row.cells["answer"], row.cells["choices"]
                )
            except ValueError as error:
                problem = f"{rows_text([row.number])}: by {trials.columns['choices']!r}, {error}"
                advice = "leave out --code, or ignore that column with --column choices="
                return MappingQuestion("choices", problem, advice)
        return None
