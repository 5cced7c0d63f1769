"""A study's running count of the recordings and groups that its listeners have been given.

With it, assigning a newcomer takes the same time however many came before. Each listener's row
holds their share of the tally, and says when to count them again. Those who are due are counted
again before each assignment, so the tally is then what a count of everyone's trials would give.
The tally and the shares are written only while the study is locked.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from sqlalchemy import Connection, Row, bindparam, select, union_all, update

from app.corpora.orm import StoredRecording
from app.studies.design.schema import Design
from app.studies.listeners.orm import (
    FLAGGED,
    UPDATE_LISTENER,
    Answer,
    Listener,
    Recount,
    Trial,
    idle_since,
)
from app.studies.listeners.service import flagged_count_for_balance
from app.studies.orm import LOCK_STUDY, StoredClip, Study
from app.studies.tasks.dealing import Candidate
from app.studies.tasks.protocol import Dealt, Item

Played: TypeAlias = tuple[Item, str]
"""An item, and the name of the condition under which it is played."""
Group: TypeAlias = tuple[str, int | None]
"""Whether a listener practises, and their arm."""
_Counts: TypeAlias = Counter[tuple[Any, ...]]
"""A key is whether the listeners are flagged, the kind of thing counted, and which one it is."""

_IDS = select(Listener.id).filter_by(study_id=bindparam("study")).correlate(None)
_DUE_IDS = union_all(  # Each part reads one range of an index.
    _IDS.where(Listener.recount == "due"),
    _IDS.where(Listener.recount == "when_idle", Listener.seen_at < bindparam("idle")),
    _IDS.where(Listener.recount == "when_back", Listener.seen_at >= bindparam("idle")),
)
_DUE_LISTENERS = (
    select(Listener.id, Listener.status, Listener.preview, Listener.dealt_at, Listener.tallied)
    .add_columns(Listener.condition, Listener.arm, FLAGGED.label("flagged"))
    .add_columns((Listener.seen_at < bindparam("idle")).label("idle"))
    .where(Listener.id.in_(_DUE_IDS))
    .limit(1000)  # A statement can have only so many parameters.
    # Waiting for one whose answer is being stored could deadlock. They are counted next time.
    .with_for_update(key_share=True, skip_locked=True)
)
_HEARD_CLIPS = (
    select(Trial.listener_id, Trial.id, StoredClip.condition)
    .add_columns(StoredRecording.id, StoredRecording.speaker, StoredRecording.label)
    .join_from(Trial, StoredClip, StoredClip.id.in_([Trial.clip_id, Trial.second_clip_id]))
    .join(StoredRecording, StoredRecording.id == StoredClip.recording_id)
    .outerjoin(Answer, Answer.trial_id == Trial.id)
    .where(Trial.listener_id.in_(bindparam("listeners", expanding=True)), Trial.block == "test")
    .where(Answer.trial_id.is_(None) | Answer.answer.is_not(None))
)
"""Some listeners' test clips, except those that they could not hear."""
_UPDATE_STUDY = update(Study).where(Study.id == bindparam("study"))
_LOCK_AND_READ = LOCK_STUDY.returning(Study.tally)


