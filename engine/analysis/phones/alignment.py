"""A recording's words and phones in time: from its alignment file, or else from its transcript."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from engine.analysis.conditioning import band
from engine.analysis.phones import forced
from engine.analysis.phones.recognition import VERSION, RecognisedPhones
from engine.analysis.scheduler import CachedInput, Input, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Arrays
from engine.core.errors import IsoglossError
from engine.core.files import file_version
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.corpus.samples import excerpts
from engine.corpus.speaker_tiers.given import given_alignment
from engine.formats.lexicon_file import read_lexicon
from engine.frontend.settings import FrontEnd
from engine.phonetics import transcripts
from engine.phonetics.pronouncing import Lexicon, alphabet_of, is_readable, known
from engine.phonetics.tiers import Alignment, Interval, Tier

T = TypeVar("T")

_MIN_SHARE_OF_WORDS = 0.8
"""Where the aligner finds fewer of a file's timed words, they are kept as given, without phones."""
_LONGEST_GROUP = 20.0
_MARGIN = 0.25
"""Seconds added around a group of timed words, since recognisers time words tightly."""
_CHECKED = 8
"""How many of the longest utterances have their text checked against the audio."""
_MIN_CHECKED_SECONDS = 10.0


@dataclass(frozen=True, kw_only=True)
class PhoneSettings:
    """A recipe's `[phones]` table."""

    lexicon: str = ""
    """A file of pronunciations that take precedence over the built-in ones."""
    ctc: str = "facebook/wav2vec2-base-960h"
    """The model or folder that the `prlm-ctc` systems tokenise with."""
    files: str = ""
    """The file or folder of phone strings that the `prlm-files` systems read."""


@stored("aligner")
@dataclass(frozen=True, eq=False)
class Aligner(Input[Alignment]):
    """The alignment of any speech, which is empty where there is no text.

    It holds the user's lexicon, so that a trained model does not need the file.
    """

    front_end: FrontEnd = field(default_factory=FrontEnd)
    lexicon: dict[str, tuple[str, ...]] = field(default_factory=dict)
    slow_step = "aligning transcripts"

    @staticmethod
    def of(front_end: FrontEnd, phones: PhoneSettings) -> "Aligner":
        """Systems share the result, so a lexicon is read, and written to a model file, once."""
        path = Path(phones.lexicon).expanduser() if phones.lexicon else None
        return _shared_aligner(front_end, path and path.absolute(), path and file_version(path))

    def compute(self, speech: Speech, scheduler: Scheduler) -> Alignment:
        if speech.whole and speech.span:
            return scheduler.get(self, speech.whole).cut(*speech.span)
        if speech.origin:
            return self._of_excerpt(speech, speech.origin, scheduler)
        if isinstance(speech.source, Recording) and not speech.rendering:
            if speech.span:
                return self._of_excerpt(speech, speech, scheduler)
            if (given := _given(speech.source)) or given.problem:
                return self._completed(speech, given, scheduler)
        if not speech.transcript:
            return Alignment()
        return self.align_text(speech, speech.transcript, scheduler)

    def align_text(self, speech: Speech, text: str, scheduler: Scheduler) -> Alignment:
        return forced.align(speech, text, self.front_end, self.lexicon, scheduler)

    def align_between(
        self, speech: Speech, start: float, end: float, scheduler: Scheduler
    ) -> Alignment:
        """Part of a recording, timed from `start`. Only the timed text near it is aligned."""
        if not (given := _given(speech.recording)):
            return scheduler.get(self, speech).cut(start, end)
        near = given.retimed(
            lambda tier: Tier.of(i for i in tier if i.end > start and i.start < end)
        )
        return self._completed(speech, near, scheduler).cut(start, end) if near else near

    def _of_excerpt(self, speech: Speech, origin: Speech, scheduler: Scheduler) -> Alignment:
        """Slice the corpus's alignment file, or realign the transcript's words in this span."""
        part = scheduler.get(self, Speech.of_recording(origin.recording))
        part = part.cut(*origin.span) if origin.span else part
        if _given(origin.recording) or not part.words:
            return part
        return self.align_text(speech, " ".join(part.words.labels), scheduler)

    def _completed(self, speech: Speech, given: Alignment, scheduler: Scheduler) -> Alignment:
        """Add the words and phones that an alignment file lacks, where they can be found."""
        if given.problem or (given.phones and not given.utterances):
            return given
        if not is_readable(" ".join(given.words.labels).split(), self.lexicon):
            return given
        utterances = given.utterances or grouped(given.words, speech.seconds)
        aligned = scheduler.get(AlignedUtterances(utterances, self.front_end, self.lexicon), speech)
        if given.phones:
            return replace(given, words=aligned.words, utterances=Tier())
        lost_words = len(aligned.words) < _MIN_SHARE_OF_WORDS * len(given.words)
        return given if lost_words and aligned.problem != forced.MISMATCH else aligned


@lru_cache(maxsize=4)
def _shared_aligner(front_end: FrontEnd, lexicon: Path | None, stamp: object) -> Aligner:
    return Aligner(front_end, read_lexicon(lexicon) if lexicon else {})


def alignment_of(speech: Speech) -> Alignment:
    """The alignment with the default band and lexicon, and no cache."""
    return Scheduler().get(Aligner(), speech)


def has_given_text(recording: Recording) -> bool:
    """False where the alignment file has only turns, or there is none."""
    return bool(_given(recording))


def given_words(recording: Recording) -> list[str]:
    """The words or utterances in its alignment file."""
    given = _given(recording)
    return given.words.labels or given.utterances.labels


def _given(recording: Recording) -> Alignment:
    """The alignment file's contents. Empty where there is no file, or it has only turns."""
    if not recording.alignment:
        return Alignment()
    try:
        return given_alignment(recording, recording.alignment)
    except IsoglossError as error:
        return Alignment(problem=str(error))


@dataclass(frozen=True, eq=False)
class AlignedUtterances(CachedInput[Alignment]):
    """Timed utterances, each aligned inside its own bounds; or no words, and the problem."""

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
