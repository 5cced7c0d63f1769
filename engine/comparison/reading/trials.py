"""From the rows of another tool's file to those that are judgements, counting all the others."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from engine.comparison.reading.answers import Codebook
from engine.comparison.reading.export_files import FILE
from engine.comparison.reading.later_rows import is_one_button, later_places
from engine.comparison.reading.listener_names import name_listeners
from engine.comparison.reading.matching import AUDIO_SUFFIX, Matcher
from engine.comparison.reading.sheet import ABOUT, given
from engine.comparison.reading.tools import JUDGEMENTS, MARKS, PARTS, Tool
from engine.formats.tables.reader import within_limits
from engine.formats.tables.table import Row
from engine.formats.tables.view import TableView, ValueFilter

_BARE_NAME = re.compile(r"[\w./\\-]+")


class Trials:
    """A row's cells are our columns and, where the table has them, these:

    FILE; `mark` (see MARKS); `part KEY` for each of PARTS; and `counter`, `submission` and `trial`,
    from the tool's `trial_counter`, `submission` and `trial_number`.
    """

    def __init__(
        self,
        file: TableView,
        tool: Tool | None,
        matcher: Matcher,
        codebook: Codebook,
        *,
        wide: bool,
    ) -> None:
        self.file, self.tool, self.matcher, self.codebook = file, tool, matcher, codebook
        headings = file.layout.headings
        ours = {"speaker", *(column.name for column in JUDGEMENTS.columns)}
        keys = {
            name: key for name, key in file.keys.items() if name in ours or name.startswith(ABOUT)
        }
        self.columns = {name: headings.shown[key] for name, key in keys.items()}
        self.parts = [key for key in headings.matching(PARTS) if key not in keys.values()]
        self.passed_over: Counter[str] = Counter()
        """How many rows, for each reason."""
        self.empty_cells = 0
        hints = {FILE: FILE, **{f"part {key}": key for key in self.parts}}
        component = keys["answer"].rpartition(".")[0]
        self.mark = next(iter(headings.matching([m.replace("*", component) for m in MARKS])), "")
        hints["mark"] = self.mark
        if tool:
            hints["counter"] = tool.trial_counter
            hints["submission"] = next(iter(headings.matching([tool.submission])), "")
            hints["trial"] = next(iter(headings.matching(tool.trial_number)), "")
        places = {
            n: headings.index[key] for n, key in (keys | hints).items() if key in headings.index
        }
        self.rows = within_limits(self._accepted(places, wide=wide), file.file.name)
        self.notes = name_listeners(self.rows, file.layout, tool)
        self._match_recordings()
        if tool:
            self._take_answers_from_later_rows()
        if "trial" in places:
            self._pass_over_changed_answers()
        self._pass_over_screens()

    def is_scored(self, row: Row) -> bool:
        return bool(self.matcher.candidates(row.cells["recording"]))

    def judgements(self) -> list[Row]:
        """The rows with both a scored recording and an answer."""
        return list(filter(self._is_judgement, self.rows))

    def pass_over(self, reason: str, unwanted: Callable[[Row], bool]) -> None:
        kept = [row for row in self.rows if not unwanted(row)]
        self.passed_over += Counter({reason: len(self.rows) - len(kept)})
        self.rows = kept

    def _is_judgement(self, row: Row) -> bool:
        return self.is_scored(row) and self.codebook.is_answer(row.cells["answer"])

    def _accepted(self, places: dict[str, int], *, wide: bool) -> Iterator[Row]:
        layout, index = self.file.layout, self.file.layout.headings.index
        marks = self.tool.previews if self.tool else {}
        if not marks.keys().isdisjoint(layout.rows):  # The user has chosen which to keep.
            marks = {}
        previews = [(index[key], ValueFilter(marks[key])) for key in marks if key in index]
        filtered = "of their " + " or ".join(layout.headings.shown[key] for key in layout.rows)
        counted = None
        for number, cells in self.file.lines():
            if not self.file.accepts(cells):
                reason = filtered
            elif any(rule.accepts(cells[place]) for place, rule in previews):
                reason = "they are previews, tests or spam"
            elif wide and not cells[places["answer"]]:
                self.empty_cells += 1
                continue
            else:
                yield Row(number, {name: cells[place] for name, place in places.items()})
                continue
            source = number, cells[places[FILE]] if FILE in places else ""
            self.passed_over[reason] += source != counted  # A wide row has become several.
            counted = source

    def _match_recordings(self) -> None:
        names = {row.cells["recording"]: "" for row in self.rows}
        names = {text: self.matcher.cleaned(text) for text in names}
        self.matcher.meet(names.values())
        for row in self.rows:
            row.cells["recording"] = names[row.cells["recording"]]

    def _take_answers_from_later_rows(self) -> None:
        """Every answer comes from as many rows on, so a missed one is not replaced by a rating."""
        rows, own = self.rows, [row.cells["answer"] for row in self.judgements()]
        if own and not is_one_button(own):
            return
        half = sum(map(self.is_scored, rows)) / 2
        played = [self.is_scored(r) or AUDIO_SUFFIX.search(r.cells["recording"]) for r in rows]
        for step, places in enumerate(later_places(played), start=1):
            pairs = [(rows[place - step], rows[place]) for place in places]
            pairs = [(a, b) for a, b in pairs if self.is_scored(a) and _person(a) == _person(b)]
            answers = [asked.cells["answer"] for _, asked in pairs]
            if sum(map(self.codebook.is_answer, answers)) >= max(half, 1) and not is_one_button(
                answers
            ):
                break
        else:
            return
        for row in self.judgements():
            row.cells["answer"] = ""
        for heard, asked in pairs:
            heard.cells.update(
                {k: asked.cells[k] for k in ("answer", "choices") if k in asked.cells}
            )
        replies = {id(asked) for _, asked in pairs}
        self.rows = [row for row in rows if id(row) not in replies]
        where = "the row" if step == 1 else f"{step} rows"
        self.notes.append(f"Each answer was taken from {where} after its recording's.")

    def _pass_over_changed_answers(self) -> None:
        def question(row: Row) -> tuple[str, ...]:
            keys = (
                "listener",
                "recording",
                "condition",
                "trial",
                *(f"part {k}" for k in self.parts),
            )
            return tuple(row.cells.get(key, "") for key in keys)

        answered = self.judgements()
        last = {question(row): row for row in answered}
        changed = {id(row) for row in answered if last[question(row)] is not row}
        self.pass_over("the listener then changed that answer", lambda row: id(row) in changed)

    def _pass_over_screens(self) -> None:
        """Instructions, fixation crosses and the like, which tools record as trials."""
        names = {row.cells["recording"] for row in self.rows}
        scored = set(filter(self.matcher.candidates, names))
        have_suffixes = any(map(AUDIO_SUFFIX.search, scored or names))

        def is_screen(name: str) -> bool:
            if not self.tool:
                return name.startswith("<") and not AUDIO_SUFFIX.search(name)
            is_bare_name = not have_suffixes and given(name) and _BARE_NAME.fullmatch(name)
            return not (is_bare_name or AUDIO_SUFFIX.search(name))

        screens = set(filter(is_screen, names - scored))
        self.pass_over("they name no recording", lambda row: row.cells["recording"] in screens)


def _person(row: Row) -> tuple[str, str | None]:
    return row.cells["listener"], row.cells.get(FILE)
