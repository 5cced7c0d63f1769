"""The parts of a page that are alike for all of a study's listeners. Each is drawn only once."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from app.listening.checks import questions_for
from app.listening.lookup import StudyRow
from app.platform.pages import render
from app.studies.design.questions import Question
from app.studies.design.schema import Design
from app.studies.listeners.orm import TrialBlock, TrialKind
from app.studies.orm import stored_design
from app.studies.tasks.registry import TASKS

_SCRIPT_KEYS = (
    *("saving", "answer_refused", "loading", "play", "play_again", "resume", "pause"),
    *("play_first", "listen_to_end", "sound_delayed", "sound_failed"),
)


def trial_form(study: StudyRow, kind: TrialKind, block: TrialBlock) -> Markup:
    return _trial_form(study.design_json, tuple(study.labels), kind, block)


def blank_questionnaire(study: StudyRow) -> Markup:
    return _blank_questionnaire(study.design_json, tuple(study.labels))


def filled_questionnaire(
    study: StudyRow, given: Mapping[str, Sequence[str]], problems: Mapping[str, str]
) -> Markup:
    design = study.design
    return _fields(design, study.labels, design.questionnaire, given=given, problems=problems)


@lru_cache(maxsize=64)
def script_wording(design_json: str) -> Markup:
    """As JSON. A message with a number is a list, so that scripts need no language's plurals."""
    design = stored_design(design_json)
    say, most = design.say, design.clips.max_plays or 0
    plays_left = [say("no_plays_left"), *(say("plays_left", count=n + 1) for n in range(most))]
    noises = [say("noise_number", number=number) for number in (1, 2, 3)]
    messages = {key: say(key) for key in _SCRIPT_KEYS}
    return htmlsafe_json_dumps(messages | {"noise_number": noises, "plays_left": plays_left})


@lru_cache(maxsize=256)
def _trial_form(
    design_json: str, labels: tuple[str, ...], kind: TrialKind, block: TrialBlock
) -> Markup:
    design = stored_design(design_json)
    name_of_answer = partial(TASKS[design.task].name_of_answer, design) if kind == "clip" else None
    questions = questions_for(kind, block, design)
    return _fields(design, labels, questions, prefix=kind, name_of_answer=name_of_answer)


@lru_cache(maxsize=64)
def _blank_questionnaire(design_json: str, labels: tuple[str, ...]) -> Markup:
    design = stored_design(design_json)
    return _fields(design, labels, design.questionnaire)


def _fields(
    design: Design, labels: Sequence[str], questions: Sequence[Question], **options: object
) -> Markup:
    usual: dict[str, object] = {"given": {}, "problems": {}, "prefix": "q", "name_of_answer": None}
    context = {"design": design, "labels": labels, "questions": questions} | usual | options
    return Markup(render("listening/fields.html", **context))
