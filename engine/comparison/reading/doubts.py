"""What the user must settle before another tool's trials can be counted as judgements."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from engine.comparison.evidence import Clip
from engine.comparison.reading.answers import bare
from engine.comparison.reading.export_files import FILE
from engine.comparison.reading.sheet import given, rows_text, ticked
from engine.comparison.reading.tools import KEY_ROWS, PRACTICE
from engine.comparison.reading.trials import Trials
from engine.formats.tables.layout import MappingQuestion, option
from engine.formats.tables.table import Row, quoted_list
from engine.formats.tables.view import ValueFilter

_MOST_ASKED = 20


def pass_over_other_questions(trials: Trials) -> None:
    """A rating of confidence, say, whose rows name the recording too but never give a label."""
    for key in _unchosen_parts(trials):
        part = f"part {key}"
        judgements = trials.judgements()
        labelled = [row for row in judgements if trials.codebook.label(row.cells["answer"])]
        wanted, judged = {row.cells[part] for row in labelled}, set(map(_trial, labelled))
        others = {row.cells[part] for row in judgements if _trial(row) in judged} - wanted
        if others:
            reason = f"they answer another question, by their {_heading(trials, key)}"
            trials.pass_over(reason, lambda row: row.cells[part] in others)  # noqa: B023


def pass_over_answer_key(trials: Trials, clips: Mapping[str, Clip]) -> None:
    """A wide table's row that is named as a key is, and has every answer right."""
    is_key_name = ValueFilter(KEY_ROWS).accepts
    named = [row for row in trials.judgements() if is_key_name(row.cells["listener"])]
    keys = {row.cells["listener"] for row in named}
    keys -= {row.cells["listener"] for row in named if not _is_right(row, trials, clips)}
    trials.pass_over("they are the answer key", lambda row: row.cells["listener"] in keys)


def part_questions(trials: Trials) -> Iterator[MappingQuestion]:
    """At most one, if the trials seem to come from several questions or to include practice."""
    judgements, practice = trials.judgements(), ValueFilter(PRACTICE)
    for key in _unchosen_parts(trials):
        heading = _heading(trials, key)
        values = list(dict.fromkeys(row.cells[f"part {key}"] for row in judgements))
        tests = [value for value in values if not practice.accepts(value)]
        if tests and tests != values:
            problem = f"some trials seem to be practice: {heading} holds {quoted_list(values)}"
            advice = f"choose with {option('rows', heading, tests[0])}, or keep all with "
            yield MappingQuestion("rows", problem, advice + option("rows", heading, "*"), [heading])
            return
        if _differs_between_repeats(judgements, f"part {key}"):
            problem = (
                f"a listener has several answers for one recording, where {heading} is "
                f"{quoted_list(values)}"
            )
            advice = (
                f"choose with {option('rows', heading, values[0])}, keep each with "
                f"{option('column', 'condition', heading)}, or keep the first with "
                f"{option('rows', heading, '*')}"
            )
            yield MappingQuestion("rows", problem, advice, [heading])
            return


def shared_listener_questions(trials: Trials) -> Iterator[MappingQuestion]:
    """An experimenter who leaves the default participant number gives everyone the same."""
    heading = trials.columns["listener"]
    if heading != FILE and (row := _differs_between_repeats(trials.judgements(), FILE)):
        problem = (
            f"{heading} {row.cells['listener']!r} judged the same recording in {row.cells[FILE]} "
            "and in another file"
        )
        advice = (
            f"give {option('column', 'listener', FILE)} if each file is another listener's, or "
            f"{option('column', 'listener', heading)} to keep only the first judgement"
        )
        yield MappingQuestion("listener", problem, advice, [FILE, heading])


