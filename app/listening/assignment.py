"""Assigns a listener a group and trials, so that clips and conditions are judged equally often."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator
from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.listening.checks import BEEP_COUNTS
from app.listening.counterbalancing import block_orders, spread_conditions
from app.platform.database import lock, now
from app.studies.design.schema import Design
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.listeners.service import counts_for_balance
from app.studies.orm import StoredClip, Study
from app.studies.plan import repeats
from app.studies.tasks.dealing import Candidate
from app.studies.tasks.protocol import Item
from app.studies.tasks.registry import TASKS

_Played = tuple[Item, int]
"""An item, and the index of the condition under which it is played."""


class _Clips:
    """A study's clips, by recording and condition."""

    def __init__(self, db: Session, study: Study) -> None:
        self.conditions = {level.name: index for index, level in enumerate(study.design.levels)}
        self.by_role: dict[str, list[Candidate]] = defaultdict(list)
        self.ids: dict[tuple[Candidate, int], int] = {}
        self.sources: dict[int, tuple[Candidate, int]] = {}
        columns = StoredRecording.id, StoredRecording.speaker, StoredRecording.label
        query = select(StoredClip.role, StoredClip.id, StoredClip.condition, *columns)
        query = query.join(StoredClip.recording).where(StoredClip.role != "babble")
        for role, clip_id, name, recording_id, speaker, label in db.execute(
            query.where(StoredClip.study_id == study.id)
        ):
            source = Candidate(recording_id, speaker, label), self.conditions[name]
            self.ids[source], self.sources[clip_id] = clip_id, source
            if source[1] == 0:
                self.by_role[role].append(source[0])


