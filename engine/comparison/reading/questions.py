"""Checks an export's trials for what the user must decide before they count as judgements."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from engine.comparison.reading.codebook import buttons, unwrapped
from engine.comparison.reading.export_files import OpenExport
from engine.comparison.reading.row_parser import FILE, has_value, parse_flag, rows_text
from engine.comparison.reading.tools import KEY_ROWS, PRACTICE
from engine.comparison.reading.trials import NO_RECORDING, PREVIEW, TrialRows
from engine.formats.tables.layout import MappingQuestion, option
from engine.formats.tables.mapping import NONE
from engine.formats.tables.table import Row, quoted_list
from engine.formats.tables.view import ValueFilter

_MOST_CODES_ASKED = 20


def codes_for_unknown_labels(export: OpenExport) -> Iterator[MappingQuestion]:
    labels = export.codebook.labels
    for code, label in export.mapping.codes.items():
        if label != NONE and not labels.find(label):
            problem = f"code {code!r} is given as {label!r}, which {labels.not_a_label}"
            advice = (
                "write --code CODE=LABEL, label last" if labels.find(code) else "correct --code"
            )
            yield MappingQuestion("codes", problem, advice, [code])


def no_trials(trials: TrialRows) -> MappingQuestion:
    """The question to ask when every row has been skipped."""
    view, tool = trials.view, trials.export.tool
    if NO_RECORDING in trials.skipped:
        problem = f"names a recording under {trials.columns['recording']!r}"
        advice = "name another column with --column recording=HEADING"
        if view.filters:
            problem = f"where {view.filter_text()} {problem}; {view.filtered_values()}"
            advice = f"choose other rows with --rows HEADING=VALUE, or {advice}"
        return MappingQuestion("recording", f"no row {problem}", advice)
    if tool and PREVIEW in trials.skipped:
        key = view.layout.headings.matching(list(tool.previews))[0]
        advice = f"keep them with {option('rows', view.layout.headings.shown[key], '*')}"
        return MappingQuestion("rows", "every response is a preview, a test or spam", advice)
    return view.empty_filter() or MappingQuestion("rows", "no row is left", "change --rows")


def read_buttons(trials: TrialRows) -> MappingQuestion | None:
    """Where rows list their buttons, turn numbers into texts. Asks if a code contradicts one."""
    rows = trials.judgements() if "choices" in trials.columns else []
    if all(unwrapped(row.cells["answer"]) in buttons(row.cells["choices"]) for row in rows):
        return None  # The choices are keys, such as 1 and 2, and the answers are those pressed.
    button_text = trials.export.codebook.button_text
    for row in rows:
        try:
            row.cells["answer"] = button_text(row.cells["answer"], row.cells["choices"])
        except ValueError as error:
            problem = f"{rows_text([row.number])}: by {trials.columns['choices']!r}, {error}"
            advice = "leave out --code, or ignore that column with --column choices="
            return MappingQuestion("choices", problem, advice)
    return None


def skip_other_questions(trials: TrialRows) -> None:
    """Skip a question, such as a rating, whose rows name the recording but never give a label."""
    for part in _unfiltered_parts(trials):
        judgements = trials.judgements()
        labelled = list(filter(trials.label, judgements))
        wanted, judged = {row.cells[part] for row in labelled}, set(map(_trial, labelled))
        if others := {row.cells[part] for row in judgements if _trial(row) in judged} - wanted:
            reason = f"they answer another question, by their {trials.headings[part]}"
            trials.skip(reason, lambda row: row.cells[part] in others)  # noqa: B023


def skip_answer_key(trials: TrialRows) -> None:
    """Skip a wide table's row that has the name of an answer key, and every answer right."""
    is_key_name = ValueFilter(KEY_ROWS).accepts
    named = [row for row in trials.judgements() if is_key_name(row.cells["listener"])]
    keys = {row.cells["listener"] for row in named}
    keys -= {row.cells["listener"] for row in named if not trials.is_right(row)}
    trials.skip("they are the answer key", lambda row: row.cells["listener"] in keys)


def mixed_parts(trials: TrialRows) -> list[MappingQuestion]:
    """One question, if the trials seem to include practice or to come from several tasks."""
    is_practice = ValueFilter(PRACTICE).accepts
    for part in _unfiltered_parts(trials):
        judgements, heading = trials.judgements(), trials.headings[part]
        values = list(dict.fromkeys(row.cells[part] for row in judgements))
        tests, every_row = [v for v in values if not is_practice(v)], option("rows", heading, "*")
        if tests and tests != values:
            problem = f"some trials seem to be practice: {heading} holds {quoted_list(values)}"
            advice = (
                f"choose with {option('rows', heading, tests[0])}, or keep all with {every_row}"
            )
            return [MappingQuestion("rows", problem, advice, [heading])]
        if _repeat_that_differs(judgements, part):
            problem = (
                f"a listener has several answers for one recording, where {heading} is "
                f"{quoted_list(values)}"
            )
            advice = (
                f"choose with {option('rows', heading, values[0])}, keep each with "
                f"{option('column', 'condition', heading)}, or keep the first with {every_row}"
            )
            return [MappingQuestion("rows", problem, advice, [heading])]
    return []


