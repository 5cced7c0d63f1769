"""Merging a design from the editor with whatever was saved since the editor was opened."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from app.studies.design.editor import Draft, controls
from app.studies.design.questions import Question
from app.studies.design.schema import Design


def digests(design: Design) -> dict[str, str]:
    """One for each setting, by its dotted name. The editor carries those that it began with."""
    return {name: _digest(value) for name, value in _settings(design).items()}


def merge(began: Mapping[str, str], mine: Design, saved: Design) -> tuple[Draft, dict[str, str]]:
    """Each setting as whoever changed it left it. A list of questions is one setting.

    Where both changed a setting, and differently, the draft has mine. The second result has the
    saved value of each such setting, as text.
    """
    typed, stored = _settings(mine), _settings(saved)
    draft: Draft = {"names": {}}
    conflicts = {}
    for name in typed | stored:
        value, other, original = typed.get(name), stored.get(name), began.get(name, _digest(None))
        if _digest(value) == original:
            value = other
        elif other != value and _digest(other) != original:
            conflicts[name] = _text(other)
        section, _, key = name.partition(".")
        if not key:
            draft[name] = value
        elif section != "names" or value:
            draft.setdefault(section, {})[key] = value
    return draft, conflicts


def _settings(design: Design) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, value in design.model_dump().items():
        if isinstance(value, dict):
            settings |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            settings[name] = value
    return settings


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "\n\n".join(map(_question_text, value)) or "No questions"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, float):
        return f"{value:.12g}"
    return "Empty" if value in (None, "") else str(value)


def _question_text(question: Mapping[str, Any]) -> str:
    given = [control for control in controls(Question, question) if control.value != ""]
    return "\n".join(f"{control.title}: {_text(control.value)}" for control in given)
