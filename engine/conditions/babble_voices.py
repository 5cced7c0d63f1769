"""Chooses the speakers whose voices make babble. They are then left out of the test."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from engine.conditions.condition import BABBLE_VOICES
from engine.core.errors import IsoglossError
from engine.core.grouping import group_pairs


class Spoken(Protocol):
    @property
    def speaker(self) -> str: ...
    @property
    def label(self) -> str: ...


R = TypeVar("R", bound=Spoken)


def choose_voices(recordings: Sequence[R], tested: Iterable[Spoken]) -> list[R]:
    """One recording each of a few speakers. Among equals, the earlier recording is taken.

    Speakers who would not be tested come first. Then the labels take turns, so that the babble
    resembles none of them, and every label keeps a speaker to test.
    """
    labels_of = group_pairs(
        (speaker, label) for speaker, label in {(r.speaker, r.label) for r in tested}
    )
    left = Counter(label for labels in labels_of.values() for label in labels)
    chosen: dict[str, R] = {}
    while len(chosen) < BABBLE_VOICES:
        taken = Counter(recording.label for recording in chosen.values())
        free = [
            r
            for r in recordings
            if r.speaker not in chosen and all(left[x] > 1 for x in labels_of.get(r.speaker, ()))
        ]
        if not free:
            raise IsoglossError(
                f"Babble needs {BABBLE_VOICES} speakers who are not tested, and the corpus can "
                f"spare {len(chosen)}. Add {BABBLE_VOICES - len(chosen)} more, or use "
                "speech-shaped noise."
            )
        voice = min(free, key=lambda r: (r.speaker in labels_of, taken[r.label], -left[r.label]))
        chosen[voice.speaker] = voice
        left.subtract(labels_of.get(voice.speaker, ()))
    return list(chosen.values())
