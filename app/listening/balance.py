"""Whose clips and condition count as taken, when the next listener is dealt theirs."""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from app.listening.orm import Listener, holds_a_place
from app.studies.orm import Study

_FLAGGED = Listener.broke_a_rule | (Listener.excluded_because != "")


def counts_for_balance(db: Session, study: Study) -> ColumnElement[bool]:
    """Those who hold a place, less the flagged, whom an analysis leaves out.

    Rules that flag most listeners are likely to be set aside, and then everyone is analysed.
    """
    placed = holds_a_place(study.id, study.design)
    ended = select(func.count(), func.count().filter(_FLAGGED)).select_from(Listener)
    finished, flagged = db.execute(ended.where(placed, Listener.status == "complete")).one()
    return placed if 2 * flagged > finished else placed & ~_FLAGGED
