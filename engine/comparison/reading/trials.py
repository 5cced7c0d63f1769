"""Picks out the rows of an export that are trials, and counts the rest by why they are skipped."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from engine.comparison.reading.export_files import OpenExport
from engine.comparison.reading.judgement_table import ABOUT_LISTENER
from engine.comparison.reading.recordings import AUDIO_SUFFIX
from engine.comparison.reading.reshaping import LongTable
from engine.comparison.reading.row_parser import FILE, has_value
from engine.comparison.reading.row_sample import is_continue_button, later_rows
from engine.comparison.reading.tools import CORRECTNESS, JUDGEMENTS, PARTS
from engine.formats.tables.reader import within_limits
from engine.formats.tables.table import Row
from engine.formats.tables.view import ValueFilter

NO_RECORDING, PREVIEW = "they name no recording", "they are previews, tests or spam"

_BARE_NAME = re.compile(r"[\w./\\-]+")


class TrialRows:
    """A row's cells are those of our columns and, where the table has them, these:

    FILE; `correct` (see CORRECTNESS); `part KEY` for each of PARTS; and `counter`, `submission` and
    `trial`, from the tool's `trial_counter`, `submission` and `trial_number`.
    """

    def __init__(self, export: OpenExport, table: LongTable) -> None:
        self.export, self.view, self.was_wide = export, table.view, table.was_wide
        headings, tool = self.view.layout.headings, export.tool
        ours = {"speaker", *(column.name for column in JUDGEMENTS.columns)}
        keys = {
            n: k for n, k in self.view.keys.items() if n in ours or n.startswith(ABOUT_LISTENER)
        }
        self.columns = {name: headings.shown[key] for name, key in keys.items()}
        self.parts = [key for key in headings.matching(PARTS) if key not in keys.values()]
        component = keys["answer"].rpartition(".")[0]
        correctness = [pattern.replace("*", component) for pattern in CORRECTNESS]
        patterns: dict[str, Sequence[str]] = {"correct": correctness}
        if tool:
            patterns |= {"counter": tool.trial_counter, "trial": tool.trial_number}
            patterns["submission"] = tool.submission
        keys |= {name: key for name in patterns for key in headings.matching(patterns[name])[:1]}
        keys |= {FILE: FILE, **{f"part {key}": key for key in self.parts}}
        self.headings = {name: headings.shown[k] for name, k in keys.items() if k in headings.shown}
        """The heading that each of a row's cells comes from."""
        self.skipped: Counter[str] = Counter()
        """The number of rows skipped for each reason."""
        self.empty_cells, self.notes = 0, [*table.notes]
        indices = {name: headings.index[keys[name]] for name in self.headings}
        self.rows = within_limits(self._accepted(indices), export.table.name)
        self._name_listeners(keys["listener"])
        self._match_recordings()
        if tool:
            self._take_answers_from_later_rows()
        if "trial" in indices:
            self._skip_changed_answers()
        self._skip_screens()

    def is_scored(self, row: Row) -> bool:
        return bool(self.export.recordings.candidates(row.cells["recording"]))

    def judgements(self) -> list[Row]:
        """The rows with both a scored recording and an answer."""
        is_answer = self.export.codebook.is_answer
        return [row for row in self.rows if self.is_scored(row) and is_answer(row.cells["answer"])]

    def label(self, row: Row) -> str | None:
        return self.export.codebook.label(row.cells["answer"])

    def is_right(self, row: Row) -> bool:
        recording = self.export.recordings.candidates(row.cells["recording"])[0]
        return self.label(row) == self.export.scores.recordings[recording].label

    def skip(self, reason: str, is_unwanted: Callable[[Row], bool]) -> None:
        kept = [row for row in self.rows if not is_unwanted(row)]
        self.skipped += Counter({reason: len(self.rows) - len(kept)})
        self.rows = kept

    def _accepted(self, indices: dict[str, int]) -> Iterator[Row]:
        layout, index = self.view.layout, self.view.layout.headings.index
        marks = self.export.tool.previews if self.export.tool else {}
        if not marks.keys().isdisjoint(layout.rows):  # The user has chosen which to keep.
            marks = {}
        previews = [(index[key], ValueFilter(marks[key])) for key in marks if key in index]
        filtered = "of their " + " or ".join(layout.headings.shown[key] for key in layout.rows)
        last_skipped = None
        for number, cells in self.view.lines():
            is_accepted = self.view.accepts(cells)
            if not is_accepted or any(rule.accepts(cells[i]) for i, rule in previews):
                # A wide table's row has become several rows, but is counted once.
                origin = number, cells[indices[FILE]] if FILE in indices else ""
                self.skipped[PREVIEW if is_accepted else filtered] += origin != last_skipped
                last_skipped = origin
            elif self.was_wide and not cells[indices["answer"]]:
                self.empty_cells += 1
            else:
                yield Row(number, {name: cells[i] for name, i in indices.items()})

    def _name_listeners(self, key: str) -> None:
        """Name a listener after their file if it has no name, and tell namesakes apart."""
        rows, tool = [row.cells for row in self.rows], self.export.tool
        named_files = {cells.get(FILE) for cells in rows if key != FILE and cells["listener"]}
        for cells in rows:
            if FILE in cells and cells[FILE] not in named_files:
                cells["listener"] = cells[FILE].removesuffix(PurePosixPath(cells[FILE]).suffix)
        if key == FILE:
            self._number_sessions(_restarts(self.rows), "the trials' numbers start again")
        elif tool and key in self.view.layout.headings.matching(tool.columns.get("listener", ())):
            submissions = (cells.get("submission", "") for cells in rows)
            self._number_sessions(submissions, "several results were sent from one address")

    def _number_sessions(self, sessions: Iterable[object], cause: str) -> None:
        """The second session under a name becomes the listener `NAME (2)`, and so on."""
        by_listener: dict[str, dict[object, int]] = defaultdict(dict)
        for row, session in zip(self.rows, sessions, strict=True):
            numbers = by_listener[row.cells["listener"]]
            if (number := numbers.setdefault(session, len(numbers) + 1)) > 1:
                row.cells["listener"] += f" ({number})"
        if added := sum(len(numbers) - 1 for numbers in by_listener.values()):
            self.notes.append(f"Listeners counted separately because {cause}: {added:,}.")

    def _match_recordings(self) -> None:
        recordings = self.export.recordings
        names = {
            text: recordings.cleaned(text) for text in {r.cells["recording"] for r in self.rows}
        }
        recordings.match_other_folders(names.values())
        for row in self.rows:
            row.cells["recording"] = names[row.cells["recording"]]

    def _take_answers_from_later_rows(self) -> None:
        """Use one offset for all trials, so that a missed answer is not replaced by a rating."""
        rows, answered = self.rows, self.judgements()
        if answered and not is_continue_button([row.cells["answer"] for row in answered]):
            return
        needed = max(sum(map(self.is_scored, rows)) / 2, 1)
        played = [self.is_scored(r) or AUDIO_SUFFIX.search(r.cells["recording"]) for r in rows]
        for offset, later in enumerate(later_rows(played), start=1):
            pairs = [(rows[i - offset], rows[i]) for i in later]
            pairs = [(a, b) for a, b in pairs if self.is_scored(a) and _person(a) == _person(b)]
            answers = [reply.cells["answer"] for _, reply in pairs]
            count = sum(map(self.export.codebook.is_answer, answers))
            if count >= needed and not is_continue_button(answers):
                break
        else:
            return
        for row in answered:
            row.cells["answer"] = ""
        for row, reply in pairs:
            row.cells.update({k: reply.cells[k] for k in ("answer", "choices") if k in reply.cells})
        replies = {id(reply) for _, reply in pairs}
        self.rows = [row for row in rows if id(row) not in replies]
        where = "the row" if offset == 1 else f"{offset} rows"
        self.notes.append(f"Each answer was taken from {where} after its recording's.")

    def _skip_changed_answers(self) -> None:
        keys = ["listener", "recording", "condition", "trial", *(f"part {k}" for k in self.parts)]
        answered = self.judgements()
        last = {tuple(map(row.cells.get, keys)): row for row in answered}
        changed = set(map(id, answered)) - set(map(id, last.values()))
        self.skip("the listener then changed that answer", lambda row: id(row) in changed)

    def _skip_screens(self) -> None:
        """Skip instructions, fixation crosses and the like, which tools record as trials."""
        names = {row.cells["recording"] for row in self.rows}
        scored = set(filter(self.export.recordings.candidates, names))
        have_suffixes = any(map(AUDIO_SUFFIX.search, scored or names))

        def is_screen(name: str) -> bool:
            if not self.export.tool:
                return name.startswith("<")
            return have_suffixes or not (has_value(name) and _BARE_NAME.fullmatch(name))

        screens = {
            name for name in names - scored if not AUDIO_SUFFIX.search(name) and is_screen(name)
        }
        self.skip(NO_RECORDING, lambda row: row.cells["recording"] in screens)


def _person(row: Row) -> tuple[str, str | None]:
    return row.cells["listener"], row.cells.get(FILE)


def _restarts(rows: Iterable[Row]) -> Iterator[int]:
    """For each row, how often the trial counter has started again in its file."""
    restarts: Counter[str] = Counter()
    latest: dict[str, int] = {}
    for cells in (row.cells for row in rows):
        file = cells[FILE]
        if re.fullmatch(r"\d{1,9}", cells.get("counter", "")):
            restarts[file] += int(cells["counter"]) < latest.get(file, 0)
            latest[file] = int(cells["counter"])
        yield restarts[file]
