"""Chooses which recordings become clips, and their roles. It reads no files."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, NamedTuple, TypeAlias

from app.studies.design.files import DesignError
from app.studies.design.schema import MAX_CLIP_SECONDS, MAX_CLIPS, Clips, Design

ClipRole: TypeAlias = Literal["core", "pool", "spare", "practice"]
"""Every listener hears the core clips, and the rest of their set comes from the pool.

A spare clip is another clip of a core speaker, heard only by listeners who take all the clips.
"""

DEFAULT_SET_SIZE = 20
_DEFAULT_SECONDS_RANGE = 3.0, 30.0
_MIN_SECONDS = 0.5


class Candidate(NamedTuple):
    """A recording that a study may use."""

    id: int
    speaker: str
    label: str
    seconds: float


@dataclass(frozen=True)
class ClipPlan:
    roles: dict[Candidate, ClipRole]
    set_size: int
    seconds: float | None
    """The length of every clip, or None for whole recordings."""
    too_short: int


def plan_clips(candidates: Sequence[Candidate], design: Design) -> ClipPlan:
    rng = random.Random(design.seed)
    seconds = _clip_seconds(candidates, design.clips)
    usable = [clip for clip in candidates if clip.seconds >= (seconds or _MIN_SECONDS)]
    if lost := {clip.label for clip in candidates} - {clip.label for clip in usable}:
        problem = f"No recording of {min(lost)} lasts {seconds or _MIN_SECONDS:g} seconds"
        raise DesignError({"clips.seconds": problem})
    too_short = len(candidates) - len(usable)
    rng.shuffle(usable)
    practice = _choose_practice(usable, design.practice.per_label)
    test = _sample(_without_speakers(usable, practice), design.clips.per_label)
    set_size = _set_size(test, design.clips)
    core = _choose_core(test, design.clips, set_size)
    roles: dict[Candidate, ClipRole] = {}
    if design.clips.all_clips != "no":
        roles |= dict.fromkeys(test, "spare")
    roles |= dict.fromkeys(_without_speakers(test, core), "pool")
    roles |= dict.fromkeys(core, "core")
    roles |= dict.fromkeys(practice, "practice")
    return ClipPlan(roles, set_size, seconds, too_short)


def _clip_seconds(candidates: Sequence[Candidate], clips: Clips) -> float | None:
    if clips.whole_recordings:
        if max(candidate.seconds for candidate in candidates) > MAX_CLIP_SECONDS:
            problem = f"Some recordings are longer than the limit of {MAX_CLIP_SECONDS} seconds"
            raise DesignError({"clips.whole_recordings": problem})
        return None
    if clips.seconds is not None:
        return clips.seconds
    lengths = sorted(candidate.seconds for candidate in candidates)
    # A few very short recordings are left out, but a corpus of single words is not.
    least = min(_DEFAULT_SECONDS_RANGE[0], lengths[len(lengths) // 10])
    shortest = min(max(lengths[0], least, _MIN_SECONDS), _DEFAULT_SECONDS_RANGE[1])
    return math.floor(shortest * 10) / 10


def _choose_practice(candidates: Sequence[Candidate], per_label: int) -> list[Candidate]:
    labels = sorted({candidate.label for candidate in candidates})
    chosen: list[Candidate] = []
    for label in labels:
        # Prefer speakers already used for practice, so that the test loses as few as possible.
        used = {candidate.speaker for candidate in chosen}
        speakers = {clip.speaker: clip for clip in candidates if clip.label == label}
        chosen += sorted(speakers.values(), key=lambda clip: clip.speaker not in used)[:per_label]
    remaining = {candidate.label for candidate in _without_speakers(candidates, chosen)}
    if missing := [label for label in labels if label not in remaining]:
        problem = f"Practice would leave no speaker of {missing[0]} for the test"
        raise DesignError({"practice.per_label": problem})
    return chosen


def _without_speakers(
    candidates: Sequence[Candidate], taken: Sequence[Candidate]
) -> list[Candidate]:
    speakers = {candidate.speaker for candidate in taken}
    return [candidate for candidate in candidates if candidate.speaker not in speakers]


def _sample(candidates: Sequence[Candidate], per_label: int) -> list[Candidate]:
    """At most `per_label` recordings of each label, taking one from each speaker in turn."""
    grouped: dict[str, dict[str, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for candidate in candidates:
        grouped[candidate.label][candidate.speaker].append(candidate)
    sample = []
    for speakers in grouped.values():
        in_turn = [clip for turn in zip_longest(*speakers.values()) for clip in turn if clip]
        sample += in_turn[:per_label]
    if len(sample) > MAX_CLIPS:
        problem = f"This makes {len(sample):,} clips, and the limit is {MAX_CLIPS:,}"
        raise DesignError({"clips.per_label": problem})
    return sample


def _set_size(test: Sequence[Candidate], clips: Clips) -> int:
    if clips.all_clips == "everyone":
        return len(test)
    speakers = len({candidate.speaker for candidate in test})
    if (clips.per_listener or 0) > speakers:
        problem = f"No listener hears a speaker twice, and the test has only {speakers} speakers"
        raise DesignError({"clips.per_listener": problem})
    return clips.per_listener or min(DEFAULT_SET_SIZE, speakers)


def _choose_core(test: Sequence[Candidate], clips: Clips, set_size: int) -> list[Candidate]:
    """Spread the core over the labels, preferring speakers with few other recordings."""
    if clips.all_clips == "everyone":
        return list(test)
    size = math.ceil(set_size / 5) if clips.common is None else clips.common
    if size > set_size:
        raise DesignError({"clips.common": f"A listener hears only {set_size} clips"})
    clip_counts = Counter(candidate.speaker for candidate in test)
    core: list[Candidate] = []
    for _ in range(size):
        taken = Counter(candidate.label for candidate in core)
        free = _without_speakers(test, core)
        core.append(min(free, key=lambda clip: (taken[clip.label], clip_counts[clip.speaker])))
    return core