def code_questions(trials: Trials) -> Iterator[MappingQuestion]:
    unknown: dict[str, list[Row]] = defaultdict(list)
    for row in trials.judgements():
        if trials.codebook.label(row.cells["answer"]) is None:
            unknown[bare(row.cells["answer"])].append(row)
    labels, heading = trials.codebook.labels, trials.columns["answer"]
    for code, rows in list(unknown.items())[:_MOST_ASKED]:
        file = rows[0].cells.get(FILE, trials.file.file.name)
        where = rows_text([row.number for row in rows if row.cells.get(FILE, file) == file])
        if file != trials.file.file.name:
            where += f" of {file}"
        cause = "is a button's or choice's number" if labels.find(code) else labels.lacking
        problem = f"{where}: {'the answer' if heading == '*' else heading} {code[:60]!r} {cause}"
        advice = (
            f"say what it stands for with {option('code', code[:60], 'LABEL')}, or leave it out "
            f"with {option('code', code[:60], '')}"
        )
        yield MappingQuestion("codes", problem, advice, [code])


def counterbalance_questions(
    trials: Trials, clips: Mapping[str, Clip]
) -> Iterator[MappingQuestion]:
    """The tool's own marks show when a key meant different labels to different listeners."""
    agreements = _agreements(trials, clips)
    fitting = [name for name, agreed in agreements.items() if all(agreed)]
    swapped = [name for name, agreed in agreements.items() if len(agreed) > 1 and not any(agreed)]
    if fitting and swapped:
        problem = (
            f"by {_heading(trials, trials.mark)!r}, the codes fit listener {fitting[0]!r} but are "
            f"the other way round for {swapped[0]!r}, so the keys seem to be counterbalanced"
        )
        advice = (
            "name a column that holds the chosen label with --column answer=HEADING, or take one "
            "group of listeners at a time with --rows HEADING=VALUE"
        )
        yield MappingQuestion("answer", problem, advice)


def mismarked(trials: Trials, clips: Mapping[str, Clip]) -> list[str]:
    """A note if the tool's own marks disagree, as they do when codes or buttons are swapped."""
    agreed = [same for own in _agreements(trials, clips).values() for same in own]
    if all(agreed):
        return []
    return [
        f"The column {_heading(trials, trials.mark)!r} disagrees with the scores' labels on "
        f"whether {agreed.count(False):,} of {len(agreed):,} answers are right. Check the codes "
        "and labels."
    ]


def _agreements(trials: Trials, clips: Mapping[str, Clip]) -> dict[str, list[bool]]:
    """By listener, whether the tool marked each answer as we do. Empty if it had no answer key."""
    agreements, any_marked_right = defaultdict(list), False
    for row in trials.judgements() if trials.mark else ():
        with suppress(ValueError):
            if given(row.cells["mark"]):
                any_marked_right |= (marked := ticked(row.cells["mark"]))
                agreements[row.cells["listener"]].append(marked == _is_right(row, trials, clips))
    return agreements if any_marked_right else {}


def _is_right(row: Row, trials: Trials, clips: Mapping[str, Clip]) -> bool:
    recording = trials.matcher.candidates(row.cells["recording"])[0]
    return trials.codebook.label(row.cells["answer"]) == clips[recording].label


def _unchosen_parts(trials: Trials) -> list[str]:
    """The user has settled a part by filtering on it, beyond what the tool's preset does."""
    rows, preset = trials.file.layout.rows, trials.tool.rows if trials.tool else {}
    return [key for key in trials.parts if list(rows.get(key, ())) == list(preset.get(key, ()))]


def _heading(trials: Trials, key: str) -> str:
    return trials.file.layout.headings.shown[key]


def _trial(row: Row) -> tuple[str, str, str]:
    return row.cells["listener"], row.cells["recording"], row.cells.get("condition", "")


def _differs_between_repeats(rows: Sequence[Row], key: str) -> Row | None:
    """A row that repeats an earlier trial, but with another value under `key`."""
    first: dict[tuple[str, str, str], str | None] = {}
    for row in rows:
        if first.setdefault(_trial(row), row.cells.get(key)) != row.cells.get(key):
            return row
    return None
