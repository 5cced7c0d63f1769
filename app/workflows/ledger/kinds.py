"""The kinds of ledger entry, and how each recognises its row in another copy of the database.

A row's id is not enough, since after a restore it can be given to a different row. An entry holds a
fingerprint instead: a hash of values that no other row in any installation will ever have.
"""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, select, true

from app.accounts.orm import Researcher, SignIn, Token
from app.comparison.orm import OutsideSystem, StoredComparison
from app.corpora.orm import StoredCorpus, StoredRecording, Upload
from app.experiments.orm import Experiment, StoredModel
from app.platform.database import Numbered
from app.studies.listeners.orm import Invitation, Listener
from app.studies.orm import Study


@dataclass(frozen=True, eq=False)
class EntryKind:
    name: str
    """Stored in ledgers, so it must never change. Nor must `columns`."""
    table: type[Numbered]
    columns: tuple[str, ...] = ("created_at",)
    ended_by: Literal["delete", "update", "call"] = "delete"
    """Deletes and updates are recorded automatically. "call" needs a call to `entries.record`."""
    applies_to: ColumnElement[bool] = field(default_factory=true)
    """Selects the rows that have something to erase or revoke."""

    def fingerprints(self, connection: Connection, *conditions: Any) -> dict[str, int]:
        """Map the fingerprint of each row that meets the conditions to that row's id."""
        columns = [getattr(self.table, name) for name in ("id", *self.columns)]
        rows = connection.execute(select(*columns).where(self.applies_to, *conditions))
        return {_hash(self.name, *row): row.id for row in rows}


def _hash(*values: object) -> str:
    return hashlib.sha256("\n".join(map(str, values)).encode()).hexdigest()[:32]


LISTENER = EntryKind("listener", Listener, ("pseudonym", "consented_at"), "call", ~Listener.preview)
SPEAKER = EntryKind("speaker", StoredRecording, ("file",), "call")
"""A speaker is identified by their first recording, whose file has a random name."""
PROLIFIC_IDS = EntryKind("Prolific ids", Study, ("secret",), "call")
CORPUS = EntryKind("corpus", StoredCorpus)
UPLOAD = EntryKind("upload", Upload)
STUDY = EntryKind("study", Study)
EXPERIMENT = EntryKind("experiment", Experiment)
MODEL = EntryKind("model", StoredModel)
COMPARISON = EntryKind("comparison", StoredComparison)
OUTSIDE_SYSTEM = EntryKind("outside system", OutsideSystem)
INVITATION = EntryKind("invitation", Invitation, ("code",), "update", ~Invitation.cancelled)
COLLEAGUE = EntryKind("colleague", Researcher)
TOKEN = EntryKind("token", Token, ("digest",))
SIGN_IN = EntryKind("sign-in", SignIn, ("digest",))
PASSWORD = EntryKind(
    "password", Researcher, ("password_hash",), "update", Researcher.password_hash.is_not(None)
)

_PEOPLE = (LISTENER, SPEAKER, PROLIFIC_IDS)
DATA = (*_PEOPLE, CORPUS, UPLOAD, STUDY, EXPERIMENT, MODEL, COMPARISON, OUTSIDE_SYSTEM)
ACCESS = (INVITATION, COLLEAGUE, TOKEN, SIGN_IN, PASSWORD)
KINDS = {kind.name: kind for kind in DATA + ACCESS}