class Tally:
    def __init__(self, connection: Connection, study_id: int) -> None:
        """This locks the study until the caller commits. Call `save` before that."""
        self._connection, self._study_id = connection, study_id
        self._counts = _from_json(connection.scalar(_LOCK_AND_READ, {"study": study_id}))

    def bring_up_to_date(self, design: Design) -> None:
        """Count again everyone who has finished, left, come back, been flagged or missed a clip."""
        parameters = {"study": self._study_id, "idle": idle_since(design)}
        while listeners := self._connection.execute(_DUE_LISTENERS, parameters).all():
            ids = {"listeners": [listener.id for listener in listeners]}
            played = _by_listener(self._connection.execute(_HEARD_CLIPS, ids))
            changes = [self._recount(listener, played[listener.id]) for listener in listeners]
            self._connection.execute(UPDATE_LISTENER, changes)

    def taken(self) -> tuple[dict[str, Dealt], Counter[Group]]:
        """What the listeners who count for balance have: items by condition, and groups."""
        unflagged, flagged = self._counts[False, "finished"], self._counts[True, "finished"]
        everyone = flagged_count_for_balance(unflagged + flagged, flagged)
        dealt: dict[str, Dealt] = defaultdict(Dealt)
        groups: Counter[Group] = Counter()
        for key, count in self._counts.items():
            if everyone or not key[0]:
                if key[1] == "recording":
                    dealt[key[2]].recordings[key[3]] += count
                elif key[1] == "labels":
                    dealt[key[2]].labels[key[3:]] += count
                elif key[1] == "group":
                    groups[key[2], key[3]] += count
        return dealt, groups

    def add(self, group: Group, played: Iterable[Played], *, flagged: bool) -> dict[str, Any]:
        """Count a listener who is being assigned. Returns the values to store in their row."""
        self._counts.update(share := _share(group, played, flagged, finished=False))
        return {"tallied": _to_json(share), "recount": "when_idle"}

    def remove(self, listener_id: int) -> None:
        """Take away the share of a listener who is being erased."""
        share = self._connection.scalar(select(Listener.tallied).filter_by(id=listener_id))
        self._counts.subtract(_from_json(share))

    def save(self) -> None:
        values = {"study": self._study_id, "tally": _to_json(self._counts)}
        self._connection.execute(_UPDATE_STUDY, values)

    def _recount(self, listener: Row[Any], played: Sequence[Played]) -> dict[str, Any]:
        """Replace a listener's share. Returns the values to store in their row."""
        share: _Counts = Counter()
        recount: Recount | None = None
        if listener.dealt_at and not listener.preview:
            if listener.status == "active":
                recount = "when_back" if listener.idle else "when_idle"
            if (finished := listener.status == "complete") or recount == "when_idle":
                group = listener.condition, listener.arm
                share = _share(group, played, listener.flagged, finished=finished)
        self._counts.subtract(_from_json(listener.tallied))
        self._counts.update(share)
        return {"listener": listener.id, "tallied": _to_json(share), "recount": recount}


def mark_for_recount(connection: Connection, study_id: int) -> None:
    """Call this after clips are erased, so that the next assignment counts everyone again.

    Waiting for a listener whose answer is being stored could deadlock. Such a listener is left
    out, and is counted again when they finish or leave.
    """
    assigned = _IDS.where(Listener.dealt_at.is_not(None))
    free = assigned.with_for_update(key_share=True, skip_locked=True)
    marking = update(Listener).where(Listener.id.in_(free)).values(recount="due")
    connection.execute(marking, {"study": study_id})


def _share(group: Group, played: Iterable[Played], flagged: bool, *, finished: bool) -> _Counts:
    keys: list[tuple[Any, ...]] = [(flagged, "group", *group)]
    if finished:
        keys.append((flagged, "finished"))
    for item, condition in played:
        keys.append((flagged, "labels", condition, *sorted(x.label for x in item)))
        keys += [(flagged, "recording", condition, recording.id) for recording in item]
    return Counter(keys)


def _by_listener(clips: Iterable[Sequence[Any]]) -> dict[int, list[Played]]:
    items: dict[tuple[int, int, str], Item] = defaultdict(tuple)
    for listener_id, trial_id, condition, *recording in clips:
        items[listener_id, trial_id, condition] += (Candidate(*recording),)
    played: dict[int, list[Played]] = defaultdict(list)
    for (listener_id, _, condition), item in items.items():
        played[listener_id].append((item, condition))
    return played


def _to_json(counts: _Counts) -> list[Any]:
    return [entry for entry in counts.items() if entry[1]]


def _from_json(entries: list[Any] | None) -> _Counts:
    return Counter({tuple(key): count for key, count in entries or ()})
