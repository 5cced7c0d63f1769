"""Assigns a listener a group and trials, so that clips and conditions are judged equally often."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from operator import add
from typing import Any

import numpy as np
from numpy.random import Generator
from sqlalchemy import Connection, ScalarSelect, bindparam, insert, select

from app.corpora.orm import StoredRecording
from app.listening.checks import BEEP_COUNTS
from app.listening.counterbalancing import block_orders, spread_conditions
from app.platform.database import now
from app.studies.design.schema import Design
from app.studies.listeners.orm import FLAGGED, UPDATE_LISTENER, Listener, Trial
from app.studies.listeners.tally import Group, Played, Tally
from app.studies.orm import StoredClip, Study, stored_design
from app.studies.plan import repeats
from app.studies.tasks.dealing import Candidate
from app.studies.tasks.protocol import Dealt, Item
from app.studies.tasks.registry import TASKS

_IS_PLAYED = (
    (StoredClip.study_id == bindparam("study"))
    & (StoredClip.condition == bindparam("condition"))
    & (StoredClip.role != "babble")
)


def _clip_of(recording: str) -> ScalarSelect[int]:
    query = select(StoredClip.id).where(_IS_PLAYED, StoredClip.recording_id == bindparam(recording))
    return query.scalar_subquery()


_UNASSIGNED_LISTENER = (
    select(Listener.preview, FLAGGED.label("flagged"), Study.design_json, Study.set_size)
    .join(Study)
    .where(Listener.id == bindparam("listener"), Listener.dealt_at.is_(None))
    .with_for_update(key_share=True, of=Listener)
)
_RECORDINGS = (
    select(StoredClip.role, StoredRecording.id, StoredRecording.speaker, StoredRecording.label)
    .join_from(StoredClip, StoredRecording)
    .where(_IS_PLAYED)
)
_INSERT_TRIALS = insert(Trial).values(clip_id=_clip_of("first"), second_clip_id=_clip_of("second"))


def assign_clips(connection: Connection, study_id: int, listener_id: int, wants_all: bool) -> None:
    """The study is locked until the caller commits, so listeners who start together take turns."""
    tally = Tally(connection, study_id)
    if not (
        listener := connection.execute(_UNASSIGNED_LISTENER, {"listener": listener_id}).first()
    ):
        return
    design, rng = stored_design(listener.design_json), np.random.default_rng()
    offer, task = design.clips.all_clips, TASKS[design.task]
    takes_all = offer == "everyone" or (offer == "offered" and wants_all)
    tally.bring_up_to_date(design)
    dealt, groups = tally.taken()
    practice, arm = _choose_group(design, groups, listener.preview, rng)
    by_role = _recordings_by_role(connection, study_id, design)
    core, pool, spare = (by_role[role] for role in ("core", "pool", "spare"))
    if takes_all:
        items = task.deal_all([*core, *pool, *spare], rng)
    else:
        so_far = reduce(add, (dealt[name] for name in _conditions_for(design, arm)))
        items = task.deal(core, pool, so_far, listener.set_size // repeats(design), rng)
    test = _in_order(_under_conditions(items, design, arm, dealt, rng), design, arm, rng)
    trials = list(_block_trials("test", test, design.quality.attention_checks, rng))
    if practice == "practice":
        examples = _under_conditions(
            task.deal_all(by_role["practice"], rng), design, arm, None, rng
        )
        trials = [*_block_trials("practice", _shuffled(examples, rng), 0, rng), *trials]
    if trials:
        owners = {"study": study_id, "listener_id": listener_id}
        connection.execute(_INSERT_TRIALS, [trial | owners for trial in trials])
    values: dict[str, Any] = {"condition": practice, "arm": arm, "takes_all": takes_all}
    values["dealt_at"] = values["seen_at"] = now()
    if not listener.preview:
        values |= tally.add((practice, arm), test, flagged=listener.flagged)
    connection.execute(UPDATE_LISTENER, {"listener": listener_id, **values})
    tally.save()


def _recordings_by_role(
    connection: Connection, study_id: int, design: Design
) -> dict[str, list[Candidate]]:
    """Each has a clip under every condition, so those of the first condition name them all."""
    by_role: dict[str, list[Candidate]] = defaultdict(list)
    rows = connection.execute(_RECORDINGS, {"study": study_id, "condition": design.levels[0].name})
    for role, recording_id, speaker, label in rows.all():
        by_role[role].append(Candidate(recording_id, speaker, label))
    return by_role


def _conditions_for(design: Design, arm: int | None) -> list[str]:
    """The names of the conditions that a listener in this arm hears."""
    names = [level.name for level in design.levels]
    return [names[arm or 0]] if design.presentation.conditions == "between" else names


def _arms(design: Design) -> Sequence[int | None]:
    count, presentation = len(design.levels), design.presentation
    if presentation.order == "blocks":
        return range(len(block_orders(count)))
    return range(count) if presentation.conditions == "between" else [None]


def _choose_group(design: Design, taken: Counter[Group], preview: bool, rng: Generator) -> Group:
    """The combination of practice and arm that has the fewest listeners."""
    kinds = ["practice", "no-practice"]
    if not design.practice.per_label:
        kinds = [""]
    elif design.practice.given_to == "everyone" or preview:
        kinds = ["practice"]
    if len(groups := list(product(kinds, _arms(design)))) == 1:
        return groups[0]
    by_kind, by_arm = Counter[str](), Counter[int | None]()
    for (kind, arm), count in taken.items():
        by_kind[kind] += count
        by_arm[arm] += count
    return min(groups, key=lambda g: (taken[g], by_arm[g[1]], by_kind[g[0]], rng.random()))


def _under_conditions(
    items: Sequence[Item],
    design: Design,
    arm: int | None,
    dealt: Mapping[str, Dealt] | None,
    rng: Generator,
) -> list[Played]:
    """`dealt` is None for practice, which has no balance to keep, and repeats no speaker."""
    names = _conditions_for(design, arm)
    if len(names) == 1 or not items or (dealt is not None and design.presentation.repeat_speakers):
        return list(product(items, names))
    so_far = [Dealt() if dealt is None else dealt[name] for name in names]
    totals = np.array([each.labels.total() for each in so_far], float)
    heard = [[sum(each.recordings[r.id] for r in item) for each in so_far] for item in items]
    task = TASKS[design.task]
    kinds = [task.right_answer([r.label for r in item]) or item[0].label for item in items]
    strict = task.kinds_of_trial > 1
    chosen = spread_conditions(kinds, np.array(heard, float), totals, rng, strict=strict)
    return [(item, names[index]) for item, index in zip(items, chosen, strict=True)]


def _shuffled(played: Sequence[Played], rng: Generator) -> list[Played]:
    return [played[index] for index in rng.permutation(len(played)).tolist()]


def _in_order(
    played: Sequence[Played], design: Design, arm: int | None, rng: Generator
) -> list[Played]:
    if design.presentation.order == "mixed":
        return _shuffled(played, rng)
    order = [design.levels[index].name for index in block_orders(len(design.levels))[arm or 0]]
    return sorted(_shuffled(played, rng), key=lambda trial: order.index(trial[1]))


def _block_trials(
    block: str, played: Sequence[Played], checks: int, rng: Generator
) -> Iterator[dict[str, Any]]:
    """The values for `_INSERT_TRIALS`, with attention checks spread evenly between the clips."""
    gaps = max(len(played) - 1, 0)
    after = ((np.arange(checks) + rng.random(checks)) * gaps // max(checks, 1)).tolist()
    row = {"block": block, "first": None, "second": None, "condition": "", "target": None}
    for position, (item, condition) in enumerate(played):
        sounds = dict(zip(("first", "second"), (recording.id for recording in item), strict=False))
        yield row | sounds | {"kind": "clip", "number": position + 1, "condition": condition}
        for number in (n + 1 for n in range(checks) if after[n] == position):
            beeps = int(rng.choice(BEEP_COUNTS))
            yield row | {"kind": "attention", "number": number, "target": beeps}
