"""What a listener is told of the clips: how many there are, and at the end how they did."""

from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.comparison.scores import machine_answers
from app.corpora.orm import StoredRecording
from app.listening.orm import Answer, Listener, Trial
from app.studies.orm import Clip, Study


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
    test = select(func.count(Clip.id)).where(Clip.study_id == study.id, Clip.role != "practice")
    return db.scalars(test).one()


def results_of(db: Session, study: Study, listener: Listener) -> list[Result]:
    machine = machine_answers(db, study)
    query = (
        select(Trial.number, StoredRecording.label, Answer.answer, Clip.id)
        .join_from(Trial, Answer)
        .join(Clip, Clip.id == Trial.clip_id)
        .join(StoredRecording)
        .where(Trial.listener_id == listener.id, Trial.block == "test")
        .order_by(Trial.id)
    )
    return [
        Result(number, label, answer, machine.get(clip_id))
        for number, label, answer, clip_id in db.execute(query)
        if answer is not None
    ]
