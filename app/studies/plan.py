"""Chooses which recordings become clips, and their roles. It reads no files."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from statistics import median
from typing import Literal, TypeAlias

from app.studies.design.files import DesignError
from app.studies.design.schema import Design
from app.studies.design.sections import MAX_CLIP_SECONDS, MAX_CLIPS, Clips
from app.studies.tasks.dealing import Candidate, speakers_by_label
from app.studies.tasks.registry import TASKS
from engine.conditions.babble_voices import choose_voices
from engine.core.errors import IsoglossError
from engine.core.wording import counted

ClipRole: TypeAlias = Literal["core", "pool", "spare", "practice", "babble"]
"""Every listener hears the core recordings, and the rest of their set comes from the pool.

A spare clip is another clip of a core speaker, heard only by listeners who take all the clips.
A recording in the babble is no clip of its own.
"""
TEST_ROLES = ("core", "pool", "spare")

DEFAULT_SET_SIZE = 20
MIN_SECONDS = 0.5
_DEFAULT_SECONDS_RANGE = 3.0, 30.0


@dataclass(frozen=True)
class ClipPlan:
    roles: dict[Candidate, ClipRole]
    set_size: int
    """How many trials a listener has."""
    seconds: float | None
    """The length of every clip, or None if each is as long as its recording or its words."""
    left_out: dict[str, int] = field(default_factory=dict)
    """For each reason, a number of recordings."""
    rows: str = ""
    """The manifest's rows that it is limited to, in words."""

    @property
    def test(self) -> list[Candidate]:
        return [candidate for candidate, role in self.roles.items() if role in TEST_ROLES]

    @property
    def usual_seconds(self) -> float:
        return self.seconds or median(candidate.seconds for candidate in self.test)


