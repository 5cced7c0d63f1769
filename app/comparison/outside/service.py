"""Adding, listing and removing a study's outside systems, and reading their scores back."""

from collections.abc import Collection, Mapping
from datetime import datetime

from pydantic import Field
from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from app.comparison.orm import OutsideScore, OutsideSystem
from app.platform.database import commit_erasure, lock
from app.platform.refusals import ConflictError, NotFoundError
from app.platform.web.api import Reply
from app.studies.clips import clips_of
from app.studies.orm import Study, scorings_of
from engine.comparison.evidence import Evidence, Score, SystemScores
from engine.core.names import name_key

MAX_SYSTEMS = 20
"""For one study. Listeners' answers wait while the scores are stored."""


class OutsideSystemReply(Reply):
    id: int = Field(examples=[1])
    name: str = Field(examples=["ecapa"])
    clips: int = Field(examples=[120])
    """How many of the study's test clips it scored."""
    pretrained: bool
    text: bool
    created_at: datetime


class AddedSystemsReply(Reply):
    systems: list[OutsideSystemReply]
    notes: list[str]
    """What was assumed in reading the table, and what was left out or missing."""


def add_systems(db: Session, study: Study, evidence: Evidence) -> AddedSystemsReply:
    """Store every system of a table that `read_outside_scores` has read, or else none."""
    lock(db, study)
    _require_free_names(db, study, evidence.systems)
    clip_ids = {clip.recording.name: clip.id for clip in clips_of(db, study, practice=False)}
    if not evidence.clips.keys() <= clip_ids.keys():
        raise ConflictError("A speaker was erased while the table was being read. Try again.")
    notes = list(evidence.notes)
    for name, system in evidence.systems.items():
        marks = {"pretrained": system.pretrained, "text": system.text}
        db.add(stored := OutsideSystem(study_id=study.id, name=name, **marks))
        db.flush()
        rows = [
            {
                "clip_id": clip_ids[recording],
                "answer": score.answer,
                "probabilities": score.probabilities
                and dict(zip(evidence.labels, score.probabilities, strict=True)),
            }
            for recording, score in system.scores.items()
        ]
        db.connection().execute(insert(OutsideScore).values(system_id=stored.id), rows)
        if len(rows) < len(clip_ids):
            notes.append(
                f"{name} scored {len(rows):,} of {len(clip_ids):,} test clips, and is compared "
                "with listeners on those alone."
            )
    db.commit()
    added = [system for system in list_systems(db, study) if system.name in evidence.systems]
    return AddedSystemsReply(systems=added, notes=notes)


def _require_free_names(db: Session, study: Study, names: Collection[str]) -> None:
    added = [name_key(system.name) for system in list_systems(db, study)]
    scorings = [scoring.about for scoring in scorings_of(db, study) if scoring.about]
    ours = {name_key(name) for about in scorings for name in about["systems"]}
    for name in names:
        if name_key(name) in ours:
            raise ConflictError(
                f"“{name}” is the name of one of the experiment's systems. Give yours another "
                "name in the table's system column. Nothing was added."
            )
        if name_key(name) in added:
            raise ConflictError(
                f"The study already has an outside system “{name}”. Remove it first, or give the "
                "new one another name. Nothing was added."
            )
    if len(added) + len(names) > MAX_SYSTEMS:
        raise ConflictError(f"A study can have at most {MAX_SYSTEMS} outside systems.")


def list_systems(db: Session, study: Study) -> list[OutsideSystemReply]:
    clips = select(func.count()).where(OutsideScore.system_id == OutsideSystem.id)
    query = select(*OutsideSystem.__table__.columns, clips.scalar_subquery().label("clips"))
    rows = db.execute(query.where(OutsideSystem.study_id == study.id).order_by(OutsideSystem.id))
    return [OutsideSystemReply.model_validate(row) for row in rows]


def remove_system(db: Session, study: Study, system_id: int) -> None:
    if system_id not in {system.id for system in list_systems(db, study)}:
        raise NotFoundError(f"The study has no outside system {system_id}.")
    db.execute(delete(OutsideSystem).filter_by(id=system_id))
    commit_erasure(db)


def outside_scores(
    db: Session, study: Study, names: Mapping[int, str], taken: Collection[str]
) -> dict[str, SystemScores]:
    """The outside systems that scored any clip. `names` has each clip's recording name.

    If a later experiment has `taken` a system's name, the outside one is called outside-NAME.
    """
    systems: dict[str, SystemScores] = {}
    query = select(OutsideSystem).filter_by(study_id=study.id).order_by(OutsideSystem.id)
    for system in db.scalars(query).all():
        rows = db.execute(select(*OutsideScore.__table__.columns).filter_by(system_id=system.id))
        scores = {
            names[row.clip_id]: Score(
                row.answer, row.probabilities and [row.probabilities[key] for key in study.labels]
            )
            for row in rows
            if row.clip_id in names
        }
        name = system.name
        while name_key(name) in map(name_key, [*taken, *systems]):
            name = f"outside-{name}"
        if scores:
            systems[name] = SystemScores(scores, system.pretrained, system.text, outside=True)
    return systems
