"""Reads a study and one of its listeners in a single query, which every page begins with.

Listeners' pages use plain rows and statements that are built once, since making ORM objects and
statements would take most of their time.
"""

import re
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, Row, bindparam, func, select
from sqlalchemy.orm import aliased

from app.corpora.orm import StoredCorpus
from app.platform.refusals import NotFoundError
from app.studies.design.schema import Design
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.orm import Status, Study, listening_path, stored_design

ID = re.compile(r"[A-Za-z0-9_-]{1,64}")

ListenerRow: TypeAlias = Row[Any]
"""The columns of `Listener` that pages use, and `block`, that of their next trial or None."""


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


_OTHER = aliased(Listener)
_ID_BY_KEY = [  # Unlike an OR, each of these is sure to use its index.
    select(_OTHER.id).where(_OTHER.study_id == Study.id, column == bindparam("key")).limit(1)
    for column in (_OTHER.key_digest, _OTHER.resume_digest)
]
_NEXT_BLOCK = (
    select(Trial.block)
    .outerjoin(Answer)
    .where(Trial.listener_id == Listener.id, Answer.trial_id.is_(None))
    .order_by(Trial.id)
    .limit(1)
)
_STUDY_AND_LISTENER = (
    select(*(getattr(Study, name).label(f"study_{name}") for name in StudyRow._fields[:-1]))
    .add_columns(StoredCorpus.synthetic, Listener.id, Listener.key_digest, Listener.pseudonym)
    .add_columns(Listener.status, Listener.about, Listener.headphones, Listener.condition)
    .add_columns(Listener.consented_at, Listener.dealt_at, _NEXT_BLOCK.label("block"))
    .join_from(Study, StoredCorpus)
    .outerjoin(
        Listener,
        (Listener.id == func.coalesce(*(x.correlate(Study).scalar_subquery() for x in _ID_BY_KEY)))
        & (Listener.preview == bindparam("preview")),
    )
    .where(Study.link == bindparam("link"))
)


def look_up(
    connection: Connection, link: str, key_digest: str, preview: bool
) -> tuple[StudyRow, ListenerRow | None]:
    parameters = {"link": link, "key": key_digest, "preview": preview}
    if row := ID.fullmatch(link) and connection.execute(_STUDY_AND_LISTENER, parameters).first():
        return StudyRow(*row[: len(StudyRow._fields)]), row if row.id else None
    raise NotFoundError("There is no study at this address. Check that the link is complete.")
