"""Reads a study and one of its listeners in a single query, which every page begins with.

Listeners' pages use plain rows and statements that are built once, since making ORM objects and
statements would take most of their time.
"""

import re
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, Row, bindparam, func, select

from app.corpora.orm import StoredCorpus
from app.platform.refusals import NotFoundError
from app.studies.design.schema import Design
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.orm import Status, Study, listening_path, stored_design

ID = re.compile(r"[A-Za-z0-9_-]{1,64}")

ListenerRow: TypeAlias = Row[Any]
"""What pages need to know of a listener. `block` is that of their next trial, or None."""


class StudyRow(NamedTuple):
    """The columns of `Study` that listeners' pages use."""

    id: int
    link: str
    design_json: str
    labels: list[str]
    status: Status
    secret: str
    set_size: int
    closed_at: datetime | None
    synthetic: bool

    @property
    def design(self) -> Design:
        return stored_design(self.design_json)

    @property
    def path(self) -> str:
        return listening_path(self.link)


# Tables, not their classes, whose columns are slower to look up in SQLAlchemy's cache.
_STUDY, _CORPUS, _LISTENER, _TRIAL, _ANSWER = (
    table.__table__ for table in (Study, StoredCorpus, Listener, Trial, Answer)
)
_OTHER = _LISTENER.alias()
_ID_BY_KEY = [  # Unlike an OR, each of these is sure to use its index.
    select(_OTHER.c.id)
    .where(_OTHER.c.study_id == _STUDY.c.id, column == bindparam("key"))
    .limit(1)
    .correlate(_STUDY)
    .scalar_subquery()
    for column in _OTHER.c["key_digest", "resume_digest"]
]
_NEXT_BLOCK = (
    select(_TRIAL.c.block)
    .outerjoin(_ANSWER)
    .where(_TRIAL.c.listener_id == _LISTENER.c.id, _ANSWER.c.trial_id.is_(None))
    .order_by(_TRIAL.c.id)
    .limit(1)
)
_HAS_KEY = _LISTENER.c.id == func.coalesce(*_ID_BY_KEY)
_STUDY_AND_LISTENER = (
    select(*(_STUDY.c[name].label(f"study_{name}") for name in StudyRow._fields[:-1]))
    .add_columns(_CORPUS.c.synthetic, _NEXT_BLOCK.label("block"))
    .add_columns(*_LISTENER.c["id", "key_digest", "pseudonym", "status", "headphones", "condition"])
    .add_columns(_LISTENER.c.consented_at.is_not(None).label("consented"))
    .add_columns(_LISTENER.c.about.is_not(None).label("sent_questionnaire"))
    .add_columns(_LISTENER.c.dealt_at.is_not(None).label("assigned"))
    .join_from(_STUDY, _CORPUS)
    .outerjoin(_LISTENER, _HAS_KEY & (_LISTENER.c.preview == bindparam("preview")))
    .where(_STUDY.c.link == bindparam("link"))
)


def look_up(
    connection: Connection, link: str, key_digest: str, preview: bool
) -> tuple[StudyRow, ListenerRow | None]:
    parameters = {"link": link, "key": key_digest, "preview": preview}
    if row := ID.fullmatch(link) and connection.execute(_STUDY_AND_LISTENER, parameters).first():
        return StudyRow(*row[: len(StudyRow._fields)]), row if row.id else None
    raise NotFoundError("There is no study at this address. Check that the link is complete.")
