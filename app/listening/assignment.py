"""Giving a listener their condition and clips. One listener of a study is dealt at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.listening.balancing import AssignableClip, choose_clips
from app.listening.checks import BEEP_COUNTS
from app.platform.database import lock, now
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.listeners.service import counts_for_balance
from app.studies.orm import StoredClip, Study


def assign_clips(db: Session, study: Study, listener: Listener, wants_all: bool) -> None:
    cards: dict[str, list[AssignableClip]] = defaultdict(list)
    columns = StoredClip.role, StoredClip.id, StoredRecording.speaker, StoredRecording.label
    clips = select(*columns).join(StoredClip).where(StoredClip.study_id == study.id)
    for role, clip_id, speaker, label in db.execute(clips):
        cards[role].append(AssignableClip(clip_id, speaker, label))

    lock(db, study)
    lock(db, listener)
    if listener.dealt_at is None:
        design, random = study.design, np.random.default_rng()
        offer = design.clips.all_clips
        listener.takes_all = offer == "everyone" or (offer == "offered" and wants_all)
        listener.condition = _condition(db, study, listener, random)
        if listener.takes_all:
            test = cards["core"] + cards["pool"] + cards["spare"]
        else:
            test = choose_clips(
                cards["core"], cards["pool"], _loads(db, study), study.set_size, random
            )
        practice = cards["practice"] if listener.condition == "practice" else []
        trials = [
            *_block("practice", practice, 0, random),
            *_block("test", test, design.quality.attention_checks, random),
        ]
        if trials:
            db.connection().execute(insert(Trial).values(listener_id=listener.id), trials)
        listener.dealt_at = listener.seen_at = now()
    db.commit()


def _loads(db: Session, study: Study) -> dict[int, int]:
    """A clip that its listener could not hear has not been judged, so it is dealt again."""
    unheard = Answer.trial_id.is_not(None) & Answer.answer.is_(None)
    query = (
        select(Trial.clip_id, func.count())
        .join(Listener)
        .outerjoin(Answer)
        .where(counts_for_balance(db, study), ~unheard)
        .group_by(Trial.clip_id)
    )
    return {clip_id: count for clip_id, count in db.execute(query) if clip_id is not None}


def _condition(db: Session, study: Study, listener: Listener, random: np.random.Generator) -> str:
    """The smaller group, or either at random when they are level."""
    practice = study.design.practice
    if not practice.per_label:
        return ""
    if practice.given_to == "everyone" or listener.preview:
        return "practice"
    query = select(Listener.condition, func.count()).group_by(Listener.condition)
    sizes = dict(db.execute(query.where(counts_for_balance(db, study))).all())
    return min(("practice", "no-practice"), key=lambda c: (sizes.get(c, 0), random.random()))


def _block(
    block: str, cards: Sequence[AssignableClip], checks: int, random: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """The clips in a random order, with a check in each equal stretch, and a clip to end on."""
    gaps = max(len(cards) - 1, 0)
    after = ((np.arange(checks) + random.random(checks)) * gaps // max(checks, 1)).tolist()
    for place, index in enumerate(random.permutation(len(cards))):
        clip = {"kind": "clip", "number": place + 1, "clip_id": cards[index].id, "target": None}
        yield {"block": block} | clip
        for number in (n + 1 for n in range(checks) if after[n] == place):
            beeps = int(random.choice(BEEP_COUNTS))
            check = {"kind": "attention", "number": number, "clip_id": None, "target": beeps}
            yield {"block": block} | check
