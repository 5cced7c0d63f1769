"""Forced alignment of a transcript, and a check that the transcript matches the audio."""

from bisect import bisect_left
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from engine.analysis.conditioning import band
from engine.analysis.phones import sphinx
from engine.analysis.phones.recognition import (
    VERSION,
    RecognisedPhones,
    SampledPhones,
    as_tier,
    pcm,
)
from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array, Arrays
from engine.frontend.settings import FrontEnd
from engine.phonetics import transcripts
from engine.phonetics.pronouncing import Lexicon, alphabet_of, guess, is_plainly_foreign, known
from engine.phonetics.symbols import for_model, ipa, nearest
from engine.phonetics.tiers import UNKNOWN, Alignment, Tier

MISMATCH = "The transcript does not match the audio."
NOT_ENGLISH = "Most of the transcript's words are in neither the English lexicon nor your own."
MIN_MATCH = 0.25

_DOUBTFUL_MATCH = 0.35
_MIN_SAMPLED_SECONDS, _FLUENT, _SAMPLED_MATCH = 10.0, 0.9, 0.3
_MAX_WORDS_A_SECOND = 12
_PHONE_CLASSES = (
    "IY IH EY Y", "EH AE AY AH", "AA AO AW OY OW", "UW UH W L", "ER R", "M N NG",
    "S Z SH ZH CH JH F TH", "P T K HH B D G V DH",
)  # fmt: skip
_CLASS_OF = {phone: k for k, phones in enumerate(_PHONE_CLASSES) for phone in phones.split()}


@dataclass(frozen=True, eq=False)
class BestPath(CachedInput[Alignment]):
    """The likeliest reading of a text, in the model's phones, however badly it matches."""

    text: str
    front_end: FrontEnd
    lexicon: Lexicon
    """The user's own pronunciations."""
    resume_anywhere: bool = False
    """Whether the reader may jump to any word, and not only to the start of a clause."""
    wide_beam: bool = False
    """A slower search, which can follow a reader who jumps far."""

    @property
    def name(self) -> str:
        return "realignment" if self.wide_beam else "alignment"

    def cache_key(self) -> object:
        return VERSION, band(self.front_end), self._entries()

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        samples = pcm(scheduler.audio(speech), self.front_end)
        words, phones = sphinx.in_worker(sphinx.align, samples, self._entries(), self.wide_beam)
        return as_tier(words).pack("words") | as_tier(phones).pack("phones")

    def unpack(self, arrays: Arrays) -> Alignment:
        return Alignment(Tier.unpack(arrays, "words"), Tier.unpack(arrays, "phones"))

    def _entries(self) -> list[sphinx.Entry]:
        def pronunciations(word: str) -> tuple[str, ...]:
            return tuple(dict.fromkeys(map(for_model, known(word, self.lexicon)))) or (guess(word),)

        return [
            sphinx.Entry(word, pronunciations(word), self.resume_anywhere or not index)
            for clause in transcripts.clauses(self.text, self.lexicon)
            for index, word in enumerate(clause)
        ]


def align(
    speech: Speech, transcript: str, front_end: FrontEnd, lexicon: Lexicon, scheduler: Scheduler
) -> Alignment:
    """The words that were spoken, with their phones; or an empty alignment with its problem."""
    words = transcripts.words(transcript, lexicon)
    if problem := text_problem(words, lexicon):
        return Alignment(problem=problem)
    if len(words) > _MAX_WORDS_A_SECOND * speech.seconds:
        return Alignment(problem=MISMATCH)
    alignment = scheduler.get(BestPath(transcript, front_end, lexicon), speech)
    # Recognition is slower than alignment. For a fluent reading, a sample of it is check enough.
    if speech.seconds > _MIN_SAMPLED_SECONDS and _order_score(alignment, words) >= _FLUENT:
        sample = scheduler.get(SampledPhones(front_end), speech)
        if match_score(alignment, words, sample) >= _SAMPLED_MATCH:
            return _in_lexicon_symbols(alignment, lexicon)
    recognised = scheduler.get(RecognisedPhones(front_end), speech)
    if match_score(alignment, words, recognised) < _DOUBTFUL_MATCH:
        alignment = scheduler.get(BestPath(transcript, front_end, lexicon, wide_beam=True), speech)
        if match_score(alignment, words, recognised) < MIN_MATCH:
            return Alignment(problem=MISMATCH)
    return _in_lexicon_symbols(alignment, lexicon)