def shared_listener_names(trials: TrialRows) -> Iterator[MappingQuestion]:
    """If an experimenter leaves the default participant number, every listener has the same."""
    heading = trials.columns["listener"]
    if heading == FILE or FILE not in trials.headings:
        return
    if row := _repeat_that_differs(trials.judgements(), FILE):
        problem = (
            f"{heading} {row.cells['listener']!r} judged the same recording in {row.cells[FILE]} "
            "and in another file"
        )
        advice = (
            f"give {option('column', 'listener', FILE)} if each file is another listener's, or "
            f"{option('column', 'listener', heading)} to keep only the first judgement"
        )
        yield MappingQuestion("listener", problem, advice, [FILE, heading])


def unknown_codes(trials: TrialRows) -> Iterator[MappingQuestion]:
    rows_by_code: dict[str, list[Row]] = defaultdict(list)
    for row in trials.rows:
        if trials.label(row) is None and trials.is_scored(row):
            rows_by_code[unwrapped(row.cells["answer"])].append(row)
    labels, name = trials.export.codebook.labels, trials.export.table.name
    heading = "the answer" if trials.columns["answer"] == "*" else trials.columns["answer"]
    for code, rows in list(rows_by_code.items())[:_MOST_CODES_ASKED]:
        file = rows[0].cells.get(FILE, name)
        where = rows_text([row.number for row in rows if row.cells.get(FILE, file) == file])
        if file != name:
            where += f" of {file}"
        cause = "is a button's or choice's number" if labels.find(code) else labels.not_a_label
        advice = (
            f"say what it stands for with {option('code', code[:60], 'LABEL')}, or leave it out "
            f"with {option('code', code[:60], '')}"
        )
        yield MappingQuestion("codes", f"{where}: {heading} {code[:60]!r} {cause}", advice, [code])


def counterbalanced_keys(trials: TrialRows) -> Iterator[MappingQuestion]:
    """The tool's own marking shows when a key meant different labels to different listeners."""
    agreements = _agreement_with_tool(trials)
    fitting = [name for name, agreed in agreements.items() if all(agreed)]
    swapped = [name for name, agreed in agreements.items() if len(agreed) > 1 and not any(agreed)]
    if fitting and swapped:
        problem = (
            f"by {trials.headings['correct']!r}, the codes fit listener {fitting[0]!r} but are the "
            f"other way round for {swapped[0]!r}, so the keys seem to be counterbalanced"
        )
        advice = (
            "name a column that holds the chosen label with --column answer=HEADING, or take one "
            "group of listeners at a time with --rows HEADING=VALUE"
        )
        yield MappingQuestion("answer", problem, advice)


def note_on_marking(trials: TrialRows) -> Iterator[str]:
    """A note if the tool's marking disagrees with ours, as it does when codes are swapped."""
    agreed = [same for listener in _agreement_with_tool(trials).values() for same in listener]
    if not all(agreed):
        yield (
            f"The column {trials.headings['correct']!r} disagrees with the scores' labels on "
            f"whether {agreed.count(False):,} of {len(agreed):,} answers are right. Check the "
            "codes and labels."
        )


def _agreement_with_tool(trials: TrialRows) -> dict[str, list[bool]]:
    """By listener, whether the tool marked each answer as we do. Empty if it had no answer key."""
    agreements, any_marked_right = defaultdict(list), False
    for row in trials.judgements() if "correct" in trials.headings else ():
        with suppress(ValueError):
            if has_value(row.cells["correct"]):
                any_marked_right |= (marked := parse_flag(row.cells["correct"]))
                agreements[row.cells["listener"]].append(marked == trials.is_right(row))
    return agreements if any_marked_right else {}


def _unfiltered_parts(trials: TrialRows) -> list[str]:
    """The `part` cells that the user has not filtered on, beyond the tool's own filter."""
    rows, tool = trials.view.layout.rows, trials.export.tool
    preset = tool.rows if tool else {}
    return [f"part {k}" for k in trials.parts if list(rows.get(k, ())) == list(preset.get(k, ()))]


def _trial(row: Row) -> tuple[str, str, str]:
    return row.cells["listener"], row.cells["recording"], row.cells.get("condition", "")


def _repeat_that_differs(rows: Sequence[Row], key: str) -> Row | None:
    """The first row that repeats an earlier trial, but with another value under `key`."""
    first: dict[tuple[str, str, str], str] = {}
    return next(
        (r for r in rows if first.setdefault(_trial(r), r.cells[key]) != r.cells[key]), None
    )
