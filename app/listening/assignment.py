"""Assigns a listener their condition and clips. The study is locked, so listeners take turns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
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
    by_role: dict[str, list[AssignableClip]] = defaultdict(list)
    columns = StoredClip.role, StoredClip.id, StoredRecording.speaker, StoredRecording.label
    query = select(*columns).join(StoredClip).where(StoredClip.study_id == study.id)
    for role, clip_id, speaker, label in db.execute(query):
        by_role[role].append(AssignableClip(clip_id, speaker, label))

    lock(db, study)
    lock(db, listener)
    if listener.dealt_at is None:
        design, rng = study.design, np.random.default_rng()
        offer = design.clips.all_clips
        listener.takes_all = offer == "everyone" or (offer == "offered" and wants_all)
        listener.condition = _choose_condition(db, study, listener, rng)
        if listener.takes_all:
            test = by_role["core"] + by_role["pool"] + by_role["spare"]
        else:
            counts = _assignment_counts(db, study)
            test = choose_clips(by_role["core"], by_role["pool"], counts, study.set_size, rng)
        practice = by_role["practice"] if listener.condition == "practice" else []
        trials = [
            *_block_trials("practice", practice, 0, rng),
            *_block_trials("test", test, design.quality.attention_checks, rng),
        ]
        if trials:
            db.connection().execute(insert(Trial).values(listener_id=listener.id), trials)
        listener.dealt_at = listener.seen_at = now()
    db.commit()


def _assignment_counts(db: Session, study: Study) -> dict[int, int]:
    """How many listeners have each clip. One who could not hear it does not count."""
    unheard = Answer.trial_id.is_not(None) & Answer.answer.is_(None)
    query = (
        select(Trial.clip_id, func.count())
        .join(Listener)
        .outerjoin(Answer)
        .where(counts_for_balance(db, study), ~unheard)
        .group_by(Trial.clip_id)
    )
    return {clip_id: count for clip_id, count in db.execute(query) if clip_id is not None}


def _choose_condition(db: Session, study: Study, listener: Listener, rng: Generator) -> str:
    """The condition with fewer listeners, or a random one in a tie."""
    practice = study.design.practice
    if not practice.per_label:
        return ""
    if practice.given_to == "everyone" or listener.preview:
        return "practice"
    query = select(Listener.condition, func.count()).group_by(Listener.condition)
    sizes = dict(db.execute(query.where(counts_for_balance(db, study))).all())
    return min(("practice", "no-practice"), key=lambda name: (sizes.get(name, 0), rng.random()))


def _block_trials(
    block: str, clips: Sequence[AssignableClip], checks: int, rng: Generator
) -> Iterator[dict[str, Any]]:
    """The clips in random order, with attention checks spread evenly between them."""
    gaps = max(len(clips) - 1, 0)
    after = ((np.arange(checks) + rng.random(checks)) * gaps // max(checks, 1)).tolist()
    for position, index in enumerate(rng.permutation(len(clips))):
        clip = {"kind": "clip", "number": position + 1, "clip_id": clips[index].id, "target": None}
        yield {"block": block} | clip
        for number in (n + 1 for n in range(checks) if after[n] == position):
            beeps = int(rng.choice(BEEP_COUNTS))
            check = {"kind": "attention", "number": number, "clip_id": None, "target": beeps}
            yield {"block": block} | check
