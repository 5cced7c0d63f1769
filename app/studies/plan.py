"""Which recordings become clips, and what each is for. A pure function of corpus and design."""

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
"""Everyone hears the core, and the rest of a set comes from the pool. A spare clip is a further
one of a core speaker, so only those who take all the clips can hear it."""

USUAL_SET = 20
_USUAL_SECONDS = 3.0, 30.0
_LEAST_SECONDS = 0.5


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
    """Of every clip, or None for whole recordings."""
    too_short: int


def plan_clips(sources: Sequence[Candidate], design: Design) -> ClipPlan:
    chance = random.Random(design.seed)
    seconds = _length(sources, design.clips)
    usable = [source for source in sources if source.seconds >= (seconds or _LEAST_SECONDS)]
    if lost := {source.label for source in sources} - {source.label for source in usable}:
        fault = f"No recording of {min(lost)} lasts {seconds or _LEAST_SECONDS:g} seconds"
        raise DesignError({"clips.seconds": fault})
    too_short = len(sources) - len(usable)
    chance.shuffle(usable)
    practice = _practice(usable, design.practice.per_label)
    test = _sample(_without_speakers(usable, practice), design.clips.per_label)
    set_size = _set_size(test, design.clips)
    core = _core(test, design.clips, set_size)
    roles: dict[Candidate, ClipRole] = {}
    if design.clips.all_clips != "no":
        roles |= dict.fromkeys(test, "spare")
    roles |= dict.fromkeys(_without_speakers(test, core), "pool")
    roles |= dict.fromkeys(core, "core")
    roles |= dict.fromkeys(practice, "practice")
    return ClipPlan(roles, set_size, seconds, too_short)


def _length(sources: Sequence[Candidate], clips: Clips) -> float | None:
    if clips.whole_recordings:
        if max(source.seconds for source in sources) > MAX_CLIP_SECONDS:
            fault = f"Some recordings are longer than the limit of {MAX_CLIP_SECONDS} seconds"
            raise DesignError({"clips.whole_recordings": fault})
        return None
    if clips.seconds is not None:
        return clips.seconds
    lengths = sorted(source.seconds for source in sources)
    # A few very short recordings are left out, but a corpus of single words is not.
    least = min(_USUAL_SECONDS[0], lengths[len(lengths) // 10])
    shortest = min(max(lengths[0], least, _LEAST_SECONDS), _USUAL_SECONDS[1])
    return math.floor(shortest * 10) / 10


def _practice(sources: Sequence[Candidate], per_label: int) -> list[Candidate]:
    labels = sorted({source.label for source in sources})
    chosen: list[Candidate] = []
    for label in labels:
        # A speaker of several labels who is already lost to the test costs it nothing more.
        lost = {source.speaker for source in chosen}
        speakers = {source.speaker: source for source in sources if source.label == label}
        chosen += sorted(speakers.values(), key=lambda s: s.speaker not in lost)[:per_label]
    left = {source.label for source in _without_speakers(sources, chosen)}
    if missing := [label for label in labels if label not in left]:
        fault = f"Practice would leave no speaker of {missing[0]} for the test"
        raise DesignError({"practice.per_label": fault})
    return chosen


def _without_speakers(sources: Sequence[Candidate], taken: Sequence[Candidate]) -> list[Candidate]:
    speakers = {source.speaker for source in taken}
    return [source for source in sources if source.speaker not in speakers]


def _sample(sources: Sequence[Candidate], per_label: int) -> list[Candidate]:
    """At most so many of each label, taking its speakers in turn."""
    grouped: dict[str, dict[str, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for source in sources:
        grouped[source.label][source.speaker].append(source)
    sample = []
    for speakers in grouped.values():
        in_turn = [s for turn in zip_longest(*speakers.values()) for s in turn if s is not None]
        sample += in_turn[:per_label]
    if len(sample) > MAX_CLIPS:
        fault = f"This makes {len(sample):,} clips, and the limit is {MAX_CLIPS:,}"
        raise DesignError({"clips.per_label": fault})
    return sample


def _set_size(test: Sequence[Candidate], clips: Clips) -> int:
    if clips.all_clips == "everyone":
        return len(test)
    speakers = len({source.speaker for source in test})
    if (clips.per_listener or 0) > speakers:
        fault = f"No listener hears a speaker twice, and the test has only {speakers} speakers"
        raise DesignError({"clips.per_listener": fault})
    return clips.per_listener or min(USUAL_SET, speakers)


def _core(test: Sequence[Candidate], clips: Clips, set_size: int) -> list[Candidate]:
    """Spread over the labels, from the speakers who have fewest other clips to lose."""
    if clips.all_clips == "everyone":
        return list(test)
    size = math.ceil(set_size / 5) if clips.common is None else clips.common
    if size > set_size:
        raise DesignError({"clips.common": f"A listener hears only {set_size} clips"})
    clips_of = Counter(source.speaker for source in test)
    core: list[Candidate] = []
    for _ in range(size):
        taken = Counter(source.label for source in core)
        free = _without_speakers(test, core)
        core.append(min(free, key=lambda s: (taken[s.label], clips_of[s.speaker])))
    return core
