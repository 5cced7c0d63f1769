"""Same or different: the listener hears two speakers, and says whether they share a label."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from numpy.random import Generator

from app.studies.design.questions import Question
from app.studies.design.schema import Design
from app.studies.tasks.dealing import Candidate, fill_slots, speakers_by_label
from app.studies.tasks.protocol import (
    Dealt,
    Item,
    Probabilities,
    Task,
    built_in_question,
    confidence_question,
)
from engine.comparison.evidence import DIFFERENT, SAME, same_or_different

if TYPE_CHECKING:
    from engine.reports.comparison.report import Report


class SameDifferent(Task):
    noun = "pair"
    clips_per_trial = 2
    kinds_of_trial = 2
    answer_meaning = "Whether the listener judged the two speakers to have the same label."

    def problems(self, design: Design) -> dict[str, str]:
        problems = {}
        if design.clips.all_clips != "no":
            problems["clips.all_clips"] = "Each listener gets their own pairs, so use “no”"
        if design.clips.common:
            problems["clips.common"] = "Each listener gets their own pairs, so use 0"
        if design.practice.per_label == 1:
            problems["practice.per_label"] = "A pair of the same label needs two clips. Use 2"
        return problems

    def capacity(self, test: Sequence[Candidate]) -> int:
        """Half the pairs must share a label, and half must not."""
        sizes, most = speakers_by_label(test), super().capacity(test) // 4
        return 2 * next(half for half in range(most, -1, -1) if _can_make(sizes, half, half))

    def deal(
        self,
        core: Sequence[Candidate],
        pool: Sequence[Candidate],
        dealt: Dealt,
        size: int,
        rng: Generator,
    ) -> list[Item]:
        size = min(size, len({recording.speaker for recording in pool}) // 2)
        slots = [label for pair in _label_pairs(pool, dealt, size, rng) for label in pair]
        chosen = fill_slots(slots, pool, dealt.recordings, rng)
        pairs = zip(chosen[::2], chosen[1::2], strict=True)
        return [pair if rng.random() < 0.5 else pair[::-1] for pair in pairs]

    def deal_all(self, recordings: Sequence[Candidate], rng: Generator) -> list[Item]:
        return self.deal([], recordings, Dealt(), len(recordings) // 2, rng)

    def questions(self, design: Design) -> list[Question]:
        options = [SAME, DIFFERENT]
        answer = built_in_question("answer", kind="choice", text=design.prompt, options=options)
        return [answer, confidence_question(design)]

    def right_answer(self, labels: Sequence[str]) -> str:
        return SAME if labels[0] == labels[1] else DIFFERENT

    def machine_answer(self, clips: Sequence[Probabilities]) -> str:
        first, second = clips
        return same_or_different(list(first.values()), [second[label] for label in first])

    def name_of_answer(self, design: Design, answer: str) -> str:
        return design.say(answer)

    def report(self) -> "type[Report]":
        from engine.reports.comparison.pair_report import PairReport

        return PairReport


def _can_make(speakers: Counter[str], same: int, different: int) -> bool:
    """Whether the speakers of each label suffice for these pairs, with nobody used twice."""
    sizes, unpaired = speakers.values(), speakers.total() - 2 * same
    if unpaired < 2 * different or sum(size // 2 for size in sizes) < same:
        return False
    # Each different pair needs a speaker from outside the largest label that is left.
    largest = unpaired - different
    return sum(math.ceil((size - largest) / 2) for size in sizes if size > largest) <= same


def _label_pairs(
    pool: Sequence[Candidate], dealt: Dealt, size: int, rng: Generator
) -> list[tuple[str, ...]]:
    """Alternately same and different, each the least dealt that leaves the rest possible."""
    left, used = speakers_by_label(pool), dealt.labels.copy()
    same_so_far = sum(count for pair, count in used.items() if pair[0] == pair[-1])
    starts_same = 2 * same_so_far + rng.random() - 0.5 < used.total()
    pairs: list[tuple[str, ...]] = []
    are_same = [starts_same == (number % 2 == 0) for number in range(size)]
    for number, is_same in enumerate(are_same, 1):
        labels = sorted(+left)
        same = [(label, label) for label in labels if left[label] > 1]
        different = list(combinations(labels, 2))
        if not (options := (same if is_same else different) or same or different):
            break
        in_set = Counter(label for pair in pairs for label in pair)
        options.sort(key=lambda p: (used[p], in_set[p[0]] + in_set[p[1]], rng.random()))
        rest = are_same[number:].count(True), are_same[number:].count(False)
        pair = next((p for p in options if _can_make(left - Counter(p), *rest)), options[0])
        pairs.append(pair)
        used[pair] += 1
        left.subtract(pair)
    return pairs
