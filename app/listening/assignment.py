"""Assigns a listener a condition and clips, so that clips and labels are judged equally often."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment
from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.listening.checks import BEEP_COUNTS
from app.platform.database import lock, now
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.listeners.service import counts_for_balance
from app.studies.orm import StoredClip, Study

_WRONG_LABEL_COST = 1e9


class AssignableClip(NamedTuple):
    id: int
    speaker: str
    label: str


def assign_clips(db: Session, study: Study, listener: Listener, wants_all: bool) -> None:
    """The study is locked, so listeners who start together are assigned in turn."""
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


def choose_clips(
    core: Sequence[AssignableClip],
    pool: Sequence[AssignableClip],
    counts: Mapping[int, int],
    size: int,
    rng: np.random.Generator,
) -> list[AssignableClip]:
    """The core clips plus the pool's least assigned, even over labels, with no speaker twice.

    `counts` gives, for each clip, the listeners who have judged it or have it reserved. Each slot
    in the set is first given a label. Slots are then matched to speakers at least total cost (a
    linear assignment), since a speaker may have several recordings, even of different labels.
    """
    candidates = _cheapest_clips(pool, counts, rng)
    speakers = sorted({clip.speaker for clip in pool})
    slots = _slot_labels(core, pool, counts, min(size - len(core), len(speakers)), rng)
    if not slots:
        return list(core)
    # Where a label's speakers are all needed by other labels, another label fills its slot.
    fallback = {speaker: min(candidates[speaker].values()) for speaker in speakers}
    choices = {
        label: [
            candidates[speaker].get(label) or (_WRONG_LABEL_COST, fallback[speaker][1])
            for speaker in speakers
        ]
        for label in set(slots)
    }
    costs = {label: [cost for cost, _ in choice] for label, choice in choices.items()}
    rows, columns = linear_sum_assignment([costs[label] for label in slots])
    chosen = [choices[slots[row]][column][1] for row, column in zip(rows, columns, strict=True)]
    return [*core, *chosen]


def _cheapest_clips(
    pool: Sequence[AssignableClip], counts: Mapping[int, int], rng: np.random.Generator
) -> dict[str, dict[str, tuple[float, AssignableClip]]]:
    """For each speaker and label, the clip of lowest cost, with that cost.

    The cost grows with how much more often the clip has been assigned than its label's least
    assigned clip. Ties go to speakers with more such clips, since a listener can take only one.
    """
    lowest: dict[str, int] = {}
    for clip in pool:
        lowest[clip.label] = min(counts.get(clip.id, 0), lowest.get(clip.label, 1 << 62))
    excess = [counts.get(clip.id, 0) - lowest[clip.label] for clip in pool]
    unused = Counter(clip.speaker for clip, extra in zip(pool, excess, strict=True) if not extra)
    candidates: dict[str, dict[str, tuple[float, AssignableClip]]] = defaultdict(dict)
    for clip, extra, jitter in zip(pool, excess, rng.random(len(pool)).tolist(), strict=True):
        candidate = extra * extra * len(pool) - unused[clip.speaker] + jitter / 2, clip
        by_label = candidates[clip.speaker]
        by_label[clip.label] = min(candidate, by_label.get(clip.label, candidate))
    return candidates


def _slot_labels(
    core: Sequence[AssignableClip],
    pool: Sequence[AssignableClip],
    counts: Mapping[int, int],
    size: int,
    rng: np.random.Generator,
) -> list[str]:
    """A label for each slot: even within the set, with any extra for the least assigned labels."""
    speakers_left = Counter(label for label, _ in {(clip.label, clip.speaker) for clip in pool})
    times_assigned: Counter[str] = Counter()
    for clip in (*core, *pool):
        times_assigned[clip.label] += counts.get(clip.id, 0)
    in_set = Counter(clip.label for clip in core)
    labels = sorted(speakers_left)
    rng.shuffle(labels)
    slots = []
    for _ in range(size):
        available = [name for name in labels if speakers_left[name]]
        label = min(available, key=lambda name: (in_set[name], times_assigned[name]))
        slots.append(label)
        in_set[label] += 1
        speakers_left[label] -= 1
    return slots
