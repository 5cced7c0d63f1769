"""The pairs of vowels that ACCDIST's answers rest on, described for a phonetician."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import column_moments
from engine.core.arrays import Array
from engine.core.grouping import group_pairs
from engine.phonetics.symbols import ipa, is_vowel
from engine.phonetics.tiers import Alignment
from engine.systems.aligned_evidence import AlignedEvidence
from engine.systems.corpus_checks import supported
from engine.systems.phonetic.distance_tables import DistanceTables

_MAX_PAIRS = 8
_MAX_PAIRS_A_VOWEL = 2


@dataclass(frozen=True)
class VowelEvidence(AlignedEvidence):
    tables: DistanceTables
    heading = "vowel_pairs"

    @property
    def priority(self) -> int:
        """Aligned vowels are preferred to recognised ones, because they come with their words."""
        return int(self.tables.measurer.aligner is not None)

    def alignment(self, speech: Speech, scheduler: Scheduler) -> Alignment:
        aligner = self.tables.measurer.aligner
        return scheduler.get(aligner, speech) if aligner else Alignment()

    def merged(self, later: Self) -> Self:
        """The first fold's choice of units, which used no labels, serves for every speaker."""
        return self

    def by_label(self, speech: Sequence[Speech], scheduler: Scheduler) -> dict[str, list[Any]]:
        """Cohen's d of each distance, between a label's speakers and all the others.

        Pairs that enough speakers have on both sides are ranked by d over its standard error.
        """
        by_speaker = group_pairs(((s.recording.speaker, s.recording.label), s) for s in speech)
        tables = np.array(
            [column_moments(self.tables.of(items, scheduler))[0] for items in by_speaker.values()]
        )
        labels = np.array([label for _, label in by_speaker])
        pairs = {}
        for label in np.unique(labels).tolist():
            sides = tables[labels == label], tables[labels != label]
            (mean, deviation), (other_mean, other_deviation) = map(column_moments, sides)
            n, m = (np.isfinite(side).sum(axis=0) for side in sides)
            with np.errstate(invalid="ignore", divide="ignore"):
                pooled = (n * deviation**2 + m * other_deviation**2) / (n + m - 2)
                effects = (mean - other_mean) / np.sqrt(pooled + 1e-9)
                merits = np.abs(effects) / np.sqrt(1 / n + 1 / m)
            merits[~(supported(n, len(sides[0])) & supported(m, len(sides[1])))] = 0
            counts = {"speakers": n, "other_speakers": m}
            pairs[label] = vowel_pairs(self.tables.examples, effects, merits, counts)
        return pairs


def vowel_pairs(
    examples: Sequence[tuple[str, str]],
    effects: Array,
    merits: Array,
    counts: Mapping[str, Array] | None = None,
) -> list[dict[str, Any]]:
    """The pairs with the highest merit. `examples` has each unit's phone and word.

    `effects`, `merits` and each of `counts` follow a table's upper triangle. An effect is in
    standard deviations, and negative where the vowels are unusually close. One unusual vowel is far
    from all the others, so each vowel may appear in only a few pairs.
    """
    firsts, seconds = np.triu_indices(len(examples), 1)
    # A vowel's overall mean would repeat the findings about its words.
    in_words = {phone for phone, word in examples if word}
    distinct = np.array([bool(word) or phone not in in_words for phone, word in examples], bool)
    merits = np.where(distinct[firsts] & distinct[seconds], merits, 0)
    uses: Counter[tuple[str, str]] = Counter()
    pairs: list[dict[str, Any]] = []
    for index in np.argsort(-np.nan_to_num(merits), kind="stable"):
        if len(pairs) == _MAX_PAIRS or not merits[index] > 0:
            break
        pair = examples[firsts[index]], examples[seconds[index]]
        overused = any(uses[example] >= _MAX_PAIRS_A_VOWEL for example in pair)
        if not overused and pair[0] != pair[1] and all(is_vowel(phone) for phone, _ in pair):
            uses.update(pair)
            sizes = {name: int(values[index]) for name, values in (counts or {}).items()}
            pairs.append(_describe(pair, float(effects[index])) | sizes)
    return pairs


def _describe(pair: Sequence[tuple[str, str]], effect: float) -> dict[str, Any]:
    vowels, words = [ipa(phone) for phone, _ in pair], [word for _, word in pair]
    names = [f"“{word}” /{v}/" if word else f"/{v}/" for v, word in zip(vowels, words, strict=True)]
    subject = "The vowels of" if all(words) else "The vowels"
    relation = "closer together" if effect < 0 else "farther apart"
    return {
        "words": words,
        "vowels": vowels,
        "direction": "closer" if effect < 0 else "farther",
        "effect": round(effect, 2),
        "text": f"{subject} {' and '.join(names)} are {relation}",
    }
