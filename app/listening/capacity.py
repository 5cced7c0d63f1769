"""The cap on how many listeners can finish. An idle listener's place may go to someone else."""

from sqlalchemy import Connection, func, select, update

from app.platform.database import now
from app.studies.design.schema import Design
from app.studies.listeners.orm import ErasedListener, Listener, holds_place, idle_since
from app.studies.orm import Study


def is_full(connection: Connection, study_id: int, design: Design) -> bool:
    """One who finished and was then erased is still paid, so their place stays taken."""
    if (cap := design.recruitment.cap) is None:
        return False
    present = select(func.count(Listener.id)).where(holds_place(study_id, design))
    erased = select(func.count(ErasedListener.id)).filter_by(study_id=study_id, status="complete")
    return sum(connection.scalars(query).one() for query in (present, erased)) >= cap


def keep_place(connection: Connection, study_id: int, listener_id: int, design: Design) -> bool:
    """Renew an unfinished listener's reservation, unless it has expired and the study is full.

    The caller commits. Until then the study is locked, as it is to admit a newcomer.
    """
    if design.recruitment.cap is None:
        return True
    connection.execute(update(Study).filter_by(id=study_id).values(id=Study.id))
    unfinished = (Listener.id == listener_id) & (Listener.status == "active") & ~Listener.preview
    idle = select(Listener.id).where(unfinished, Listener.seen_at < idle_since(design))
    if connection.scalar(idle) and is_full(connection, study_id, design):
        return False
    connection.execute(update(Listener).where(unfinished).values(seen_at=now()))
    return True
