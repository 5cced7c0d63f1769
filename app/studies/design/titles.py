"""The title that the editor shows for each setting of a design, from its dotted name."""

from app.studies.design.questions import Question
from app.studies.design.schema import Design

QUESTION_LISTS = {
    "questionnaire": "Questions about the listener",
    "clip_questions": "Questions about each clip",
}


def title_of(name: str) -> str:
    """`Clips for each listener` for `clips.per_listener`. Questions are counted from 1."""
    first, _, rest = name.partition(".")
    if first == "names" and rest:
        return f"Name of the label “{rest}”"
    if first in QUESTION_LISTS:
        number, _, setting = rest.partition(".")
        parts = [QUESTION_LISTS[first]]
        if number:
            parts.append(f"number {number}")
        if setting:
            parts.append(_title(Question, setting.partition(".")[0]))
        return ", ".join(parts)
    if rest and first in Design.model_fields:
        return _title(Design.model_fields[first].annotation, rest)
    return _title(Design, first) or "The design"


def _title(section: object, name: str) -> str:
    field = getattr(section, "model_fields", {}).get(name)
    return (field and field.title) or name.replace("_", " ").capitalize()
