"""Forced alignment of a transcript, and whether the transcript fits the audio at all."""

from bisect import bisect_left
from difflib import SequenceMatcher

import numpy as np

from engine.analysis.conditioning import band
from engine.analysis.phones import sphinx
from engine.analysis.phones.recognition import VERSION, pcm, recognised_phones, timed
from engine.analysis.speech import Speech
from engine.core.arrays import Array, Arrays
from engine.frontend.settings import FrontEnd
from engine.phonetics import pronouncing, transcripts
from engine.phonetics.language import is_plainly_foreign
from engine.phonetics.nearest import for_model, nearest
from engine.phonetics.symbols import ipa
from engine.phonetics.tiers import UNKNOWN, Alignment, Tier

MISMATCH = "The transcript does not match the audio."
NOT_ENGLISH = "Most of the transcript's words are in neither the English lexicon nor your own."
LEAST_FIT = 0.25

_DOUBTFUL_FIT = 0.35
_MOST_WORDS_A_SECOND = 12
_KINDS = (
    "IY IH EY Y", "EH AE AY AH", "AA AO AW OY OW", "UW UH W L", "ER R", "M N NG",
    "S Z SH ZH CH JH F TH", "P T K HH B D G V DH",
)  # fmt: skip
_KIND = {phone: kind for kind, phones in enumerate(_KINDS) for phone in phones.split()}


def align(
    speech: Speech, transcript: str, front_end: FrontEnd, own: pronouncing.Lexicon
) -> Alignment:
    """The words that were spoken, with their phones; or none, and the problem."""
    words = transcripts.words(transcript, own)
    if problem := unreadable(words, own):
        return Alignment(problem=problem)
    if len(words) > _MOST_WORDS_A_SECOND * speech.seconds:
        return Alignment(problem=MISMATCH)
    found = force(speech, transcript, front_end, own)
    recognised = recognised_phones(speech, front_end)
    if fit(found, words, recognised) < _DOUBTFUL_FIT:
        # The quick search can lose a reader who jumps far.
        found = force(speech, transcript, front_end, own, thorough=True)
    if fit(found, words, recognised) < LEAST_FIT:
        return Alignment(problem=MISMATCH)
    return _in_lexicon_symbols(found, own)


def place(
    speech: Speech, utterance: str, front_end: FrontEnd, own: pronouncing.Lexicon
) -> Alignment:
    """An utterance inside its own bounds, which are too short to check whether the text fits.

    Overlapped words may have been cut from the audio, so the reading may resume at any word.
    """
    words = transcripts.words(utterance, own)
    if not 0 < len(words) <= _MOST_WORDS_A_SECOND * speech.seconds:
        return Alignment()
    return _in_lexicon_symbols(force(speech, utterance, front_end, own, resume_anywhere=True), own)


def unreadable(words: list[str], own: pronouncing.Lexicon) -> str | None:
    """Why these words cannot be aligned with any audio."""
    if not words:
        return "The transcript has no words."
    unknown = sum(not pronouncing.known(word, own) for word in words)
    if 2 * unknown > len(words) or is_plainly_foreign(words, own):
        return NOT_ENGLISH
    return None


def _in_lexicon_symbols(found: Alignment, own: pronouncing.Lexicon) -> Alignment:
    """The model's phones become the symbols that they stood in for.

    A word whose pronunciation was guessed from its spelling gets one unknown phone. With an IPA
    lexicon, a word that only the built-in one has keeps its American phones, written in the IPA.
    """
    alphabet, phones = pronouncing.alphabet_of(own), []
    starts = [phone.start for phone in found.phones]
    for start, end, word in found.words:
        aligned = found.phones.intervals[bisect_left(starts, start) : bisect_left(starts, end)]
        said = " ".join(phone.label for phone in aligned)
        chosen = next((one for one in pronouncing.known(word, own) if for_model(one) == said), None)
        if chosen is None:
            phones.append((start, end, UNKNOWN))
            continue
        for symbol in chosen.split():
            count = len(nearest(symbol))
            label = symbol if alphabet == "ARPAbet" else ipa(symbol)
            phones.append((aligned[0].start, aligned[count - 1].end, label))
            aligned = aligned[count:]
    return Alignment(found.words, Tier.of(phones), alphabet=alphabet)


def force(
    speech: Speech,
    transcript: str,
    front_end: FrontEnd,
    own: pronouncing.Lexicon,
    *,
    thorough: bool = False,
    resume_anywhere: bool = False,
) -> Alignment:
    """The likeliest reading of the transcript in the model's phones, however badly it fits."""

    def pronunciations(word: str) -> tuple[str, ...]:
        listed = tuple(dict.fromkeys(map(for_model, pronouncing.known(word, own))))
        return listed or (pronouncing.guess(word),)

    entries = [
        sphinx.Entry(word, pronunciations(word), resume_anywhere or not index)
        for clause in transcripts.clauses(transcript, own)
        for index, word in enumerate(clause)
    ]

    def search() -> Arrays:
        words, phones = sphinx.elsewhere(sphinx.align, pcm(speech, front_end), entries, thorough)
        return timed(words).pack("words") | timed(phones).pack("phones")

    found = speech.cached(
        "realignment" if thorough else "alignment", (VERSION, band(front_end), entries), search
    )
    return Alignment(Tier.unpack(found, "words"), Tier.unpack(found, "phones"))


def fit(alignment: Alignment, words: list[str], recognised: Tier) -> float:
    """Near 0.5 for the right text, and under 0.2 for most others.

    Any text can be forced onto any audio, so this asks the recogniser, which was given none:
    Cohen's kappa between the two's kinds of phone, frame by frame. That is scaled down by speech
    that no word covers, by words out of order, and less steeply by words left unread.
    """
    if not (alignment.phones and recognised):
        return 0.0
    count = round(100 * max(tier.intervals[-1].end for tier in (alignment.phones, recognised)))
    forced, free = _kinds(alignment.phones, count), _kinds(recognised, count)
    both = (forced >= 0) & (free >= 0)
    if not both.any():
        return 0.0
    shares = [np.bincount(k[both], minlength=len(_KINDS)) / both.sum() for k in (forced, free)]
    chance = min(shares[0] @ shares[1], 0.99)
    kappa = (np.mean(forced[both] == free[both]) - chance) / (1 - chance)
    spoken = alignment.words.labels
    matcher = SequenceMatcher(None, words, spoken, autojunk=False)
    in_order = sum(block.size for block in matcher.get_matching_blocks())
    covered = both.sum() / (free >= 0).sum()
    return float(kappa * covered * in_order / len(spoken) * (in_order / len(words)) ** 0.5)


def _kinds(phones: Tier, count: int) -> Array:
    kinds = np.full(count, -1)
    for start, end, label in phones:
        kinds[round(100 * start) : round(100 * end)] = _KIND[label]
    return kinds
