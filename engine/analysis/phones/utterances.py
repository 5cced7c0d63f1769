"""Forced alignment of timed utterances, each inside its own bounds."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise
from statistics import fmean
from typing import TypeVar

from engine.analysis.conditioning import band
from engine.analysis.phones import forced
from engine.analysis.phones.recognition import VERSION, RecognisedPhones
from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Arrays
from engine.corpus.samples import excerpts
from engine.frontend.settings import FrontEnd
from engine.phonetics import transcripts
from engine.phonetics.pronouncing import Lexicon, alphabet_of, known
from engine.phonetics.tiers import Alignment, Interval, Tier

T = TypeVar("T")

_LONGEST_GROUP = 20.0
_MARGIN = 0.25
"""Seconds added around a group of timed words, since recognisers time words tightly."""
_CHECKED = 8
"""How many of the longest utterances have their text checked against the audio."""
_MIN_CHECKED_SECONDS = 10.0


@dataclass(frozen=True, eq=False)
class AlignedUtterances(CachedInput[Alignment]):
    """The words and phones of a whole recording; or an empty alignment with its problem."""

    utterances: Tier
    front_end: FrontEnd
    lexicon: Lexicon
    name = "utterances"

    def cache_key(self) -> object:
        entries = [(word, known(word, self.lexicon)) for word in sorted(set(self._words()))]
        return VERSION, band(self.front_end), self.utterances, entries, alphabet_of(self.lexicon)

    def compute(self, speech: Speech, scheduler: Scheduler) -> Alignment:
        if problem := forced.text_problem(self._words(), self.lexicon):
            return Alignment(problem=problem)
        return super().compute(speech, scheduler)

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        if not self._matches(speech):
            return {}
        alignments = _map_utterances(self._align, speech, self.utterances.intervals)
        words = Tier.of(chain.from_iterable(alignment.words for alignment in alignments))
        phones = Tier.of(chain.from_iterable(alignment.phones for alignment in alignments))
        return words.pack("words") | phones.pack("phones")

    def unpack(self, arrays: Arrays) -> Alignment:
        if not (arrays and (words := Tier.unpack(arrays, "words"))):
            return Alignment(problem=forced.MISMATCH)
        return Alignment(words, Tier.unpack(arrays, "phones"), alphabet=alphabet_of(self.lexicon))

    def _words(self) -> list[str]:
        return transcripts.words(" ".join(self.utterances.labels), self.lexicon)

    def _align(self, excerpt: Speech, utterance: Interval) -> Alignment:
        alignment = forced.align_utterance(excerpt, utterance.label, self.front_end, self.lexicon)
        return alignment.later(utterance.start)

    def _matches(self, speech: Speech) -> bool:
        """One utterance is too short to check, so this averages the scores of the longest few."""
        longest = sorted(sorted(self.utterances, key=lambda u: u.start - u.end)[:_CHECKED])
        lengths = [utterance.end - utterance.start for utterance in longest]
        if sum(lengths) < _MIN_CHECKED_SECONDS:
            return True
        scores = _map_utterances(self._match_score, speech, longest)
        return fmean(scores, lengths) >= forced.MIN_MATCH

    def _match_score(self, excerpt: Speech, utterance: Interval) -> float:
        path = forced.BestPath(utterance.label, self.front_end, self.lexicon, resume_anywhere=True)
        return forced.match_score(
            Scheduler().get(path, excerpt),
            transcripts.words(utterance.label),
            Scheduler().get(RecognisedPhones(self.front_end), excerpt),
        )


def grouped(words: Tier, seconds: float) -> Tier:
    """Group timed words into utterances, split at the longest pauses. The audio lasts `seconds`."""
    groups, pending = [], [words.intervals]
    while pending:
        group = pending.pop()
        if len(group) == 1 or group[-1].end - group[0].start <= _LONGEST_GROUP:
            groups.append(group)
            continue
        # Keeping to the middle half bounds the work where all the pauses are equal.
        places = range(max(len(group) // 4, 1), 3 * len(group) // 4 + 1)
        place = max(places, key=lambda index: group[index].start - group[index - 1].end)
        pending += [group[place:], group[:place]]
    limits = [0.0, *((a[-1].end + b[0].start) / 2 for a, b in pairwise(groups)), seconds]
    return Tier.of(
        (
            max(group[0].start - _MARGIN, earliest),
            min(group[-1].end + _MARGIN, latest),
            " ".join(word.label for word in group),
        )
        for group, (earliest, latest) in zip(groups, pairwise(limits), strict=True)
    )


def _map_utterances(
    analyse: Callable[[Speech, Interval], T], speech: Speech, utterances: Sequence[Interval]
) -> list[T]:
    """Analyse each utterance's audio on all cores, with only a few in memory at a time."""
    cores = os.cpu_count() or 1
    futures: list[Future[T]] = []
    audio = excerpts(speech.recording, [utterance[:2] for utterance in utterances])
    with ThreadPoolExecutor(cores) as pool:
        for utterance, excerpt in zip(utterances, audio, strict=True):
            futures.append(pool.submit(analyse, Speech.of_audio(excerpt), utterance))
            if len(futures) > 2 * cores:
                futures[-2 * cores].result()
    return [future.result() for future in futures]
