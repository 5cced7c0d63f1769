"""The columns of judgements.csv that depend on the study, its corpus and the machine."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.studies.columns import ABOUT_PREFIX, PRACTICE, SECOND_CLIP_FIELDS
from app.studies.listeners.judgements import Judgement
from app.studies.orm import StoredClip, Study, best_probabilities, first_finished, scorings_of
from app.studies.tasks.protocol import Probabilities, Task
from app.studies.tasks.registry import TASKS
from engine.comparison.reading.tools import JUDGEMENTS
from engine.core.names import column_key
from engine.formats.tables.layout import matching_keys

_READ_BY_COMPARE = (
    *(name for column in JUDGEMENTS.columns for name in (column.name, *column.other_headings)),
    *(mark for tool in JUDGEMENTS.presets for mark in tool.marks),
    f"{ABOUT_PREFIX}*",
)


class AddedColumn(NamedTuple):
    name: str
    meaning: str
    value: Callable[[Judgement], object]


def added_columns(
    db: Session, study: Study, clips: Sequence[StoredClip], taken: Collection[str]
) -> list[AddedColumn]:
    """A name that a question or an earlier column has `taken` gets an underscore after it."""
    used, columns = set(map(column_key, taken)), []
    for column in (*_of_design(study), *_of_machine(db, study), *_of_manifest(study, clips)):
        while column_key(column.name) in used:
            column = column._replace(name=column.name + "_")
        used.add(column_key(column.name))
        columns.append(column)
    return columns


def _clips_of_trial(study: Study) -> list[tuple[str, str, Callable[[Judgement], int]]]:
    """For each clip that a trial plays: its columns' prefix, its name, and a row's clip id."""
    first = "", "the clip", lambda row: row.clip_id
    second = "second_", "the pair's second clip", lambda row: row.second_clip_id
    return [first, second][: TASKS[study.design.task].clips_per_trial]


def _of_design(study: Study) -> Iterator[AddedColumn]:
    design = study.design
    if design.conditions and design.practice.per_label:
        yield AddedColumn(f"{ABOUT_PREFIX}practice", PRACTICE, lambda row: row.practice)
    if any(level.series for level in design.levels):
        levels = {level.name: level for level in design.levels}
        meaning = "The series that the condition belongs to, or else the condition itself."
        yield AddedColumn("series", meaning, lambda x: levels[x.condition].series or x.condition)
        meaning = "The condition's value of the setting that its series varies."
        yield AddedColumn("series_value", meaning, lambda row: levels[row.condition].level)
    for prefix, clip, _ in _clips_of_trial(study)[1:]:
        for name in SECOND_CLIP_FIELDS:
            yield AddedColumn(prefix + name, f"The {name} of {clip}.", attrgetter(prefix + name))


def _of_machine(db: Session, study: Study) -> Iterator[AddedColumn]:
    """Empty until the clips have been scored."""
    if not (scoring := first_finished(scorings_of(db, study))) or not scoring.about:
        return
    task, best = TASKS[study.design.task], scoring.about["best"]
    sides = {"machine": ("on clear speech", False)}
    if scoring.has_matched:
        sides = {"machine": ("under the clip's condition", True), "clear_machine": sides["machine"]}
    yield AddedColumn("machine", "The system whose answers follow.", lambda row: best)
    for side, (training, matched) in sides.items():
        scores = best_probabilities(db, scoring, matched=matched)
        who = f"{best}, trained {training} and never on this speaker"
        if task.has_right_answers:
            answer = partial(_machine_answer, task, scores)
            yield AddedColumn(
                f"{side}_answer", f"The answer of {who}. Empty if it gave none.", answer
            )
            correct = partial(_machine_correct, task, scores)
            yield AddedColumn(f"{side}_correct", "1 if that answer is right, else 0.", correct)
        for prefix, clip, clip_id in _clips_of_trial(study):
            for label in study.labels:
                name = f"{side.removesuffix('machine')}{prefix}p_{label}"
                meaning = f"The probability of {label} for {clip}, from {who}."
                yield AddedColumn(name, meaning, partial(_look_up, scores, clip_id, label))


def _of_manifest(study: Study, clips: Sequence[StoredClip]) -> Iterator[AddedColumn]:
    details = {clip.id: clip.recording.details for clip in clips}
    for key in dict.fromkeys(key for cells in details.values() for key in cells):
        misread = matching_keys(_READ_BY_COMPARE, [key])
        for prefix, clip, clip_id in _clips_of_trial(study):
            name = prefix + ("corpus_" if misread else "") + key
            meaning = f"The manifest's column {key}, for {clip}."
            yield AddedColumn(name, meaning, partial(_look_up, details, clip_id, key))


def _look_up(
    by_clip: Mapping[int, Mapping[str, object]],
    clip_id: Callable[[Judgement], int],
    key: str,
    row: Judgement,
) -> object:
    return by_clip.get(clip_id(row), {}).get(key)


def _machine_answer(task: Task, scores: Mapping[int, Probabilities], row: Judgement) -> str | None:
    return task.answer_from_scores(scores, filter(None, (row.clip_id, row.second_clip_id)))


def _machine_correct(
    task: Task, scores: Mapping[int, Probabilities], row: Judgement
) -> bool | None:
    answer = _machine_answer(task, scores, row)
    return None if answer is None else answer == task.right_answer(row.labels)
