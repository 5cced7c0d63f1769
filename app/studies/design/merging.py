"""A three-way merge of an edited design with one that was saved while it was being edited."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from app.studies.design.editor import DesignValues, controls
from app.studies.design.questions import Question
from app.studies.design.schema import Design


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
        value, other, original = (
            typed.get(name),
            stored.get(name),
            original_digests.get(name, _digest(None)),
        )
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
