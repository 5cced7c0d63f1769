"""Prolific's addresses and ids, and the action to give each completion code there."""

import re
from collections.abc import Mapping
from typing import NamedTuple

PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
SUBMISSIONS_URL = "https://app.prolific.com/submissions"
COMPLETION_URL = f"{SUBMISSIONS_URL}/complete?cc="

_ID_LENGTH = 24
_REAL_ID = re.compile(f"[0-9a-f]{{{_ID_LENGTH}}}")


class CodeSetting(NamedTuple):
    meaning: str
    action: str
    """The action to choose on Prolific, which eventually pays any submission left in review."""
    reason: str


CODE_SETTINGS = {
    "complete": CodeSetting(
        "Finished",
        "Manually review",
        "Then approve the list on this page, since a code can be passed on.",
    ),
    "screened_out": CodeSetting(
        "No sound or no headphones",
        "Screened out",
        "Prolific pays your fixed screening reward, and recruits someone else. "
        "If your workspace lacks this action, request a return.",
    ),
    "no_consent": CodeSetting(
        "Did not consent", "Request a return", "Nothing is paid, and the place is offered again."
    ),
    "withdrawn": CodeSetting(
        "Withdrew before the end",
        "Request a return",
        "The place is offered again. Pay for their time with a bonus, if you promised to.",
    ),
}


def is_preview(query: Mapping[str, str]) -> bool:
    """Prolific's Preview sends real participant and study ids, with a short made-up session id."""
    account, study, submission = (query.get(name, "") for name in PARAMETERS)
    real = _REAL_ID.fullmatch(account) and _REAL_ID.fullmatch(study)
    return bool(real) and 0 < len(submission) < _ID_LENGTH
