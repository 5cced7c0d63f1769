"""Reads and writes a design as a study file (TOML), and reports every problem in one."""

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, get_args

import tomli_w
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from app.platform.refusals import FormFieldError
from app.platform.rewording import closest_name, describe_field_error
from app.studies.design.fields import one_line
from app.studies.design.questions import Question
from app.studies.design.schema import Design
from app.studies.design.wording import TEMPLATE_PREFIX, Wording
from engine.conditions.settings import ConditionSettings
from engine.core.errors import IsoglossError
from engine.formats.text import decode_unicode, parse_toml

MAX_BYTES = 1 << 20
TEMPLATES = {
    "accent": "Accent identification",
    "two-groups": "Two groups",
    "rating": "Rating",
    "same-different": "Same or different",
}

_TEMPLATE_FOLDER = Path(__file__).parent / "templates"
_TASK_TEXTS = ("title", "prompt", "consent", "instructions", "debrief")
_PATTERN_MESSAGES = {
    "key": "Use only letters, digits and underscores, starting with a letter, and at most 40",
    "code": "Use only letters, digits, hyphens and underscores, and at most 40",
}
QUESTION_LISTS = {
    "questionnaire": "Questions about the listener",
    "clip_questions": "Questions about each clip",
}


class DesignError(FormFieldError):
    """What is wrong with each setting, by its dotted name. Questions are counted from 1."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__("\n".join(f"{name}: {problem}" for name, problem in problems.items()))
        self.problems = problems
        self.for_pages = "\n".join(f"{title_of(name)}: {text}" for name, text in problems.items())


def message_for_pages(error: IsoglossError) -> str:
    return error.for_pages if isinstance(error, DesignError) else str(error)


def template_design(name: str) -> Design:
    return build_design({"template": name})


def demo_design() -> Design:
    return read_design(_TEMPLATE_FOLDER / "demo.toml")


def build_design(settings: Mapping[str, Any]) -> Design:
    """Validate the settings. With a `template`, any that are left out come from the template."""
    try:
        return _worded_for_its_task(Design.model_validate(_with_template(settings)))
    except ValidationError as error:
        problems = {_dotted_name(problem): _message(problem) for problem in error.errors()}
        raise DesignError(problems) from None


def parse_design(data: bytes, name: str) -> Design:
    if len(data) > MAX_BYTES:
        raise IsoglossError(f"{name} is larger than the limit of 1 MB for a study file.")
    text = decode_unicode(data, name)
    try:
        return build_design(parse_toml(text))
    except IsoglossError as error:
        raise IsoglossError(f"{name} cannot be used:\n{error}") from None


def read_design(path: Path) -> Design:
    with path.open("rb") as file:
        return parse_design(file.read(MAX_BYTES + 1), path.name)


def design_text(design: Design) -> str:
    """The design as a study file. Every setting that has a value is written."""
    settings = design.model_dump(exclude_none=True)
    for name in QUESTION_LISTS:
        settings[name] = [q.model_dump(exclude_defaults=True) for q in getattr(design, name)]
    tables = design.conditions.items()
    settings["conditions"] = {
        name: table.model_dump(exclude_defaults=True) for name, table in tables
    }
    return tomli_w.dumps(settings, multiline_strings=True)


def wording_text(say: Wording) -> str:
    """Every message, as a table that a study file can hold. A plural has its commonest form."""
    note = "# Model-translated: have a fluent speaker check it.\n" if say.model_translated else ""
    return note + tomli_w.dumps({"wording": say.messages()}, multiline_strings=True)


def _with_template(settings: Mapping[str, Any]) -> dict[str, Any]:
    changes = dict(settings)
    merged = _template_settings(changes.pop("template")) if "template" in changes else {}
    for name, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = merged[name] | value if both_tables else value
    return merged


def _worded_for_its_task(design: Design) -> Design:
    """Replace any text that is still that of a template for another task."""
    own = [template for template in _templates() if template.task == design.task]
    changes: dict[str, Any] = {}
    for name in _TASK_TEXTS:
        text = getattr(design, name)
        if {t.task == design.task for t in _templates() if getattr(t, name) == text} == {False}:
            changes[name] = getattr(own[0], name)
    if "prompt" in changes and not (design.rating.min_name or design.rating.max_name):
        ends = own[0].rating.model_dump(include={"min_name", "max_name"})
        changes["rating"] = design.rating.model_copy(update=ends)
    return design.model_copy(update=changes)


@cache
def _templates() -> list[Design]:
    return [Design.model_validate(_template_settings(name)) for name in TEMPLATES]


def _template_settings(name: object) -> dict[str, Any]:
    key = one_line(str(name)).lower()
    if key not in TEMPLATES:
        raise DesignError({"template": f"Use one of {', '.join(TEMPLATES)}, not {name!r}"})
    text = (_TEMPLATE_FOLDER / f"{key}.toml").read_text(encoding="utf-8")
    english = re.sub(
        r'"@([a-z_]+)"', lambda key: json.dumps(Wording()(TEMPLATE_PREFIX + key[1])), text
    )
    return _with_template(parse_toml(english))


def _dotted_name(problem: ErrorDetails) -> str:
    return ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])


def _message(problem: ErrorDetails) -> str:
    if problem["type"] == "extra_forbidden":
        return "There is no such setting" + _suggestion(problem["loc"])
    if problem["type"] == "string_pattern_mismatch":
        return _PATTERN_MESSAGES["key" if problem["loc"][-1] == "key" else "code"]
    return describe_field_error(problem)


def _suggestion(location: tuple[int | str, ...]) -> str:
    """A hint for an unknown setting: the table that it belongs in, or a similar name."""
    sections: dict[str, type[BaseModel]] = {"": Design}
    for name, field in Design.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and BaseModel in kind.__mro__:
                sections[name] = kind
    sections["conditions"] = ConditionSettings
    key, here = str(location[-1]).lower(), sections[str(location[0]) if len(location) > 1 else ""]
    for name, section in sections.items():
        if section is not here and key in section.model_fields and key not in here.model_fields:
            table = f"{name}.NAME" if section is ConditionSettings else name
            return f" here; it belongs {f'under [{table}]' if name else 'above the first table'}"
    meant = closest_name(key, [*here.model_fields, "template"])
    return f"; did you mean {meant}?" if meant else ""


def title_of(name: str) -> str:
    """`Clips for each listener` for `clips.per_listener`. Questions are counted from 1."""
    first, _, rest = name.partition(".")
    if first == "names" and rest:
        return f"Name of the label “{rest}”"
    if first == "conditions" and rest:
        condition, _, setting = rest.partition(".")
        return ", ".join(
            filter(None, [f"Condition “{condition}”", _title(ConditionSettings, setting)])
        )
    if first == "wording" and rest:
        return f"Wording of {rest}"
    if first in QUESTION_LISTS:
        number, _, setting = rest.partition(".")
        parts = [QUESTION_LISTS[first]]
        if number:
            parts.append(f"number {number}")
        if setting:
            parts.append(_title(Question, setting.partition(".")[0]))
        return ", ".join(parts)
    if rest and first in Design.model_fields:
        return _title(Design.model_fields[first].annotation, rest.partition(".")[0])
    return _title(Design, first) or "The design"


def _title(section: object, name: str) -> str:
    field = getattr(section, "model_fields", {}).get(name)
    return (field and field.title) or name.replace("_", " ").capitalize()
