"""Converts a design to the editor's form and back, and merges it with one saved meanwhile.

The form's inputs come from the design's schema.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from app.studies.design.fields import DesignSection
from app.studies.design.files import QUESTION_LISTS
from app.studies.design.questions import Question
from app.studies.design.schema import Design

DesignValues = dict[str, Any]
"""Settings as they were typed, which may not yet be a valid design."""


@dataclass(frozen=True)
class FormControl:
    name: str
    title: str
    hint: str | None
    kind: Literal["line", "prose", "lines", "number", "tick", "choice"]
    options: tuple[str, ...]
    value: Any


def controls(
    section: type[DesignSection], values: Mapping[str, Any], prefix: str = ""
) -> list[FormControl]:
    """A form control for each of the section's settings that holds a plain value."""
    return [
        FormControl(
            name=prefix + name,
            title=field.title,
            hint=field.description,
            kind=_control_kind(field),
            options=get_args(field.annotation) if _control_kind(field) == "choice" else (),
            value=_display_value(values.get(name, None if field.is_required() else field.default)),
        )
        for name, field in section.model_fields.items()
        if field.title and name != "names"
    ]


def _control_kind(field: FieldInfo) -> Any:
    if field.annotation is str:
        longest = max(getattr(limit, "max_length", 0) for limit in field.metadata)
        return "prose" if longest > 1000 else "line"
    if field.annotation is bool:
        return "tick"
    kinds: dict[Any, str] = {Literal: "choice", list: "lines"}
    return kinds.get(get_origin(field.annotation), "number")


def _display_value(value: Any) -> Any:
    if isinstance(value, list):
        return "\n".join(value)
    if isinstance(value, float):
        return f"{value:.12g}"
    return "" if value is None else value


def sections() -> dict[str, type[DesignSection]]:
    defaults = {name: field.default for name, field in Design.model_fields.items()}
    return {
        name: type(value) for name, value in defaults.items() if isinstance(value, DesignSection)
    }


def read_form(form: Mapping[str, Sequence[str]], labels: Sequence[str]) -> DesignValues:
    typed = {name: values[-1] for name, values in form.items()}
    draft = _read_section(Design, typed, "")
    names = {label: typed.get(f"name-of.{index}", "").strip() for index, label in enumerate(labels)}
    draft["names"] = {label: name for label, name in names.items() if name}
    for name, section in sections().items():
        draft[name] = _read_section(section, typed, f"{name}.")
    for name in QUESTION_LISTS:
        questions: list[DesignValues] = draft.setdefault(name, [])
        while f"{(prefix := f'{name}.{len(questions) + 1}.')}text" in typed:
            questions.append(_read_section(Question, typed, prefix))
    return draft


def _read_section(
    section: type[DesignSection], typed: Mapping[str, str], prefix: str
) -> DesignValues:
    """A number that is left empty takes its default."""
    values: DesignValues = {}
    for control in controls(section, {}):
        text = typed.get(prefix + control.name, "")
        if control.kind == "tick":
            values[control.name] = bool(text)
        elif control.kind == "lines":
            values[control.name] = [line for line in text.splitlines() if line.strip()]
        elif text.strip() or control.kind in ("line", "prose"):
            values[control.name] = text
    return values


def rearrange(draft: DesignValues, action: str) -> str:
    """Apply `add LIST 0`, `remove LIST N` or `raise LIST N`, and return the part to focus."""
    verb, name, number = [*action.split(" "), "", ""][:3]
    questions = draft[name] if name in QUESTION_LISTS else []
    position = {str(index + 1): index for index in range(len(questions))}.get(number)
    if verb == "add":
        questions.append({"kind": "choice"})
        return f"{name}.{len(questions)}"
    if verb == "remove" and position is not None:
        del questions[position]
    elif verb == "raise" and position:
        questions.insert(position - 1, questions.pop(position))
        return f"{name}.{position}"
    return name


def digests(design: Design) -> dict[str, str]:
    """A hash of each setting, by its dotted name. The editor's form carries the original ones."""
    return {name: _digest(value) for name, value in _flatten(design).items()}


def merge(
    original_digests: Mapping[str, str], edited: Design, saved: Design
) -> tuple[DesignValues, dict[str, str]]:
    """Take each setting from whichever side changed it. A list of questions is one setting.

    Where both sides changed a setting differently, the edited value is taken. The second result
    gives the saved value of each such conflict, as text.
    """
    typed, stored = _flatten(edited), _flatten(saved)
    draft: DesignValues = {"names": {}}
    conflicts = {}
    for name in typed | stored:
        value, other = typed.get(name), stored.get(name)
        original = original_digests.get(name, _digest(None))
        if _digest(value) == original:
            value = other
        elif other != value and _digest(other) != original:
            conflicts[name] = _describe(other)
        section, _, key = name.partition(".")
        if not key:
            draft[name] = value
        elif section != "names" or value:
            draft.setdefault(section, {})[key] = value
    return draft, conflicts


def _flatten(design: Design) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, value in design.model_dump().items():
        if isinstance(value, dict):
            settings |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            settings[name] = value
    return settings


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _describe(value: Any) -> str:
    if isinstance(value, list):
        return "\n\n".join(map(_describe_question, value)) or "No questions"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, float):
        return f"{value:.12g}"
    return "Empty" if value in (None, "") else str(value)


def _describe_question(question: Mapping[str, Any]) -> str:
    given = [control for control in controls(Question, question) if control.value != ""]
    return "\n".join(f"{control.title}: {_describe(control.value)}" for control in given)
