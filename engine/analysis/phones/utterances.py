"""Forced alignment of timed utterances, each inside its own bounds."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, pairwise
from statistics import fmean
from typing import TypeVar

from engine.analysis.conditioning import band
from engine.analysis.phones import forced
from engine.analysis.phones.recognition import VERSION, recognised_phones
from engine.analysis.speech import Speech
from engine.core.arrays import Arrays
from engine.corpus.samples import excerpts
from engine.frontend.settings import FrontEnd
from engine.phonetics import pronouncing, transcripts
from engine.phonetics.tiers import Alignment, Interval, Tier

T = TypeVar("T")

_LONGEST_GROUP = 20.0
_MARGIN = 0.25
"""Seconds around a group of timed words, since recognisers time words tightly."""
_CHECKED = 8
"""The longest utterances, whose text is checked against the audio."""
_LEAST_CHECKED_SECONDS = 10.0


def align(
    speech: Speech, utterances: Tier, front_end: FrontEnd, own: pronouncing.Lexicon
) -> Alignment:
    """The words and phones of a whole recording; or none, and the problem."""
    words = transcripts.words(" ".join(utterances.labels), own)
    if problem := forced.unreadable(words, own):
        return Alignment(problem=problem)

    def place(excerpt: Speech, utterance: Interval) -> Alignment:
        return forced.place(excerpt, utterance.label, front_end, own).later(utterance.start)

    def search() -> Arrays:
        if not _fit_the_audio(speech, utterances, front_end, own):
            return {}
        found = _each(place, speech, utterances.intervals)
        words = Tier.of(chain.from_iterable(one.words for one in found))
        phones = Tier.of(chain.from_iterable(one.phones for one in found))
        return words.pack("words") | phones.pack("phones")

    pronunciations = [(word, pronouncing.known(word, own)) for word in sorted(set(words))]
    alphabet = pronouncing.alphabet_of(own)
    settings = VERSION, band(front_end), utterances, pronunciations, alphabet
    arrays = speech.cached("utterances", settings, search)
    if not (arrays and (aligned_words := Tier.unpack(arrays, "words"))):
        return Alignment(problem=forced.MISMATCH)
    return Alignment(aligned_words, Tier.unpack(arrays, "phones"), alphabet=alphabet)


def grouped(words: Tier, seconds: float) -> Tier:
    """Timed words as utterances, parted at their longest pauses. The recording lasts `seconds`."""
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


def _fit_the_audio(
    speech: Speech, utterances: Tier, front_end: FrontEnd, own: pronouncing.Lexicon
) -> bool:
    """One utterance is too short to tell, so this averages the fit of the longest few."""
    longest = sorted(sorted(utterances, key=lambda one: one.start - one.end)[:_CHECKED])
    lengths = [one.end - one.start for one in longest]
    if sum(lengths) < _LEAST_CHECKED_SECONDS:
        return True

    def fit(excerpt: Speech, utterance: Interval) -> float:
        found = forced.force(excerpt, utterance.label, front_end, own, resume_anywhere=True)
        return forced.fit(
            found, transcripts.words(utterance.label), recognised_phones(excerpt, front_end)
        )

    return fmean(_each(fit, speech, longest), lengths) >= forced.LEAST_FIT


def _each(
    analyse: Callable[[Speech, Interval], T], speech: Speech, utterances: Sequence[Interval]
) -> list[T]:
    """On every core, with only the utterances that are being analysed in memory."""
    cores = os.cpu_count() or 1
    futures: list[Future[T]] = []
    audio = excerpts(speech.recording, [one[:2] for one in utterances])
    with ThreadPoolExecutor(cores) as pool:
        for utterance, excerpt in zip(utterances, audio, strict=True):
            futures.append(pool.submit(analyse, Speech.of_audio(excerpt), utterance))
            if len(futures) > 2 * cores:
                futures[-2 * cores].result()
    return [future.result() for future in futures]
