"""Dealing one listener a set of clips, given how often each has been dealt already."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

_OTHER_LABEL = 1e9


class AssignableClip(NamedTuple):
    """What dealing needs to know of a clip."""

    id: int
    speaker: str
    label: str


def choose_clips(
    core: Sequence[AssignableClip],
    pool: Sequence[AssignableClip],
    loads: Mapping[int, int],
    size: int,
    random: np.random.Generator,
) -> list[AssignableClip]:
    """The core and the pool's least heard clips, even over labels, with no speaker twice.

    `loads` counts, for each clip, the listeners who have finished it or still hold it. Each
    place in the set is first given a label; places are then matched to speakers at least cost,
    since a speaker may have several recordings, even of different labels.
    """
    offers = _offers(pool, loads, random)
    speakers = sorted({card.speaker for card in pool})
    places = _places(core, pool, loads, min(size - len(core), len(speakers)), random)
    if not places:
        return list(core)
    # Where a label's speakers are all needed by other labels, another label takes its place.
    fallback = {s: min(offers[s].values()) for s in speakers}
    choices = {
        label: [offers[s].get(label) or (_OTHER_LABEL, fallback[s][1]) for s in speakers]
        for label in set(places)
    }
    costs = {label: [cost for cost, _ in choice] for label, choice in choices.items()}
    rows, columns = linear_sum_assignment([costs[label] for label in places])
    return [*core, *(choices[places[r]][c][1] for r, c in zip(rows, columns, strict=True))]


def _offers(
    pool: Sequence[AssignableClip], loads: Mapping[int, int], random: np.random.Generator
) -> dict[str, dict[str, tuple[float, AssignableClip]]]:
    """Each speaker's cheapest clip of each label, with its cost.

    The cost is how far the clip is ahead of its label's least heard. Among equals, speakers with
    more clips still waiting go first, since a listener can take only one of them.
    """
    least: dict[str, int] = {}
    for card in pool:
        least[card.label] = min(loads.get(card.id, 0), least.get(card.label, 1 << 62))
    ahead = [loads.get(card.id, 0) - least[card.label] for card in pool]
    waiting = Counter(card.speaker for card, lead in zip(pool, ahead, strict=True) if not lead)
    offers: dict[str, dict[str, tuple[float, AssignableClip]]] = defaultdict(dict)
    for card, lead, luck in zip(pool, ahead, random.random(len(pool)).tolist(), strict=True):
        offer = lead * lead * len(pool) - waiting[card.speaker] + luck / 2, card
        offers[card.speaker][card.label] = min(offer, offers[card.speaker].get(card.label, offer))
    return offers


def _places(
    core: Sequence[AssignableClip],
    pool: Sequence[AssignableClip],
    loads: Mapping[int, int],
    count: int,
    random: np.random.Generator,
) -> list[str]:
    """A label for each place: even within the set, and the odd places to the least heard."""
    room = Counter(label for label, _ in {(card.label, card.speaker) for card in pool})
    heard: Counter[str] = Counter()
    for card in (*core, *pool):
        heard[card.label] += loads.get(card.id, 0)
    held = Counter(card.label for card in core)
    labels = sorted(room)
    random.shuffle(labels)
    places = []
    for _ in range(count):
        label = min((one for one in labels if room[one]), key=lambda one: (held[one], heard[one]))
        places.append(label)
        held[label] += 1
        room[label] -= 1
    return places
