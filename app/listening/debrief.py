"""What a listener is told of the clips: how many there are, and at the end how they did."""

from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.orm import ClipScore, StoredClip, Study, scorings_of


class Result(NamedTuple):
    number: int
    label: str
    answer: str
    machine: str | None

    @property
    def right(self) -> bool:
        return self.answer == self.label

    @property
    def machine_right(self) -> bool:
        return self.machine == self.label


def count_test_clips(db: Session, study: Study) -> int:
    test = select(func.count(StoredClip.id)).where(
        StoredClip.study_id == study.id, StoredClip.role != "practice"
    )
    return db.scalars(test).one()


def results_of(db: Session, study: Study, listener: Listener) -> list[Result]:
    machine = machine_answers(db, study)
    query = (
        select(Trial.number, StoredRecording.label, Answer.answer, StoredClip.id)
        .join_from(Trial, Answer)
        .join(StoredClip, StoredClip.id == Trial.clip_id)
        .join(StoredRecording)
        .where(Trial.listener_id == listener.id, Trial.block == "test")
        .order_by(Trial.id)
    )
    return [
        Result(number, label, answer, machine.get(clip_id))
        for number, label, answer, clip_id in db.execute(query)
        if answer is not None
    ]


def machine_answers(db: Session, study: Study) -> dict[int, str]:
    """By clip, the answer of the system that the models answer with. Empty until there are any."""
    for scoring in scorings_of(db, study):
        if scoring.about:
            best = ClipScore.probabilities[scoring.about["best"]]
            rows = db.execute(select(ClipScore.clip_id, best).filter_by(scoring_id=scoring.id))
            return {clip: max(shares, key=shares.get) for clip, shares in rows if shares}
    return {}
