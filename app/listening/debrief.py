"""What a listener is shown at the end: their answers beside the right ones and the machine's."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.orm import ClipScore, StoredClip, Study, scorings_of


class DebriefRow(NamedTuple):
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


def debrief_rows(db: Session, study: Study, listener: Listener) -> list[DebriefRow]:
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
        DebriefRow(number, label, answer, machine.get(clip_id))
        for number, label, answer, clip_id in db.execute(query)
        if answer is not None
    ]


def machine_answers(db: Session, study: Study) -> dict[int, str]:
    """The best system's answer for each clip, once scored. Outside systems are never used."""
    for scoring in scorings_of(db, study):
        if scoring.about:
            best = ClipScore.probabilities[scoring.about["best"]]
            rows = db.execute(select(ClipScore.clip_id, best).filter_by(scoring_id=scoring.id))
            return {
                clip: max(probabilities, key=probabilities.get)
                for clip, probabilities in rows
                if probabilities
            }
    return {}
