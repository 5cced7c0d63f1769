"""A study's limit on places, and each unfinished listener's reservation of one."""

from sqlalchemy import Connection, bindparam, func, select, update

from app.platform.database import now
from app.studies.design.schema import Design
from app.studies.listeners.orm import ErasedListener, Listener, holds_place, idle_since
from app.studies.orm import LOCK_STUDY

_UNFINISHED = (
    (Listener.id == bindparam("listener")) & (Listener.status == "active") & ~Listener.preview
)
_RENEW = update(Listener).where(_UNFINISHED)
_RENEW_IF_RECENT = _RENEW.where(Listener.seen_at >= bindparam("since"))
_SEEN_BEFORE = select(Listener.id).where(_UNFINISHED, Listener.seen_at < bindparam("since"))


def lock_study(connection: Connection, study_id: int) -> None:
    """Hold off admissions until the transaction ends."""
    connection.execute(LOCK_STUDY, {"study": study_id})


def is_full(connection: Connection, study_id: int, design: Design) -> bool:
    """A listener who finished and was then erased is still paid, so their place stays taken."""
    if (cap := design.recruitment.cap) is None:
        return False
    present = select(func.count(Listener.id)).where(holds_place(study_id, design))
    erased = select(func.count(ErasedListener.id)).filter_by(study_id=study_id, status="complete")
    return sum(connection.scalars(query).one() for query in (present, erased)) >= cap


def keep_place(connection: Connection, study_id: int, listener_id: int, design: Design) -> bool:
    """Renew an unfinished listener's reservation, unless it has expired and the study is full.

    The caller commits. If the reservation is more than half over, a newcomer might be given the
    place meanwhile, so the study is then locked, as it is to admit one.
    """
    if design.recruitment.cap is None:
        return True
    expired = idle_since(design)
    renewal = {"listener": listener_id, "seen_at": now()}
    halfway = expired + (now() - expired) / 2
    if connection.execute(_RENEW_IF_RECENT, renewal | {"since": halfway}).rowcount:
        return True
    lock_study(connection, study_id)
    idle = connection.scalar(_SEEN_BEFORE, {"listener": listener_id, "since": idle_since(design)})
    if idle and is_full(connection, study_id, design):
        return False
    connection.execute(_RENEW, renewal)
    return True