def align_utterance(speech: Speech, text: str, front_end: FrontEnd, lexicon: Lexicon) -> Alignment:
    """Align one utterance, which is too short for a check that its text matches.

    Overlapped words may have been cut from the audio, so the reading may resume at any word.
    """
    if not 0 < len(transcripts.words(text, lexicon)) <= _MAX_WORDS_A_SECOND * speech.seconds:
        return Alignment()
    path = BestPath(text, front_end, lexicon, resume_anywhere=True)
    return _in_lexicon_symbols(Scheduler().get(path, speech), lexicon)


def text_problem(words: list[str], lexicon: Lexicon) -> str | None:
    """Why these words cannot be aligned with any audio, or None if they can."""
    if not words:
        return "The transcript has no words."
    unknown = sum(not known(word, lexicon) for word in words)
    if 2 * unknown > len(words) or is_plainly_foreign(words, lexicon):
        return NOT_ENGLISH
    return None


def _in_lexicon_symbols(alignment: Alignment, lexicon: Lexicon) -> Alignment:
    """Replace the model's phones with the lexicon's symbols that they stood in for.

    A word whose pronunciation was guessed from its spelling gets one unknown phone. With an IPA
    lexicon, a word that only the built-in one has keeps its American phones, written in the IPA.
    """
    alphabet, phones = alphabet_of(lexicon), []
    starts = [phone.start for phone in alignment.phones]
    for start, end, word in alignment.words:
        aligned = alignment.phones.intervals[bisect_left(starts, start) : bisect_left(starts, end)]
        spoken = " ".join(phone.label for phone in aligned)
        chosen = next((entry for entry in known(word, lexicon) if for_model(entry) == spoken), None)
        if chosen is None:
            phones.append((start, end, UNKNOWN))
            continue
        for symbol in chosen.split():
            count = len(nearest(symbol))
            label = symbol if alphabet == "ARPAbet" else ipa(symbol)
            phones.append((aligned[0].start, aligned[count - 1].end, label))
            aligned = aligned[count:]
    return Alignment(alignment.words, Tier.of(phones), alphabet=alphabet)


def match_score(alignment: Alignment, words: list[str], recognised: Tier) -> float:
    """How well a text matches: near 0.5 for the right text, and under 0.2 for most others.

    Any text can be forced onto any audio, so the aligned phones are compared with the recognised
    ones, by Cohen's kappa of their broad classes, frame by frame. Kappa is then scaled down for
    speech that no word covers, for words out of order, and less steeply for words left unread.
    """
    if not (alignment.phones and recognised):
        return 0.0
    count = round(100 * max(tier.intervals[-1].end for tier in (alignment.phones, recognised)))
    forced, free = _frame_classes(alignment.phones, count), _frame_classes(recognised, count)
    both = (forced >= 0) & (free >= 0)
    if not both.any():
        return 0.0
    size = len(_PHONE_CLASSES)
    shares = [np.bincount(side[both], minlength=size) / both.sum() for side in (forced, free)]
    chance = min(shares[0] @ shares[1], 0.99)
    kappa = (np.mean(forced[both] == free[both]) - chance) / (1 - chance)
    covered = both.sum() / (free >= 0).sum()
    return float(kappa * covered * _order_score(alignment, words))


def _order_score(alignment: Alignment, words: list[str]) -> float:
    """1 where the aligner found every word once and in order."""
    spoken = alignment.words.labels
    matcher = SequenceMatcher(None, words, spoken, autojunk=False)
    in_order = sum(block.size for block in matcher.get_matching_blocks())
    return float(in_order / max(len(spoken), 1) * (in_order / len(words)) ** 0.5)


def _frame_classes(phones: Tier, count: int) -> Array:
    """The broad class of each 10 ms frame, or -1 in a pause."""
    classes = np.full(count, -1)
    for start, end, label in phones:
        classes[round(100 * start) : round(100 * end)] = _CLASS_OF[label]
    return classes
