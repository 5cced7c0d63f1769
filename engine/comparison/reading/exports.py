"""Reads an export: previews it, adds it to the scores, or rewrites it in our own columns."""

from dataclasses import replace
from pathlib import Path

from engine.comparison.evidence import Evidence
from engine.comparison.reading import questions
from engine.comparison.reading.codebook import unwrapped
from engine.comparison.reading.export_files import open_export, with_merged_columns
from engine.comparison.reading.judgement_table import JUDGEMENT_COLUMNS, parse_judgements
from engine.comparison.reading.reading_log import ReadingLog
from engine.comparison.reading.reshaping import long_table
from engine.comparison.reading.row_parser import FILE, RowParser
from engine.comparison.reading.trials import TrialRows
from engine.comparison.reading.wide_tables import ADDED_HEADINGS
from engine.core.names import column_key
from engine.formats.tables.layout import MappingError, MappingQuestion
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.table import Table, TableInput, quoted_list
from engine.formats.tables.view import MOST_VALUES, TablePreview, TableView, preview_of
from engine.formats.tables.writing import write_csv

_MOST_CODES = 5 * MOST_VALUES
_ORIGINS = {FILE: "each file's name", "*": "the cells under them"}
_ORIGINS |= dict.fromkeys(ADDED_HEADINGS, "the headings")


def add_export(
    scores: Evidence, source: TableInput, mapping: ColumnMapping | None = None
) -> Evidence:
    """`source` may be a folder of files. Raises MappingError if the user must be asked."""
    reader = _ExportReader(source, scores, mapping)
    evidence = reader.log().added_to(reader.parse()[0])
    return replace(evidence, notes=[*evidence.notes, *reader.private_notes()])


def preview_judgements(
    source: TableInput, scores: Evidence, mapping: ColumnMapping | None = None
) -> TablePreview:
    reader = _ExportReader(source, scores, mapping)
    export, view = reader.export, reader.long.view
    offered = (heading for question in reader.questions for heading in question.candidates)
    table = with_merged_columns(view.file, offered)
    preview = preview_of(TableView(table, view.schema, view.mapping))
    return replace(
        preview,
        tool=export.tool.name if export.tool else "",
        mapping=replace(preview.mapping, codes=export.codebook.codes),
        questions=reader.questions,
        notes=[*reader.private_notes(), *reader.log().sentences()],
        labels=scores.labels,
        uncoded=reader.uncoded[:_MOST_CODES],
        wide=reader.long.was_wide,
    )


def write_judgements(
    path: Path, scores: Evidence, mapping: ColumnMapping | None, out: Path
) -> None:
    """Write a table that `add_judgements` reads as the same evidence, or nothing on an error."""
    reader = _ExportReader(path, scores, mapping)
    _, table = reader.parse()
    for cells in (row.cells for row in table.rows):
        matches = reader.export.recordings.candidates(cells["recording"])
        cells["recording"] = matches[0] if matches else cells["recording"]
    columns = list(dict.fromkeys([*JUDGEMENT_COLUMNS, *table.columns]))
    write_csv(out, columns, ([row.cells[name] for name in columns] for row in table.rows))
    log = reader.log()
    if not path.is_dir():  # The names of a folder's files may be listeners' names.
        log = replace(log, notes=[*reader.export.table.notes, *log.notes])
    log.write_beside(out)


class _ExportReader:
    def __init__(self, source: TableInput, scores: Evidence, mapping: ColumnMapping | None) -> None:
        self.export = open_export(source, scores, mapping or ColumnMapping())
        self.name, self.long = self.export.table.name, long_table(self.export)
        self.questions = [*self.long.questions, *questions.codes_for_unknown_labels(self.export)]
        self.uncoded: list[str] = []
        self._hints: list[str] = []
        self.trials = None if self.long.questions else TrialRows(self.export, self.long)
        if self.trials:
            self.questions += self._check(self.trials, has_bad_codes=bool(self.questions))

    def parse(self) -> tuple[Evidence, Table]:
        """The evidence, and the table that it was parsed from, with labels in place of codes."""
        if self.questions or not (trials := self.trials):
            raise MappingError(self.name, self.questions)
        for row in trials.rows:
            if (label := trials.label(row)) is not None:
                row.cells["answer"] = label
        table = Table({n: h for n, h in trials.columns.items() if n != "choices"}, trials.rows)
        parser = RowParser(self.name, table, optional=table.columns.keys() - JUDGEMENT_COLUMNS)
        return parse_judgements(self.export.scores, parser, self.export.recordings), table

    def log(self) -> ReadingLog:
        if not (trials := self.trials):
            return ReadingLog()
        skipped = {"they continue the header": self.export.header_rows, **trials.skipped}
        counts = {
            "Empty cells, which are no judgements": trials.empty_cells,
            "Files skipped because they hold no judgements": len(self.export.unused_files),
        }
        notes = [*self._how_it_was_read(trials), *trials.notes]
        notes += [] if self.questions else questions.note_on_marking(trials)
        notes += [f"{what}: {count:,}." for what, count in counts.items() if count]
        return ReadingLog({why: count for why, count in skipped.items() if count}, notes)

    def private_notes(self) -> list[str]:
        """Notes that may name listeners, and so are not stored."""
        notes = [*self.export.table.notes, *self._hints]
        if self.trials:
            notes += [f"{self.name}: {unmet}." for unmet in self.long.view.unmet_values()]
        if unused := self.export.unused_files:
            notes.append(f"The files that were skipped are {quoted_list(unused)}.")
        return notes

    def _how_it_was_read(self, trials: TrialRows) -> list[str]:
        """Sentences on the columns and codes, unless the table has our own."""
        tool, codes = self.export.tool, self.export.mapping.codes
        headings = {name: trials.columns[name] for name in (*JUDGEMENT_COLUMNS, *trials.columns)}
        taken = ", ".join(
            f"the {name} from {_ORIGINS.get(heading, repr(heading))}"
            for name, heading in headings.items()
            if column_key(heading) != column_key(name)
        )
        whose = f" as {tool.name}'s results" if tool else ""
        meanings = "; ".join(f"{code} = {label or 'no answer'}" for code, label in codes.items())
        sentences = [f"The table was read{whose}, with {taken}."] if taken else []
        return [*sentences, f"Codes: {meanings}."] if codes else sentences

    def _check(self, trials: TrialRows, *, has_bad_codes: bool) -> list[MappingQuestion]:
        export = self.export
        if not trials.rows and trials.skipped:
            return [questions.no_trials(trials)]
        if conflict := questions.read_buttons(trials):
            return [conflict]
        has_our_headings = all(column_key(trials.columns[n]) == n for n in JUDGEMENT_COLUMNS)
        is_ours = has_our_headings and not export.tool
        if not is_ours:
            questions.skip_other_questions(trials)
        if trials.was_wide:
            questions.skip_answer_key(trials)
        answers = {row.cells["answer"] for row in trials.rows if trials.is_scored(row)}
        self.uncoded = sorted(set(map(unwrapped, filter(export.codebook.is_code, answers))))
        asked = questions.mixed_parts(trials)
        if is_ours:  # Its author has chosen its rows, so a doubt about them is only a note.
            self._hints, asked = [f"{self.name}: {q.problem}; {q.option}." for q in asked], []
        if "listener" not in export.mapping.columns:
            asked += questions.shared_listener_names(trials)
        if not has_bad_codes:
            asked += questions.unknown_codes(trials)
        if export.mapping.codes and not asked:
            asked += questions.counterbalanced_keys(trials)
        return asked
