"""Converts a design to the editor's form and back, and merges it with one saved meanwhile.

The form's inputs come from the design's schema.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from app.studies.design.fields import DesignSection, one_line
from app.studies.design.files import QUESTION_LISTS
from app.studies.design.questions import Question
from app.studies.design.schema import Design
from app.studies.design.wording import LANGUAGES, Wording
from engine.conditions.condition import SERIES_AXES
from engine.conditions.settings import ConditionSettings

DesignValues = dict[str, Any]
"""Settings as they were typed, which may not yet be a valid design."""

PRESETS: dict[str, tuple[str, DesignValues]] = {
    "clear": ("Clear", {}),
    "melody": ("Low-pass", {"high_hz": 400}),
    "telephone": ("Telephone", {"telephone": True}),
    "noise": ("Noise", {"snr_db": [0, 6, 12]}),
    "monotone": ("Flat pitch", {"pitch": "flat"}),
    "vocoder": ("Vocoder", {"vocoder_bands": [2, 4, 8]}),
    "backwards": ("Reversed", {"reverse": True}),
    "short": ("Shorter", {"seconds": 1}),
}
"""The conditions that a button adds: each one's name, the button's text, and its settings."""

_KEYED_BY_USER = ("names", "conditions", "wording")


@dataclass(frozen=True)
class FormControl:
    name: str
    title: str
    hint: str | None
    kind: Literal["line", "prose", "lines", "pairs", "number", "values", "tick", "choice"]
    options: Mapping[str, str]
    """The text of each value."""
    value: Any


def controls(
    section: type[BaseModel], values: Mapping[str, Any], prefix: str = ""
) -> list[FormControl]:
    """A form control for each of the section's settings that holds a plain value."""
    found = []
    for name, field in section.model_fields.items():
        if field.title and name != "names":
            kind = _control_kind(section, name, field)
            value = _display_value(values.get(name, None if field.is_required() else field.default))
            options = _options(name, field, value) if kind == "choice" else {}
            found.append(
                FormControl(prefix + name, field.title, field.description, kind, options, value)
            )
    return found


def _control_kind(section: type[BaseModel], name: str, field: FieldInfo) -> Any:
    if name == "language":
        return "choice"
    if section is ConditionSettings and name in SERIES_AXES:
        return "values"
    if field.annotation is str:
        longest = max(getattr(limit, "max_length", 0) for limit in field.metadata)
        return "prose" if longest > 1000 else "line"
    if field.annotation is bool:
        return "tick"
    kinds: dict[Any, str] = {Literal: "choice", list: "lines", dict: "pairs"}
    return kinds.get(get_origin(field.annotation), "number")


def _options(name: str, field: FieldInfo, value: str) -> dict[str, str]:
    if name != "language":
        return {option: option.capitalize() for option in get_args(field.annotation)}
    names = {code: Wording(code).language_name for code in LANGUAGES}
    return names | {value: names.get(value, value)}


def _display_value(value: Any) -> Any:
    if isinstance(value, dict):
        lists = ((k, x if isinstance(x, list) else [x]) for k, x in value.items() if x is not None)
        return "\n".join(f"{key} = {x}".replace("\n", "\\n") for key, each in lists for x in each)
    if isinstance(value, list):
        is_text = all(isinstance(item, str) for item in value)
        return ("\n" if is_text else ", ").join(str(_display_value(item)) for item in value)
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
    conditions: DesignValues = draft.setdefault("conditions", {})
    while f"{(prefix := f'conditions.{len(conditions) + 1}.')}name" in typed:
        settings = _read_section(ConditionSettings, typed, prefix)
        _add_condition(conditions, one_line(typed[prefix + "name"]) or "condition", settings)
    return draft


def _add_condition(conditions: DesignValues, name: str, settings: DesignValues) -> None:
    """A name that is taken gets a number, so that nothing typed is lost."""
    names = (name if number == 1 else f"{name} {number}" for number in count(1))
    conditions[next(name for name in names if name not in conditions)] = dict(settings)


def _read_section(section: type[BaseModel], typed: Mapping[str, str], prefix: str) -> DesignValues:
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
    """Apply `add LIST 0`, `remove LIST N` or `raise LIST N`, and return the part to focus.

    A condition is added by `add conditions PRESET`.
    """
    verb, name, which = [*action.split(" "), "", ""][:3]
    if name == "conditions" and verb == "add" and which in PRESETS:
        for preset in dict.fromkeys([which] if draft[name] else ["clear", which]):
            _add_condition(draft[name], preset, PRESETS[preset][1])
        return f"{name}.{len(draft[name])}"
    if name == "conditions":
        focus = _rearrange_list(items := list(draft[name].items()), verb, name, which)
        draft[name] = dict(items)
        return focus
    questions = draft[name] if name in QUESTION_LISTS else []
    if verb == "add":
        questions.append({"kind": "choice"})
        return f"{name}.{len(questions)}"
    return _rearrange_list(questions, verb, name, which)


def _rearrange_list(items: list[Any], verb: str, name: str, number: str) -> str:
    position = {str(index + 1): index for index in range(len(items))}.get(number)
    if verb == "remove" and position is not None:
        del items[position]
    elif verb == "raise" and position:
        items.insert(position - 1, items.pop(position))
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
    draft: DesignValues = {name: {} for name in _KEYED_BY_USER}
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
        elif section not in _KEYED_BY_USER or value:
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
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return "\n\n".join(map(_describe_question, value)) or "None"
    if isinstance(value, dict | list):
        return str(_display_value(value)) or "None"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, float):
        return f"{value:.12g}"
    return "Empty" if value in (None, "") else str(value)


def _describe_question(question: Mapping[str, Any]) -> str:
    given = [control for control in controls(Question, question) if control.value != ""]
    return "\n".join(f"{control.title}: {_describe(control.value)}" for control in given)
