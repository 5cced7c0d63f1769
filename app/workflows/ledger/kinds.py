"""What the ledger records, and how it recognises a row in another copy of the database.

A row's number will not do, since after a restore it can be given to another row. A fingerprint is
a hash of values that no other row, in this or any other installation, will ever have.
"""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, select, true

from app.accounts.orm import Pass, Researcher, Token
from app.comparison.orm import OutsideSystem, StoredComparison
from app.corpora.orm import StoredCorpus, StoredRecording, Upload
from app.experiments.models.orm import StoredModel
from app.experiments.orm import Experiment
from app.platform.database import Numbered
from app.studies.listeners.orm import Invitation, Listener
from app.studies.orm import Study


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    """It is stored in ledgers, so it never changes. Nor do the columns."""
    table: type[Numbered]
    columns: tuple[str, ...] = ("created_at",)
    ended_by: Literal["delete", "update", "call"] = "delete"
    """The session notices a delete or an update. A call is to `recording.record`."""
    standing: ColumnElement[bool] = field(default_factory=true)
    """Which rows have something that can end."""

    def fingerprints(self, connection: Connection, *chosen: Any) -> dict[str, int]:
        """Of the chosen rows, each with its row's number."""
        columns = [getattr(self.table, name) for name in ("id", *self.columns)]
        rows = connection.execute(select(*columns).where(self.standing, *chosen))
        return {_hash(self.name, *row): row.id for row in rows}


def _hash(*values: object) -> str:
    return hashlib.sha256("\n".join(map(str, values)).encode()).hexdigest()[:32]


LISTENER = Kind("listener", Listener, ("pseudonym", "consented_at"), "call", ~Listener.preview)
SPEAKER = Kind("speaker", StoredRecording, ("file",), "call")
"""Known by their first recording, whose file has a random name."""
PROLIFIC_IDS = Kind("Prolific ids", Study, ("secret",), "call")
CORPUS = Kind("corpus", StoredCorpus)
UPLOAD = Kind("upload", Upload)
STUDY = Kind("study", Study)
EXPERIMENT = Kind("experiment", Experiment)
MODEL = Kind("model", StoredModel)
COMPARISON = Kind("comparison", StoredComparison)
OUTSIDE_SYSTEM = Kind("outside system", OutsideSystem)
INVITATION = Kind("invitation", Invitation, ("code",), "update", ~Invitation.cancelled)
COLLEAGUE = Kind("colleague", Researcher)
TOKEN = Kind("token", Token, ("digest",))
SIGN_IN = Kind("sign-in", Pass, ("digest",))
PASSWORD = Kind(
    "password", Researcher, ("password_hash",), "update", Researcher.password_hash.is_not(None)
)

DATA = (
    LISTENER,
    SPEAKER,
    PROLIFIC_IDS,
    CORPUS,
    UPLOAD,
    STUDY,
    EXPERIMENT,
    MODEL,
    COMPARISON,
    OUTSIDE_SYSTEM,
)
ACCESS = (INVITATION, COLLEAGUE, TOKEN, SIGN_IN, PASSWORD)
KINDS = {kind.name: kind for kind in DATA + ACCESS}