def plan_clips(
    candidates: Sequence[Candidate],
    design: Design,
    *,
    dropped: Container[int] = (),
    outsiders: Sequence[Candidate] = (),
) -> ClipPlan:
    """Recordings are `dropped` after the shuffle, so that dropping one keeps the rest of a sample.

    `outsiders` are the corpus's other recordings, which may serve as babble.
    """
    rng = random.Random(design.seed)
    kept = [clip for clip in candidates if clip.id not in dropped]
    if lost := {clip.label for clip in candidates} - {clip.label for clip in kept}:
        raise DesignError({"clips.dropped": f"No recording of {min(lost)} would be left"})
    seconds = _clip_seconds(kept, design.clips)
    usable = [clip for clip in candidates if clip.seconds >= (seconds or MIN_SECONDS)]
    _require_labels(kept, seconds)
    too_short = len(set(kept) - set(usable))
    rng.shuffle(usable)
    usable = [clip for clip in usable if clip.id not in dropped]
    babble = _choose_babble([c for c in outsiders if c.id not in dropped], usable, design, rng)
    usable = _without_speakers(usable, babble)
    practice = _choose_practice(usable, design.practice.per_label)
    test = _sample(_without_speakers(usable, practice), design)
    set_size = _set_size(test, design)
    core = _choose_core(test, design, set_size // repeats(design))
    roles: dict[Candidate, ClipRole] = {}
    if design.clips.all_clips != "no":
        roles |= dict.fromkeys(test, "spare")
    roles |= dict.fromkeys(_without_speakers(test, core), "pool")
    roles |= dict.fromkeys(core, "core")
    roles |= dict.fromkeys(practice, "practice")
    roles |= dict.fromkeys(babble, "babble")
    plan = ClipPlan(roles, set_size, seconds, {"too short for a clip": too_short})
    _require_lengths(design, seconds or min(clip.seconds for clip in plan.test))
    return plan


def repeats(design: Design) -> int:
    """How many times a listener hears each of their recordings."""
    return len(design.levels) if design.presentation.repeat_speakers else 1


def conditions_each(design: Design) -> int:
    """How many conditions one listener hears."""
    return len(design.levels) if design.presentation.conditions == "within" else 1


def _require_labels(candidates: Sequence[Candidate], seconds: float | None) -> None:
    usable = {clip.label for clip in candidates if clip.seconds >= (seconds or MIN_SECONDS)}
    if lost := {clip.label for clip in candidates} - usable:
        most = min(max(c.seconds for c in candidates if c.label == label) for label in lost)
        problem = f"No recording of {min(lost)} lasts {seconds or MIN_SECONDS:g} seconds"
        if most >= MIN_SECONDS:
            problem += f". Use {_rounded_down(most):g} or less"
        raise DesignError({"clips.seconds": problem})


def _require_lengths(design: Design, seconds: float) -> None:
    for level in design.levels:
        if (level.seconds or 0) > seconds:
            problem = (
                f"It is cut from clips as short as {seconds:.1f} seconds. Use "
                f"{_rounded_down(seconds):g} or less, or make the clips longer"
            )
            raise DesignError({f"conditions.{level.series or level.name}.seconds": problem})


def _rounded_down(seconds: float) -> float:
    return math.floor(seconds * 10) / 10


def _choose_babble(
    outsiders: list[Candidate], usable: Sequence[Candidate], design: Design, rng: random.Random
) -> list[Candidate]:
    if not (level := next((level for level in design.levels if level.has_babble), None)):
        return []
    rng.shuffle(outsiders)
    try:
        return choose_voices([*outsiders, *usable], usable)
    except IsoglossError as error:
        setting = f"conditions.{level.series or level.name}.noise"
        raise DesignError({setting: str(error).removesuffix(".")}) from None


def _clip_seconds(candidates: Sequence[Candidate], clips: Clips) -> float | None:
    if clips.whole_recordings:
        if max(candidate.seconds for candidate in candidates) > MAX_CLIP_SECONDS:
            problem = f"Some recordings are longer than the limit of {MAX_CLIP_SECONDS} seconds"
            raise DesignError({"clips.whole_recordings": problem})
        return None
    if clips.seconds is not None or clips.to_words:
        return clips.seconds
    lengths = sorted(candidate.seconds for candidate in candidates)
    # A few very short recordings are left out, but a corpus of single words is not.
    least = min(_DEFAULT_SECONDS_RANGE[0], lengths[len(lengths) // 10])
    shortest = min(max(lengths[0], least, MIN_SECONDS), _DEFAULT_SECONDS_RANGE[1])
    return _rounded_down(shortest)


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
        fewest = min(speakers_by_label(candidates).values())
        problem = f"Practice would leave no speaker of {missing[0]} for the test"
        problem += f". Use {min(fewest, per_label) - 1} or fewer"
        raise DesignError({"practice.per_label": problem})
    return chosen


def _without_speakers(
    candidates: Sequence[Candidate], taken: Sequence[Candidate]
) -> list[Candidate]:
    speakers = {candidate.speaker for candidate in taken}
    return [candidate for candidate in candidates if candidate.speaker not in speakers]


def _sample(candidates: Sequence[Candidate], design: Design) -> list[Candidate]:
    """At most `per_label` recordings of each label, taking one from each speaker in turn."""
    grouped: dict[str, dict[str, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for candidate in candidates:
        grouped[candidate.label][candidate.speaker].append(candidate)
    sample = []
    for speakers in grouped.values():
        in_turn = [clip for turn in zip_longest(*speakers.values()) for clip in turn if clip]
        sample += in_turn[: design.clips.per_label]
    if (count := len(sample) * len(design.levels)) > MAX_CLIPS:
        most = MAX_CLIPS // len(design.levels) // len(grouped)
        problem = (
            f"This makes {count:,} clips, and the limit is {MAX_CLIPS:,}. Use {most:,} or fewer"
        )
        raise DesignError({"clips.per_label": problem})
    return sample


def _set_size(test: Sequence[Candidate], design: Design) -> int:
    task, each, step = TASKS[design.task], conditions_each(design), repeats(design)
    everyone = design.clips.all_clips == "everyone"
    most = (len(test) if everyone else task.capacity(test)) * step
    speakers = counted(len({candidate.speaker for candidate in test}), "speaker")
    if most < each:
        problem = f"The test has {speakers}, enough for {counted(most, task.noun)} a listener"
        if not most:
            raise DesignError(
                {"task": f"{problem}. It needs three of one label and one of another"}
            )
        raise DesignError(
            {"conditions": f"{problem}. Have {most} or fewer, or vary them between listeners"}
        )
    size = design.clips.per_listener
    if everyone or size is None:
        unit = each * task.kinds_of_trial if most >= each * task.kinds_of_trial else each
        return most if everyone else max(min(DEFAULT_SET_SIZE, most) // unit, 1) * unit
    if size > most:
        problem = f"No listener hears a speaker twice, and the test has only {speakers}"
        if step > 1:
            problem = f"The test has only {speakers}, each heard under {step} conditions"
        raise DesignError({"clips.per_listener": f"{problem}. Use {most} or fewer"})
    if size < each or size % step:
        problem = f"Each listener hears all {each} conditions. Use {max(size // each, 1) * each}"
        raise DesignError({"clips.per_listener": problem})
    return size


def _choose_core(test: Sequence[Candidate], design: Design, set_size: int) -> list[Candidate]:
    """Spread the core over the labels, preferring speakers with few other recordings."""
    clips = design.clips
    if clips.all_clips == "everyone":
        return list(test)
    usual = math.ceil(set_size / 5) if TASKS[design.task].clips_per_trial == 1 else 0
    if (size := usual if clips.common is None else clips.common) > set_size:
        problem = f"A listener hears only {set_size} recordings. Use {set_size} or fewer"
        raise DesignError({"clips.common": problem})
    clip_counts = Counter(candidate.speaker for candidate in test)
    core: list[Candidate] = []
    for _ in range(size):
        taken = Counter(candidate.label for candidate in core)
        free = _without_speakers(test, core)
        core.append(min(free, key=lambda clip: (taken[clip.label], clip_counts[clip.speaker])))
    return core