def assign_clips(db: Session, study: Study, listener: Listener, wants_all: bool) -> None:
    """The study is locked, so listeners who start together are assigned in turn."""
    clips = _Clips(db, study)
    lock(db, study)
    lock(db, listener)
    if listener.dealt_at is None:
        design, rng = study.design, np.random.default_rng()
        offer, task = design.clips.all_clips, TASKS[design.task]
        listener.takes_all = offer == "everyone" or (offer == "offered" and wants_all)
        listener.condition, listener.arm = _choose_group(db, study, listener, rng)
        core, pool, spare = (clips.by_role[role] for role in ("core", "pool", "spare"))
        played = _times_played(db, study, clips)
        if design.presentation.conditions == "between":
            played = Counter({key: n for key, n in played.items() if key[1] == (listener.arm or 0)})
        if listener.takes_all:
            items = task.deal_all([*core, *pool, *spare], rng)
        else:
            dealt: Counter[Item] = Counter()
            for (item, _), count in played.items():
                dealt[item] += count
            items = task.deal(core, pool, dealt, study.set_size // repeats(design), rng)
        test = _in_order(
            _under_conditions(items, design, listener, played, rng), design, listener, rng
        )
        practice = clips.by_role["practice"] if listener.condition == "practice" else []
        examples = _under_conditions(task.deal_all(practice, rng), design, listener, None, rng)
        trials = [
            *_block_trials("practice", _shuffled(examples, rng), clips, 0, rng),
            *_block_trials("test", test, clips, design.quality.attention_checks, rng),
        ]
        if trials:
            db.connection().execute(insert(Trial).values(listener_id=listener.id), trials)
        listener.dealt_at = listener.seen_at = now()
    db.commit()


def _times_played(db: Session, study: Study, clips: _Clips) -> Counter[_Played]:
    """How many listeners have each test item. One who could not hear it does not count."""
    unheard = Answer.trial_id.is_not(None) & Answer.answer.is_(None)
    query = (
        select(func.count(), Trial.clip_id, Trial.second_clip_id)
        .join(Listener)
        .outerjoin(Answer)
        .where(counts_for_balance(db, study), ~unheard, Trial.block == "test", Trial.kind == "clip")
        .group_by(Trial.clip_id, Trial.second_clip_id)
    )
    played: Counter[_Played] = Counter()
    for count, *ids in db.execute(query):
        if sources := [clips.sources[i] for i in ids if i in clips.sources]:
            played[tuple(recording for recording, _ in sources), sources[0][1]] += count
    return played


def _arms(design: Design) -> Sequence[int | None]:
    count, presentation = len(design.levels), design.presentation
    if presentation.order == "blocks":
        return range(len(block_orders(count)))
    return range(count) if presentation.conditions == "between" else [None]


def _choose_group(
    db: Session, study: Study, listener: Listener, rng: Generator
) -> tuple[str, int | None]:
    """Whether they practise, and their arm: the combination with the fewest listeners."""
    practice, kinds = study.design.practice, ["practice", "no-practice"]
    if not practice.per_label:
        kinds = [""]
    elif practice.given_to == "everyone" or listener.preview:
        kinds = ["practice"]
    if len(groups := list(product(kinds, _arms(study.design)))) == 1:
        return groups[0]
    query = select(Listener.condition, Listener.arm).where(Listener.dealt_at.is_not(None))
    taken = db.execute(query.where(counts_for_balance(db, study))).all()
    both, by_kind = Counter(map(tuple, taken)), Counter(kind for kind, _ in taken)
    by_arm = Counter(arm for _, arm in taken)
    return min(groups, key=lambda g: (both[g], by_arm[g[1]], by_kind[g[0]], rng.random()))


def _under_conditions(
    items: Sequence[Item],
    design: Design,
    listener: Listener,
    played: Counter[_Played] | None,
    rng: Generator,
) -> list[_Played]:
    """`played` is None for practice, which has no balance to keep, and repeats no speaker."""
    count = len(design.levels)
    if count == 1 or not items or design.presentation.conditions == "between":
        return [(item, listener.arm or 0) for item in items]
    if played is not None and design.presentation.repeat_speakers:
        return list(product(items, range(count)))
    heard: dict[Candidate, Any] = defaultdict(lambda: np.zeros(count))
    totals = np.zeros(count)
    for (item, condition), times in (played or {}).items():
        totals[condition] += times
        for recording in item:
            heard[recording][condition] += times
    task = TASKS[design.task]
    kinds = [task.right_answer([r.label for r in item]) or item[0].label for item in items]
    by_item = np.array([sum(heard[recording] for recording in item) for item in items])
    conditions = spread_conditions(kinds, by_item, totals, rng, strict=task.kinds_of_trial > 1)
    return list(zip(items, conditions, strict=True))


def _shuffled(played: Sequence[_Played], rng: Generator) -> list[_Played]:
    return [played[index] for index in rng.permutation(len(played))]


def _in_order(
    played: Sequence[_Played], design: Design, listener: Listener, rng: Generator
) -> list[_Played]:
    if design.presentation.order == "mixed":
        return _shuffled(played, rng)
    order = block_orders(len(design.levels))[listener.arm or 0]
    return sorted(_shuffled(played, rng), key=lambda trial: order.index(trial[1]))


def _block_trials(
    block: str, played: Sequence[_Played], clips: _Clips, checks: int, rng: Generator
) -> Iterator[dict[str, Any]]:
    """The trials' rows, with attention checks spread evenly between them."""
    gaps = max(len(played) - 1, 0)
    after = ((np.arange(checks) + rng.random(checks)) * gaps // max(checks, 1)).tolist()
    row = {"block": block, "clip_id": None, "second_clip_id": None, "target": None}
    for position, (item, condition) in enumerate(played):
        ids = (clips.ids[recording, condition] for recording in item)
        sounds = dict(zip(("clip_id", "second_clip_id"), ids, strict=False))
        yield row | sounds | {"kind": "clip", "number": position + 1}
        for number in (n + 1 for n in range(checks) if after[n] == position):
            beeps = int(rng.choice(BEEP_COUNTS))
            yield row | {"kind": "attention", "number": number, "target": beeps}
