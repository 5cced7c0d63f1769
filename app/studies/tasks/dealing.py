"""Chooses a listener's recordings, so that recordings and labels are heard equally often."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import scipy  # It loads scipy.optimize on first use, so that other commands need not wait.
from numpy.random import Generator

_WRONG_LABEL_COST = 1e9


class Candidate(NamedTuple):
    """A recording that a study may use."""

    id: int
    speaker: str
    label: str
    seconds: float = 0.0


def speakers_by_label(recordings: Sequence[Candidate]) -> Counter[str]:
    return Counter(label for label, _ in {(r.label, r.speaker) for r in recordings})


def choose_clips(
    core: Sequence[Candidate],
    pool: Sequence[Candidate],
    counts: Mapping[int, int],
    size: int,
    rng: Generator,
) -> list[Candidate]:
    """The core clips plus the pool's least assigned, even over labels, with no speaker twice.

    `counts` gives, for each clip, the listeners who have judged it or have it reserved.
    """
    speakers = len({clip.speaker for clip in pool})
    slots = _slot_labels(core, pool, counts, min(size - len(core), speakers), rng)
    return [*core, *fill_slots(slots, pool, counts, rng)]


def fill_slots(
    slots: Sequence[str], pool: Sequence[Candidate], counts: Mapping[int, int], rng: Generator
) -> list[Candidate]:
    """A clip of each slot's label, each from another speaker.

    Slots are matched to speakers at least total cost (a linear assignment), since a speaker may
    have several recordings, even of different labels.
    """
    if not slots:
        return []
    candidates = _cheapest_clips(pool, counts, rng)
    speakers = sorted(candidates)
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
    rows, columns = scipy.optimize.linear_sum_assignment([costs[label] for label in slots])
    return [choices[slots[row]][column][1] for row, column in zip(rows, columns, strict=True)]


def _cheapest_clips(
    pool: Sequence[Candidate], counts: Mapping[int, int], rng: Generator
) -> dict[str, dict[str, tuple[float, Candidate]]]:
    """For each speaker and label, the clip of lowest cost, with that cost.

    The cost grows with how much more often the clip has been assigned than its label's least
    assigned clip. Ties go to speakers with more such clips, since a listener can take only one.
    """
    lowest: dict[str, int] = {}
    for clip in pool:
        lowest[clip.label] = min(counts.get(clip.id, 0), lowest.get(clip.label, 1 << 62))
    excess = [counts.get(clip.id, 0) - lowest[clip.label] for clip in pool]
    unused = Counter(clip.speaker for clip, extra in zip(pool, excess, strict=True) if not extra)
    candidates: dict[str, dict[str, tuple[float, Candidate]]] = defaultdict(dict)
    for clip, extra, jitter in zip(pool, excess, rng.random(len(pool)).tolist(), strict=True):
        candidate = extra * extra * len(pool) - unused[clip.speaker] + jitter / 2, clip
        by_label = candidates[clip.speaker]
        by_label[clip.label] = min(candidate, by_label.get(clip.label, candidate))
    return candidates


def _slot_labels(
    core: Sequence[Candidate],
    pool: Sequence[Candidate],
    counts: Mapping[int, int],
    size: int,
    rng: Generator,
) -> list[str]:
    """A label for each slot: even within the set, with any extra for the least assigned labels."""
    speakers_left = speakers_by_label(pool)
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
